#include "reports/shrink_report.h"

#include "reports/corpus/case_yaml.h"
#include "reports/diagnose_report.h"

#include <inttypes.h>

static void add_method(Text *text, const ShrinkReport *report) {
    static const char *const methods[] = {"replayed through the user's allocator", "replayed with ",
                                          "cut from the record"};
    text_add_string(text, methods[report->method]);
    if (report->method == SHRUNK_BY_DEFECTS)
        text_add_defects(text, report->defects, ", ");
}

void shrink_case_yaml(const ShrinkReport *report, Text *text) {
    text_printf(text, "# Shrunk for %s: ", check_name(report->check));
    add_method(text, report);
    text_add_string(text, ".\ntz: UTC\n");
    if (!report->replays)
        text_add_string(text, "replay: false\n");
    case_yaml_add_results(text, report->names, report->after, report->diagnosed);
}

static const char *note_on(const ShrinkReport *report) {
    if (report->allocator && report->method != SHRUNK_BY_ALLOCATOR)
        return "your allocator does not reproduce this fault";
    if (report->method == SHRUNK_BY_CUT && report->defects_given)
        return "the defects that you named do not reproduce this fault, so these are the recorded "
               "runs involved";
    if (report->method == SHRUNK_BY_CUT)
        return "no known defect reproduces this fault, so these are the recorded runs involved";
    return report->failures ? "your allocator broke down on some smaller workloads, so this one "
                              "may not be the smallest"
                            : NULL;
}

void shrink_text(const ShrinkReport *report, const Terminal *terminal) {
    const CheckResult *before = report->before, *after = report->after;
    Text words = {0};
    add_method(&words, report);
    terminal_print(terminal, BOLD,
                   "%" PRIu64 " job%s on %" PRIu64 " GPU%s, down from %" PRIu64 " on %" PRIu64,
                   after->totals.jobs, plural(after->totals.jobs), after->gpus, plural(after->gpus),
                   before->totals.jobs, before->gpus);
    terminal_print(terminal, PLAIN, "\n%s, in %" PRIu64 " attempt%s\n", text_string(&words),
                   report->attempts, plural(report->attempts));
    if (note_on(report))
        terminal_print(terminal, YELLOW, "%s\n", note_on(report));
    terminal_print(terminal, PLAIN, "\n");
    VEC_EACH (finding, &after->findings)
        terminal_print(terminal, finding->check == report->check ? PLAIN : DIM, "   %s: %s\n",
                       check_name(finding->check), finding->message);
    words.count = 0;
    text_add_shell_word(&words, report->log);
    terminal_print(terminal, PLAIN, "\nwrote the case %s\nnext: leasetrace check %s\n",
                   report->folder, text_string(&words));
    vec_free(&words);
}

static void write_size(JsonWriter *json, const char *key, const CheckResult *checked) {
    jw_object(json, key);
    jw_int(json, "jobs", (int64_t)checked->totals.jobs);
    jw_int(json, "gpus", (int64_t)checked->gpus);
    jw_int(json, "findings", (int64_t)checked->findings.count);
    jw_end_object(json);
}

void shrink_json(const ShrinkReport *report, JsonWriter *json) {
    static const char *const methods[] = {"allocator", "defects", "cut"};
    jw_string(json, "check", check_name(report->check));
    jw_string(json, "method", methods[report->method]);
    jw_defects(json, "defects", report->method == SHRUNK_BY_DEFECTS ? report->defects : 0);
    write_size(json, "before", report->before);
    write_size(json, "after", report->after);
    jw_int(json, "attempts", (int64_t)report->attempts);
    jw_string(json, "note", note_on(report));
    jw_string(json, "case", report->folder);
    jw_string(json, "log", report->log);
}
