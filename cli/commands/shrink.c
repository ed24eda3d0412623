/* `shrink` writes a small corpus case that still has a finding. */
#include "reports/shrink.h"
#include "cli/progress.h"
#include "cli/replay_options.h"
#include "replay/corpus/folder.h"
#include "reports/native_log.h"

static bool validate(const Invocation *invocation, Error *error) {
    return folder_is_vacant(option_value(invocation, "output"), error);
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

static bool save_and_print(Shrunk *shrunk, const Invocation *invocation, Error *error) {
    const char *folder = option_value(invocation, "output");
    Text path = {0};
    text_printf(&path, "%s%slogs/shrunk.log", folder, slice_ends(slice_of(folder), "/") ? "" : "/");
    const char *log = text_string(&path);
    bool ok = write_log(shrunk, log, option_value(invocation, "anonymize"), error) &&
              shrunk_write_case_yaml(shrunk, folder, log, error);
    if (ok)
        PRINT_RESULT(invocation, stdout, shrink_json, shrink_text, shrunk, folder, log);
    vec_free(&path);
    return ok;
}

static int run(Case *the_case, const Invocation *invocation, Error *error) {
    const char *id = option_value(invocation, "finding");
    if (!case_events_and_findings(the_case, error))
        return EXIT_ERROR;
    Shrunk shrunk = {the_case, check_result_find(&the_case->checked, id), {the_case->checker}};
    if (!shrunk.finding) {
        error_set(error,
                  "there is no finding '%s' among the %zu in these logs\n"
                  "  see their ids with: leasetrace check --all %s",
                  id, the_case->checked.findings.count, invocation->inputs.items);
        return EXIT_ERROR;
    }
    progress_begin("shrinking");
    bool ok = replay_options_read(invocation, &shrunk.options, error) && shrink(&shrunk, error);
    progress_end();
    ok = ok && save_and_print(&shrunk, invocation, error);
    shrunk_free(&shrunk);
    return ok ? 0 : EXIT_ERROR;
}

const Command command_shrink = {
    .name = "shrink",
    .synopsis = "--finding ID|KEY -o DIR [--allocator CMD] [--anonymize] INPUT...",
    .summary = "Cut an incident down to a small test case",
    .examples = "leasetrace shrink --finding 6 -o case manager.log\n"
                "leasetrace shrink --finding 6 -o case --allocator ./allocator.py manager.log",
    .options =
        (const Option[]){{"finding", "ID|KEY", "the finding, as check lists it", .required = true},
                         {"output", "DIR", "a new folder for the case", 'o', .required = true},
                         OPTION_ALLOCATOR,
                         OPTION_TIMEOUT,
                         OPTION_DEFECT,
                         OPTION_ANONYMIZE,
                         {0}},
    .reads_logs = true,
    .validate = validate,
    .run_on_case = run,
};
