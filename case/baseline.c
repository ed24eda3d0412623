#include "case/baseline.h"

#include "case/findings.h"

#include <jansson.h>

enum { ABSENT, SUSPECTED, PROVEN };
enum { KEY_DIGITS = sizeof(KeyText) - 1 };

#define HOW_TO_MAKE "\n  make a baseline with: leasetrace check --json LOGS > baseline.json"

static bool add_finding(Baseline *baseline, const json_t *finding) {
    const char *key = json_string_value(json_object_get(finding, "key")),
               *confidence = json_string_value(json_object_get(finding, "confidence"));
    if (!key || strlen(key) != KEY_DIGITS || strspn(key, "0123456789abcdef") != KEY_DIGITS)
        return false;
    *map_slot(&baseline->confidence, strtoull(key, NULL, 16)) =
        confidence && strcmp(confidence, "suspected") == 0 ? SUSPECTED : PROVEN;
    return true;
}

bool baseline_read(Baseline *baseline, const char *path, Error *error) {
    *baseline = (Baseline){path};
    json_error_t problem;
    json_t *root = json_load_file(path, JSON_ALLOW_NUL, &problem);
    if (!root && problem.line < 1)
        return FAIL(error, "%s" HOW_TO_MAKE, problem.text);
    if (!root)
        return FAIL(error, "%s:%d: not JSON: %s" HOW_TO_MAKE, path, problem.line, problem.text);
    const json_t *findings = json_object_get(root, "findings");
    bool ok =
        json_is_array(findings) || FAIL(error, "%s has no list of findings" HOW_TO_MAKE, path);
    for (size_t i = 0; ok && i < json_array_size(findings); i++)
        ok = add_finding(baseline, json_array_get(findings, i)) ||
             FAIL(error, "%s: finding %zu has no valid key" HOW_TO_MAKE, path, i + 1);
    json_decref(root);
    return ok;
}

void baseline_free(Baseline *baseline) {
    map_free(&baseline->confidence);
}

bool baseline_knows(const Baseline *baseline, const Finding *finding) {
    return map_get(&baseline->confidence, finding->key) >= (finding->proven ? PROVEN : SUSPECTED);
}

BaselineDiff baseline_compare(const Baseline *baseline, const CheckResult *all) {
    BaselineDiff diff = {baseline, .gone = baseline->confidence.count};
    CheckResult *added = &diff.added;
    uint32_t *ids = arena_alloc(&added->arena, (all->findings.count + 1) * sizeof *ids);

    VEC_EACH (finding, &all->findings) {
        diff.gone -= map_get(&baseline->confidence, finding->key) != ABSENT;
        if (baseline_knows(baseline, finding))
            continue;
        ids[added->findings.count] = (uint32_t)finding_id(all, finding);
        vec_push(&added->findings, *finding);
    }
    diff.known = all->findings.count - added->findings.count;
    added->ids = ids;
    if (findings_count_proven(added)) {
        added->verdict = VERDICT_FAULTY;
    } else {
        added->why_unknown =
            added->findings.count ? "the new findings are only suspected" : all->blind_spot;
        added->verdict = added->why_unknown ? VERDICT_UNKNOWN : VERDICT_CLEAN;
    }
    added->checks = all->checks;
    added->totals = all->totals;
    added->gpus = all->gpus;
    memcpy(added->coverage, all->coverage, sizeof added->coverage);
    return diff;
}
