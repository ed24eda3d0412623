#include "reports/shrink.h"

#include "replay/corpus/folder.h"
#include "reports/diagnose.h"
#include "reports/native_log.h"

#include <inttypes.h>

#define LOG_NAME "logs/shrunk.log"

/* The caller frees it. */
static Text path_in(const char *folder, const char *name) {
    Text path = {0};
    text_printf(&path, "%s%s%s", folder, slice_ends(slice_of(folder), "/") ? "" : "/", name);
    text_string(&path);
    return path;
}

static bool write_log(const Shrunk *shrunk, const char *path, bool anonymize, Error *error) {
    OutputFile output;
    if (!folder_make_parents(path, error) ||
        !case_open_output(shrunk->original, &output, path, error))
        return false;
    NativeLog log;
    events_play(shrunk->events.items, shrunk->events.count,
                native_log_begin(&log, output.stream, &shrunk->original->history, anonymize));
    native_log_end(&log);
    return output_file_close(&output, true, error);
}

bool shrunk_save(Shrunk *shrunk, const char *folder, bool anonymize, Error *error) {
    Text log = path_in(folder, LOG_NAME);
    bool ok = write_log(shrunk, log.items, anonymize, error) &&
              shrunk_write_case_yaml(shrunk, folder, log.items, error);
    vec_free(&log);
    return ok;
}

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

static void add_path(Text *command, const char *folder, const char *name) {
    Text path = path_in(folder, name);
    text_add_shell_word(command, path.items);
    vec_free(&path);
}

void shrink_text(const Shrunk *shrunk, const char *folder, const Terminal *terminal) {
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
    if (after->findings.count)
        terminal_print(terminal, PLAIN, "\n");
    VEC_EACH (finding, &after->findings)
        terminal_print(terminal,
                       shrunk->finding && finding->check == shrunk->finding->check ? PLAIN : DIM,
                       "   %s: %s\n", check_name(finding->check), finding->message);
    words.count = 0;
    if (shrunk->has_policy) {
        text_add_string(&words, "--policy ");
        add_path(&words, folder, "policy.yaml");
        text_add_char(&words, ' ');
    }
    add_path(&words, folder, LOG_NAME);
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

void shrink_json(const Shrunk *shrunk, const char *folder, JsonWriter *json) {
    static const char *const methods[] = {"allocator", "defects", "cut"};
    jw_string(json, "check", shrunk->finding ? check_name(shrunk->finding->check) : NULL);
    jw_name(json, "cause", &shrunk->original->names,
            shrunk->finding ? shrunk->finding->cause : NO_NAME);
    jw_string(json, "method", methods[shrunk->method]);
    jw_defects(json, "defects", shrunk->method == SHRUNK_BY_DEFECTS ? shrunk->defects : 0);
    write_size(json, "before", &shrunk->original->checked);
    write_size(json, "after", &shrunk->written.checked);
    jw_int(json, "attempts", (int64_t)shrunk->attempts);
    jw_string(json, "note", note_on(shrunk));
    jw_string(json, "case", folder);
    Text log = path_in(folder, LOG_NAME);
    jw_string(json, "log", log.items);
    vec_free(&log);
}
