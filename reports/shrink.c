#include "reports/shrink.h"

#include "reports/diagnose.h"

#include <inttypes.h>

static const char *note_on(const Shrunk *shrunk) {
    if (shrunk->options.external.command && shrunk->method != SHRUNK_BY_ALLOCATOR)
        return "your allocator does not reproduce this fault";
    if (shrunk->method == SHRUNK_BY_CUT && shrunk->options.defects)
        return "the defects that you named do not reproduce this fault, so these are the recorded "
               "runs involved";
    if (shrunk->method == SHRUNK_BY_CUT)
        return "no known defect reproduces this fault, so these are the recorded runs involved";
    return shrunk->failures ? "your allocator broke down on some smaller workloads, so this one "
                              "may not be the smallest"
                            : NULL;
}

void shrink_text(const Shrunk *shrunk, const char *folder, const char *log,
                 const Terminal *terminal) {
    const CheckResult *before = &shrunk->original->checked, *after = &shrunk->written.checked;
    Text words = {0};
    shrunk_describe_method(&words, shrunk);
    terminal_print(terminal, BOLD,
                   "%" PRIu64 " job%s on %" PRIu64 " GPU%s, down from %" PRIu64 " on %" PRIu64,
                   after->totals.jobs, plural(after->totals.jobs), after->gpus, plural(after->gpus),
                   before->totals.jobs, before->gpus);
    terminal_print(terminal, PLAIN, "\n%s, in %" PRIu64 " attempt%s\n", text_string(&words),
                   shrunk->attempts, plural(shrunk->attempts));
    if (note_on(shrunk))
        terminal_print(terminal, YELLOW, "%s\n", note_on(shrunk));
    terminal_print(terminal, PLAIN, "\n");
    VEC_EACH (finding, &after->findings)
        terminal_print(terminal, finding->check == shrunk->finding->check ? PLAIN : DIM,
                       "   %s: %s\n", check_name(finding->check), finding->message);
    words.count = 0;
    text_add_shell_word(&words, log);
    terminal_print(terminal, PLAIN, "\nwrote the case %s\nnext: leasetrace check %s\n", folder,
                   text_string(&words));
    vec_free(&words);
}

static void write_size(JsonWriter *json, const char *key, const CheckResult *checked) {
    jw_object(json, key);
    jw_int(json, "jobs", (int64_t)checked->totals.jobs);
    jw_int(json, "gpus", (int64_t)checked->gpus);
    jw_int(json, "findings", (int64_t)checked->findings.count);
    jw_end_object(json);
}

void shrink_json(const Shrunk *shrunk, const char *folder, const char *log, JsonWriter *json) {
    static const char *const methods[] = {"allocator", "defects", "cut"};
    jw_string(json, "check", check_name(shrunk->finding->check));
    jw_string(json, "method", methods[shrunk->method]);
    jw_defects(json, "defects", shrunk->method == SHRUNK_BY_DEFECTS ? shrunk->defects : 0);
    write_size(json, "before", &shrunk->original->checked);
    write_size(json, "after", &shrunk->written.checked);
    jw_int(json, "attempts", (int64_t)shrunk->attempts);
    jw_string(json, "note", note_on(shrunk));
    jw_string(json, "case", folder);
    jw_string(json, "log", log);
}
