/* Puts into words how a case differs from what its logs give. */
#include "reports/corpus/case_yaml.h"
#include "reports/corpus/outcome.h"
#include "reports/diagnose_report.h"
#include "reports/escape.h"
#include "reports/finding_groups.h"

enum { SEARCHED_FOR_NEAREST = 100, QUOTED_LINES = 3, QUOTE_WIDTH = 150, LISTED_JOBS = 5 };

static void add_nearest(Text *text, const Matching *matching, const CaseEntry *entry) {
    uint32_t keys = 0;
    const Finding *nearest = matching_nearest(matching, entry, &keys);
    if (!nearest)
        return;
    text_printf(text, "\nthe nearest finding, #%td, has",
                nearest - matching->checked->findings.items + 1);
    for (EntryKey key = 0; keys >> key; key++) {
        if (!(keys >> key & 1))
            continue;
        bool is_list = key == ENTRY_JOBS || key == ENTRY_RUNS;
        text_printf(text, " %s: %s", ENTRY_KEY_NAMES[key], is_list ? "[" : "");
        bool known = matching_add_value(matching, nearest, key, text);
        text_printf(text, "%s%s", is_list ? "]" : known ? "" : "null", keys >> key > 1 ? "," : "");
    }
}

static void add_coverage(Text *text, const CheckResult *checked, const CaseEntry *entry) {
    for (int check = 0; entry->values[ENTRY_CHECK] && check < CHECK_COUNT; check++) {
        const Coverage *coverage = &checked->coverage[check];
        if (coverage->reason && strcmp(check_name(check), entry->values[ENTRY_CHECK]) == 0)
            text_printf(text, "\n%s is %s: %s", check_name(check), coverage_name(coverage->status),
                        coverage->reason);
    }
}

static void add_missing(CaseOutcome *outcome, Case *the_case, const Matching *matching) {
    for (size_t i = 0; i < matching->missing.count; i++) {
        const CaseEntry *entry = matching->missing.items[i];
        Text *text = outcome_add(outcome, DIFFERENCE_MISSING, CASE_FAIL,
                                 (uint32_t)entry->node->start_mark.line + 1);
        case_yaml_add_node(text, &the_case->yaml, entry->node);
        if (i < SEARCHED_FOR_NEAREST)
            add_nearest(text, matching, entry);
        add_coverage(text, matching->checked, entry);
    }
}

void outcome_want(const CaseResults *results, Quotes *quotes) {
    VEC_EACH (finding, &results->matching.unexpected)
        for (size_t i = 0; i < MIN((*finding)->evidence_count, QUOTED_LINES); i++)
            quotes_want(quotes, (*finding)->evidence[i]);
}

static void add_quote(Text *text, const Case *the_case, const CheckReport *report, Ref ref) {
    Slice path = slice_of(report->history->sources.items[ref.source - 1].path),
          quote = slice_trim(slice_of(quotes_text(report->quotes, ref)));
    if (slice_take(&path, the_case->folder))
        slice_take(&path, "/");
    size_t shown = MIN(quote.length, QUOTE_WIDTH);
    while (shown < quote.length && ((uint8_t)quote.data[shown] & 0xc0) == 0x80)
        shown++;
    text_printf(text, "\n  %s:%u  ", path.data, ref.line);
    text_add_printable(text, slice_first(quote, shown));
    text_add_string(text, shown < quote.length ? " ..." : "");
}

static void add_unexpected(Text *text, const Case *the_case, const CheckReport *report,
                           const Finding *finding) {
    case_yaml_add_entry(text, report->history->names, finding);
    text_printf(text, "\n#%td: %s", finding - report->checked->findings.items + 1,
                finding->message);
    for (size_t i = 0; i < MIN(finding->evidence_count, QUOTED_LINES); i++)
        add_quote(text, the_case, report, finding->evidence[i]);
}

static void add_defects(CaseOutcome *outcome, Case *the_case, DefectSet diagnosed) {
    Text *text =
        outcome_add(outcome, DIFFERENCE_DEFECTS, CASE_FAIL, case_line_of(the_case, "defects"));
    text_add_string(text, "expected [");
    text_add_defects(text, the_case->defects, ", ");
    text_add_string(text, "], but diagnose says [");
    text_add_defects(text, diagnosed, ", ");
    text_add_char(text, ']');
}

static void add_verdict(CaseOutcome *outcome, Case *the_case, const CheckResult *checked) {
    if (the_case->has_verdict && the_case->verdict != checked->verdict)
        text_printf(
            outcome_add(outcome, DIFFERENCE_VERDICT, CASE_FAIL, case_line_of(the_case, "verdict")),
            "expected %s, but check says %s%s%s", verdict_name(the_case->verdict),
            verdict_name(checked->verdict), checked->why_unknown ? ": " : "",
            checked->why_unknown ? checked->why_unknown : "");
    else if (!the_case->has_verdict && is_inconclusive(checked))
        text_printf(outcome_add(outcome, DIFFERENCE_VERDICT, CASE_UNKNOWN, 0),
                    "there is no finding, but %s\nif that is as it should be, add `verdict: "
                    "unknown` to case.yaml",
                    checked->why_unknown);
}

void outcome_add_results(CaseOutcome *outcome, Case *the_case, const CaseResults *results,
                         const CheckReport *report) {
    if (the_case->has_defects && the_case->defects != results->defects)
        add_defects(outcome, the_case, results->defects);
    add_verdict(outcome, the_case, report->checked);
    add_missing(outcome, the_case, &results->matching);
    uint32_t line = case_line_of(the_case, "expect");
    VEC_EACH (finding, &results->matching.unexpected)
        add_unexpected(outcome_add(outcome, DIFFERENCE_UNEXPECTED, CASE_FAIL, line), the_case,
                       report, *finding);
}

static void add_replayed_findings(Text *text, const Names *names, const CheckResult *checked) {
    FindingGroups groups = finding_groups(checked);
    VEC_EACH (group, &groups) {
        const Finding *first = group->findings.items[0];
        text_printf(text, "\n%zu %s%s", group->findings.count, first->proven ? "" : "suspected ",
                    check_name(first->check));
        if (first->cause)
            text_printf(text, " (%s)", names_text(names, first->cause));
        text_printf(text, ", from %s: %s", time_of_day(first->start).text, first->message);
    }
    finding_groups_free(&groups);
}

void outcome_add_replay(CaseOutcome *outcome, const Replay *replay, const Names *names,
                        const char *next) {
    if (replay->verdict == VERDICT_CLEAN)
        return;
    bool failed = replay->verdict == VERDICT_FAULTY;
    Text *text = outcome_add(outcome, DIFFERENCE_REPLAY, failed ? CASE_FAIL : CASE_UNKNOWN, 0);
    text_add_string(text, replay->why);
    add_replayed_findings(text, names, &replay->checked);
    size_t unfinished = replay->unfinished.count;
    if (unfinished)
        text_printf(text, "\n%zu unfinished job%s:", unfinished, plural(unfinished));
    for (size_t i = 0; i < MIN(unfinished, LISTED_JOBS); i++)
        text_printf(text, "%s %s", i ? "," : "", names_text(names, replay->unfinished.items[i]));
    text_add_string(text, unfinished > LISTED_JOBS ? ", ..." : "");
    if (!failed)
        text_add_string(text, "\nto do without a replay, add `replay: false` to case.yaml");
    text_printf(text, "\nnext: %s", next);
}
