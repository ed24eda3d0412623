#include "core/model/finding.h"

KeyText finding_key(const Finding *finding) {
    KeyText key = {""};
    for (int i = 0; i < 12; i++)
        key.text[i] = "0123456789abcdef"[finding->key >> (44 - 4 * i) & 15];
    return key;
}

const char *coverage_name(CoverageStatus status) {
    return status == COVERAGE_CHECKED   ? "checked"
           : status == COVERAGE_PARTIAL ? "partial"
                                        : "not-checked";
}

const char *verdict_name(Verdict verdict) {
    return verdict == VERDICT_CLEAN ? "clean" : verdict == VERDICT_FAULTY ? "faulty" : "unknown";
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
    arena_free(&checked->arena);
}
