#include "reports/corpus/corpus_report.h"

enum { SHOWN_OF_A_KIND = 5, INDENT = 8 };

static const Style STYLES[CASE_STATUS_COUNT] = {GREEN, CYAN, YELLOW, RED, RED};

size_t corpus_count(const CorpusReport *report, CaseStatus status) {
    size_t count = 0;
    VEC_EACH (outcome, &report->cases)
        count += outcome_status(outcome) == status;
    return count;
}

CaseStatus corpus_status(const CorpusReport *report) {
    CaseStatus worst = CASE_PASS;
    VEC_EACH (outcome, &report->cases)
        worst = MAX(worst, outcome_status(outcome));
    return worst == CASE_UPDATED ? CASE_PASS : worst;
}

static void add_difference(Text *text, const Difference *difference) {
    text_add_string(text, difference_kind_name(difference->kind));
    if (difference->line && difference->kind != DIFFERENCE_UNEXPECTED)
        text_printf(text, " (case.yaml:%u)", difference->line);
    const char *lead = ": ";
    for (Slice rest = text_slice(&difference->message), line; slice_take_field(&rest, '\n', &line);
         lead = "  ")
        text_printf(text, "%s%.*s\n", lead, (int)line.length, line.data);
}

/* Differences of one kind follow each other. */
void corpus_add_differences(const CorpusReport *report, const CaseOutcome *outcome, Text *text) {
    const Difference *all = outcome->differences.items;
    for (size_t first = 0, end = 0; first < outcome->differences.count; first = end) {
        for (; end < outcome->differences.count && all[end].kind == all[first].kind; end++)
            if (report->all || end - first < SHOWN_OF_A_KIND)
                add_difference(text, &all[end]);
        if (!report->all && end - first > SHOWN_OF_A_KIND)
            text_printf(text, "and %zu more %s (--all shows them)\n", end - first - SHOWN_OF_A_KIND,
                        difference_kind_name(all[first].kind));
    }
}

void corpus_text_case(const CorpusReport *report, const CaseOutcome *outcome,
                      const Terminal *terminal) {
    CaseStatus status = outcome_status(outcome);
    terminal_print(terminal, STYLES[status], "%-*s", INDENT, case_status_name(status));
    terminal_print(terminal, status == CASE_PASS ? PLAIN : BOLD, "%s\n", outcome->name);
    Text text = {0};
    corpus_add_differences(report, outcome, &text);
    for (Slice rest = text_slice(&text), line; slice_take_field(&rest, '\n', &line);)
        terminal_print(terminal, PLAIN, "%*s%.*s\n", INDENT, "", (int)line.length, line.data);
    vec_free(&text);
}

static bool can_be_updated(const CorpusReport *report) {
    VEC_EACH (outcome, &report->cases)
        VEC_EACH (difference, &outcome->differences)
            if (difference->kind < DIFFERENCE_REPLAY && outcome_status(outcome) == CASE_FAIL &&
                difference->status == CASE_FAIL)
                return true;
    return false;
}

void corpus_text_summary(const CorpusReport *report, const Terminal *terminal) {
    static const char *const words[CASE_STATUS_COUNT] = {"passed", "updated", "unknown", "failed",
                                                         "could not be run"};
    CaseStatus status = corpus_status(report);
    size_t count = report->cases.count;
    terminal_print(terminal, STYLES[status], "%s%s", count ? "\n" : "", case_status_name(status));
    terminal_print(terminal, PLAIN, ": %zu of %zu case%s passed", corpus_count(report, CASE_PASS),
                   count, plural(count));
    for (CaseStatus other = CASE_UPDATED; other < CASE_STATUS_COUNT; other++)
        if (corpus_count(report, other))
            terminal_print(terminal, PLAIN, ", %zu %s", corpus_count(report, other), words[other]);
    if (report->shards)
        terminal_print(terminal, PLAIN, " (shard %zu of %zu)", report->shard, report->shards);
    terminal_print(terminal, PLAIN, "\n");
    if (can_be_updated(report))
        terminal_print(terminal, DIM, "if the new results are right, --update accepts them\n");
}
