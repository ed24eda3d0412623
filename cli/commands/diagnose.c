/* `diagnose` names the defects that explain the findings. */
#include "reports/diagnose.h"
#include "cli/command.h"
#include "cli/progress.h"

static int run(Case *the_case, const Invocation *invocation, Error *error) {
    if (!case_events(the_case, WHOLE_CASE, error))
        return EXIT_ERROR;
    progress_begin("diagnosing");
    if (!case_findings(the_case, WHOLE_CASE, NULL, error))
        return EXIT_ERROR;
    Diagnosis diagnosis;
    diagnose(&diagnosis, the_case);
    Quotes quotes = {0};
    diagnose_want(&diagnosis, &quotes);
    case_quote(the_case, &quotes);
    progress_end();
    CheckReport report = check_report_of(the_case, invocation, &quotes);
    PRINT_RESULT(invocation, stdout, diagnose_json, diagnose_text, &report, &diagnosis);
    quotes_free(&quotes);
    diagnosis_free(&diagnosis);
    return 0;
}

const Command command_diagnose = {
    .name = "diagnose",
    .synopsis = "[OPTIONS] INPUT...",
    .summary = "Name the allocator defects that explain the findings",
    .examples = "leasetrace diagnose manager.log\n"
                "leasetrace diagnose --policy site.yaml --json logs/",
    .options = (const Option[]){{"all", NULL, "list the id of every finding"}, {0}},
    .reads_logs = true,
    .run_on_case = run,
};
