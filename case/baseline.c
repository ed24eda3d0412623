#include "case/baseline.h"

#include "case/findings.h"

#include <jansson.h>

enum { ABSENT, SUSPECTED, PROVEN };
enum { KEY_DIGITS = sizeof(KeyText) - 1 };

#define HOW_TO_MAKE "\n  make a baseline with: leasetrace check --json LOGS > baseline.json"

typedef struct EarlierFinding {
    uint64_t key;
    CheckId check;
    Name cause; /* in Baseline.causes */
} EarlierFinding;

/* A check that this version does not have gives no row. */
static void remember_cause(Baseline *baseline, uint64_t key, const json_t *finding) {
    const char *check = json_string_value(json_object_get(finding, "check")),
               *cause = json_string_value(json_object_get(finding, "cause"));
    for (int id = 0; check && id < CHECK_COUNT; id++)
        if (strcmp(check, check_name(id)) == 0)
            vec_push(
                &baseline->findings,
                (EarlierFinding){key, id, names_add_string(&baseline->causes, cause ? cause : "")});
}

static bool add_finding(Baseline *baseline, const json_t *finding) {
    const char *key = json_string_value(json_object_get(finding, "key")),
               *confidence = json_string_value(json_object_get(finding, "confidence"));
    if (!key || strlen(key) != KEY_DIGITS || strspn(key, "0123456789abcdef") != KEY_DIGITS)
        return false;
    uint64_t number = strtoull(key, NULL, 16);
    if (!map_get(&baseline->confidence, number))
        remember_cause(baseline, number, finding);
    *map_slot(&baseline->confidence, number) =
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
    vec_free(&baseline->findings);
    names_free(&baseline->causes);
}

bool baseline_knows(const Baseline *baseline, const Finding *finding) {
    return map_get(&baseline->confidence, finding->key) >= (finding->proven ? PROVEN : SUSPECTED);
}

static bool is_one_of(const char *cause, const char *causes) {
    for (Slice rest = slice_of(causes), one; cause && slice_take_field(&rest, ' ', &one);)
        if (slice_is(one, cause))
            return true;
    return false;
}

static void count_occasions(GoneFindings *gone, const CheckResult *all) {
    if (is_one_of(gone->cause, "controller-restart job-lost split-brain")) {
        gone->situation = "scheduler restarts under running jobs";
        gone->occasions = all->occasions.restarts;
    } else if (is_one_of(gone->cause,
                         "node-resumed-while-exiting job-survived-node-down still-exiting")) {
        gone->situation = "outages of nodes with jobs";
        gone->occasions = all->occasions.outages;
    } else if (CHECK_INFO[gone->check].is_preemption ||
               is_one_of(gone->cause, "lease-not-written lease-not-updated")) {
        gone->situation = "preemptions";
        gone->occasions = all->totals.preemptions;
    } else {
        gone->situation = "runs that the check could judge";
        gone->occasions = all->coverage[gone->check].runs_covered;
    }
}

static void group_gone_findings(BaselineDiff *diff, const CheckResult *all) {
    Map present = {0}, group_of = {0};
    VEC_EACH (finding, &all->findings)
        *map_slot(&present, finding->key) = true;
    VEC_EACH (earlier, &diff->baseline->findings) {
        if (map_get(&present, earlier->key))
            continue;
        uint32_t *slot = map_slot(&group_of, map_key(earlier->check + 1, earlier->cause));
        if (!*slot) {
            GoneFindings gone = {earlier->check};
            if (earlier->cause)
                gone.cause = names_text(&diff->baseline->causes, earlier->cause);
            count_occasions(&gone, all);
            vec_push(&diff->gone_by_cause, gone);
            *slot = (uint32_t)diff->gone_by_cause.count;
        }
        diff->gone_by_cause.items[*slot - 1].count++;
    }
    map_free(&present);
    map_free(&group_of);
}

BaselineDiff baseline_compare(const Baseline *baseline, const CheckResult *all,
                              const Selection *selection) {
    BaselineDiff diff = {baseline, .gone = baseline->confidence.count};
    CheckResult *added = &diff.added;
    uint32_t *ids = arena_alloc(&added->arena, (all->findings.count + 1) * sizeof *ids);

    VEC_EACH (finding, &all->findings) {
        diff.gone -= map_get(&baseline->confidence, finding->key) != ABSENT;
        if (!selection_has_finding(selection, finding))
            continue;
        if (baseline_knows(baseline, finding)) {
            diff.known++;
            continue;
        }
        ids[added->findings.count] = (uint32_t)finding_id(all, finding);
        vec_push(&added->findings, *finding);
    }
    group_gone_findings(&diff, all);
    VEC_EACH (alarm, &all->alarms)
        if (selection_has_alarm(selection, alarm))
            vec_push(&added->alarms, *alarm);
    added->blind_spot = all->blind_spot;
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

void baseline_diff_free(BaselineDiff *diff) {
    check_result_free(&diff->added);
    vec_free(&diff->gone_by_cause);
}
