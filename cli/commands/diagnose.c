/* `diagnose` names the defects that explain the findings, or infers the policy. */
#include "reports/diagnose.h"
#include "cli/command.h"
#include "cli/progress.h"
#include "reports/inferred_policy.h"

static bool validate(const Invocation *invocation, Error *error) {
    if (option_value(invocation, "output") && !option_value(invocation, "infer-policy"))
        return FAIL(error,
                    "--output names the file that --infer-policy writes; add --infer-policy");
    return true;
}

static bool write_policy(const Case *the_case, const char *path, const CheckReport *report,
                         const InferredPolicy *inferred, Error *error) {
    OutputFile output;
    if (!case_open_output(the_case, &output, path, error))
        return false;
    inferred_policy_text(report, inferred, &(Terminal){output.stream});
    return output_file_close(&output, true, error);
}

static bool infer_policy(const Case *the_case, const Invocation *invocation, Error *error) {
    InferredPolicy inferred;
    policy_infer(&inferred, the_case);
    Quotes quotes = {0};
    if (invocation->json) {
        inferred_policy_want(&inferred, &quotes);
        case_quote(the_case, &quotes);
    }
    progress_end();
    CheckReport report = check_report_of(the_case, invocation, &quotes);
    report.checked = &inferred.checked;
    const char *path = option_value(invocation, "output");
    bool ok = !path || option_is_stdout(invocation, "output") ||
              write_policy(the_case, path, &report, &inferred, error);
    if (ok)
        PRINT_RESULT(invocation, stdout, inferred_policy_json, inferred_policy_text, &report,
                     &inferred);
    quotes_free(&quotes);
    check_result_free(&inferred.checked);
    return ok;
}

static int run(Case *the_case, const Invocation *invocation, Error *error) {
    if (!case_events(the_case, WHOLE_CASE, error))
        return EXIT_ERROR;
    progress_begin("diagnosing");
    if (option_value(invocation, "infer-policy"))
        return infer_policy(the_case, invocation, error) ? 0 : EXIT_ERROR;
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
    .synopsis = "[--infer-policy [-o FILE]] INPUT...",
    .summary = "Name the allocator defects that explain the findings",
    .examples = "leasetrace diagnose manager.log\n"
                "leasetrace diagnose --policy site.yaml --json logs/\n"
                "leasetrace diagnose --infer-policy -o policy.yaml manager.log",
    .options = (const Option[]){{"all", NULL, "list the id of every finding"},
                                {"infer-policy", NULL,
                                 "print the policy file that explains the most decisions"},
                                {"output", "FILE", "also write that policy to this file", 'o'},
                                {0}},
    .reads_logs = true,
    .validate = validate,
    .run_on_case = run,
};
