/* `shrink` writes a small corpus case that still has a finding. */
#include "reports/shrink.h"
#include "cli/progress.h"
#include "cli/replay_options.h"
#include "replay/corpus/folder.h"

static bool validate(const Invocation *invocation, Error *error) {
    return folder_is_vacant(option_value(invocation, "output"), error);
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
    const char *folder = option_value(invocation, "output");
    ok = ok && shrunk_save(&shrunk, folder, option_value(invocation, "anonymize"), error);
    if (ok)
        PRINT_RESULT(invocation, stdout, shrink_json, shrink_text, &shrunk, folder);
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
