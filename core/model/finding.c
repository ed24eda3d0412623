#include "core/model/finding.h"

#include "core/base/text.h"

static const char *const CHECK_NAMES[CHECK_COUNT] = {
    "double-allocation",  "gpu-overcommit",      "memory-overcommit",    "missing-lease",
    "expired-lease",      "leaked-lease",        "ineligible-placement", "preference-violation",
    "priority-inversion", "needless-preemption", "wrong-victim",         "usage-missing",
    "usage-wrong",        "ledger-mismatch"};

const char *check_name(CheckId check) {
    return CHECK_NAMES[check];
}

static bool refuse_check(Slice name, Error *error) {
    Text known = {0};
    for (int check = 0; check < CHECK_COUNT; check++)
        text_printf(&known, "%s%s", check ? ", " : "", CHECK_NAMES[check]);
    error_set(error, "there is no check '%.*s'\n  the checks are %s", SLICE_ARG(name),
              text_string(&known));
    vec_free(&known);
    return false;
}

bool check_set_parse(Slice list, CheckSet *set, Error *error) {
    for (Slice name; slice_take_field(&list, ',', &name);) {
        name = slice_trim(name);
        int check = 0;
        while (check < CHECK_COUNT && !slice_is(name, CHECK_NAMES[check]))
            check++;
        if (check == CHECK_COUNT && !slice_is(name, "all"))
            return refuse_check(name, error);
        *set |= check == CHECK_COUNT ? ALL_CHECKS : CHECK_BIT(check);
    }
    return true;
}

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
