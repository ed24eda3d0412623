/* Turns what the checks filed into the final assessment. */
#include "core/base/time_order.h"
#include "core/checks/notes.h"

static int compare_text(const Names *names, Name a, Name b) {
    return a == b ? 0 : strverscmp(names_text(names, a), names_text(names, b));
}

static Name subject_of(const Finding *finding) {
    return finding->party_count ? finding->parties[0].job : NO_NAME;
}

/* Of one start. By content alone, so that the order does not depend on when a finding was filed. */
static int compare_findings(const void *left, const void *right, void *names) {
    const Finding *a = left, *b = right;
    int order = COMPARE(a->check, b->check);
    order = order ? order : compare_text(names, subject_of(a), subject_of(b));
    order = order ? order : compare_text(names, a->node, b->node);
    order = order ? order : compare_text(names, a->gpu, b->gpu);
    return order ? order : strcmp(a->message, b->message);
}

/* FNV-1a. Keys are kept in baselines, so this must never change. */
static uint64_t hash_text(uint64_t hash, const char *text) {
    do
        hash = (hash ^ (uint8_t)*text) * 0x100000001b3U;
    while (*text++);
    return hash;
}

/* From what further sources leave alone: the check, the subject, the place and the second. */
static void hash_findings(const Checker *checker) {
    Finding *findings = checker->result.findings.items;
    for (size_t i = 0; i < checker->result.findings.count; i++) {
        uint64_t hash = hash_text(0xcbf29ce484222325U, check_name(findings[i].check));
        hash = hash_text(hash, checker_text(checker, subject_of(&findings[i])));
        hash = hash_text(hash, checker_text(checker, findings[i].node));
        hash = hash_text(hash, checker_text(checker, findings[i].gpu));
        findings[i].key = hash_text(hash, time_readable(findings[i].start).text);
    }
}

/* Twins have the same second, so those of earlier hours can be forgotten. */
static void give_keys(Checker *checker) {
    hash_findings(checker);
    Map taken = {0};
    Time hour = 0;
    VEC_EACH (finding, &checker->result.findings) {
        if (finding->start > 0 && finding->start / HOUR != hour) {
            hour = finding->start / HOUR;
            map_free(&taken);
        }
        uint32_t twins = (*map_slot(&taken, finding->key))++;
        uint64_t hash = finding->key + twins * 0x9e3779b97f4a7c15U;
        finding->key = (hash ^ hash >> 48) & 0xffffffffffffU;
    }
    map_free(&taken);
}

static void doubt_silence(Checker *checker, Finding *finding) {
    if (!finding->assumes_silence || !checker->cluster->incomplete)
        return;
    Text *text = &finding_begin(checker, finding->check, 0)->explanation;
    if (finding->explanation)
        text_printf(text, "%s; ", finding->explanation);
    text_add_string(text,
                    "the log begins mid-job or has a gap, so the other GPU may have been in use");
    finding->explanation = arena_string(&checker->result.arena, text->items, text->count);
    finding->proven = false;
}

/* The reason why part of the record is missing, or NULL. */
static const char *limit_by_damage(Checker *checker, const History *history) {
    const char *missing =
        checker->gaps ? "the logs have a gap; collect the files that cover it" : NULL;
    for (size_t i = 0; history && i < history->sources.count; i++)
        if (history->sources.items[i].cut)
            missing = "a file is cut short, unreadable or missing; collect it again";
    for (int check = 0; check < CHECK_COUNT; check++) {
        if (checker->cluster->totals.runs == 0)
            checker_limit(
                checker, check, CHECK_INFO[check].needs_no_runs ? COVERAGE_CHECKED : COVERAGE_NONE,
                "no job starts in these files; collect the scheduler's log or accounting");
        if (missing || checker->damaged)
            checker_limit(checker, check, COVERAGE_PARTIAL, "%s",
                          missing ? missing : "some lines are malformed and were not read");
    }
    return missing;
}

static const char *blind_spot(Checker *checker, const char *missing) {
    const CheckResult *result = &checker->result;
    for (int check = 0; check < CHECK_COUNT; check++) {
        CheckSet needed = checker->options.required |
                          (checker->options.checks & CHECK_BIT(CHECK_DOUBLE_ALLOCATION));
        if (needed & CHECK_BIT(check) && result->coverage[check].status == COVERAGE_NONE)
            return checker_text(checker, names_printf(checker->names, "%s could not be checked",
                                                      check_name(check)));
    }
    return missing;
}

void checker_conclude(Checker *checker, const History *history) {
    CheckResult *result = &checker->result;
    const char *missing = limit_by_damage(checker, history);
    notes_apply(checker);
    bool proven = false;
    VEC_EACH (finding, &result->findings) {
        doubt_silence(checker, finding);
        proven = proven || finding->proven;
        if (result->coverage[finding->check].status == COVERAGE_NONE)
            result->coverage[finding->check].status = COVERAGE_PARTIAL;
    }
    sort_by_time(
        result->findings.items, result->findings.count,
        &(TimeOrder){sizeof(Finding), offsetof(Finding, start), compare_findings, checker->names});
    give_keys(checker);
    result->blind_spot = blind_spot(checker, missing);
    result->why_unknown = proven                   ? NULL
                          : result->findings.count ? "the findings are only suspected"
                                                   : result->blind_spot;
    result->verdict = proven                ? VERDICT_FAULTY
                      : result->why_unknown ? VERDICT_UNKNOWN
                                            : VERDICT_CLEAN;
    result->checks = checker->options.checks;
    result->totals = checker->cluster->totals;
    result->gpus = cluster_gpu_total(checker->cluster);
    result->last_time = checker->cluster->now;
}
