/* These functions copy, compare and name findings and results. */
#include "core/model/finding.h"

static size_t string_size(const char *text) {
    return text ? strlen(text) + 1 : 0;
}

size_t finding_parts_size(const Finding *finding) {
    return finding->party_count * sizeof(Party) + finding->evidence_count * sizeof(Ref) +
           string_size(finding->message) + string_size(finding->explanation);
}

static void *append(char **end, const void *part, size_t size) {
    void *copy = *end;
    if (size)
        memcpy(copy, part, size);
    *end += size;
    return copy;
}

void finding_move_parts(Finding *finding, void *block) {
    char *end = block;
    finding->parties = append(&end, finding->parties, finding->party_count * sizeof(Party));
    finding->evidence = append(&end, finding->evidence, finding->evidence_count * sizeof(Ref));
    finding->message = append(&end, finding->message, string_size(finding->message));
    if (finding->explanation)
        finding->explanation =
            append(&end, finding->explanation, string_size(finding->explanation));
}

Finding *finding_clone(const Finding *finding) {
    Finding *copy = xcalloc(1, sizeof *copy + finding_parts_size(finding));
    *copy = *finding;
    finding_move_parts(copy, copy + 1);
    return copy;
}

static bool same_string(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_items(const void *a, size_t a_count, const void *b, size_t b_count, size_t size) {
    return a_count == b_count && (a_count == 0 || memcmp(a, b, a_count * size) == 0);
}

bool findings_equal(const Finding *a, const Finding *b) {
    bool same_place = a->node == b->node && a->gpu == b->gpu;
    bool same_span = a->start == b->start && a->end == b->end;
    bool same_claim = a->check == b->check && a->cause == b->cause && a->proven == b->proven &&
                      a->assumes_silence == b->assumes_silence;
    if (a->key != b->key || !same_place || !same_span || !same_claim)
        return false;
    return same_string(a->message, b->message) && same_string(a->explanation, b->explanation) &&
           same_items(a->parties, a->party_count, b->parties, b->party_count, sizeof(Party)) &&
           same_items(a->evidence, a->evidence_count, b->evidence, b->evidence_count, sizeof(Ref));
}

KeyText finding_key(const Finding *finding) {
    KeyText key = {""};
    for (int i = 0; i < 12; i++)
        key.text[i] = "0123456789abcdef"[finding->key >> (44 - 4 * i) & 15];
    return key;
}

const char *coverage_name(CoverageStatus status) {
    static const char *const names[] = {[COVERAGE_CHECKED] = "checked",
                                        [COVERAGE_PARTIAL] = "partial",
                                        [COVERAGE_NONE] = "not-checked"};
    return names[status];
}

const char *verdict_name(Verdict verdict) {
    static const char *const names[] = {
        [VERDICT_CLEAN] = "clean", [VERDICT_FAULTY] = "faulty", [VERDICT_UNKNOWN] = "unknown"};
    return names[verdict];
}

void check_result_give_verdict(CheckResult *checked) {
    checked->why_unknown = NULL;
    VEC_EACH (finding, &checked->findings)
        if (finding->proven) {
            checked->verdict = VERDICT_FAULTY;
            return;
        }
    checked->why_unknown =
        checked->findings.count ? "the findings are only suspected" : checked->blind_spot;
    checked->verdict = checked->why_unknown ? VERDICT_UNKNOWN : VERDICT_CLEAN;
}

const Finding *check_result_find(const CheckResult *checked, const char *id_or_key) {
    VEC_EACH (finding, &checked->findings)
        if (strcmp(finding_key(finding).text, id_or_key) == 0)
            return finding;
    Slice text = slice_of(id_or_key);
    slice_take(&text, "#");
    int64_t id;
    bool listed = slice_to_int(text, &id) && id >= 1 && (uint64_t)id <= checked->findings.count;
    return listed ? &checked->findings.items[id - 1] : NULL;
}

void check_result_free(CheckResult *checked) {
    vec_free(&checked->findings);
    vec_free(&checked->alarms);
    arena_free(&checked->arena);
}
