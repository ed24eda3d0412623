/* `explain` shows the decisions and waits of one job. */
#include "cli/command.h"
#include "reports/explain/report.h"

static int run(Case *the_case, const Invocation *invocation, Error *error) {
    const char *id = option_value(invocation, "job");
    if (!case_findings(the_case, JOB_SCOPE(id), NULL, error))
        return EXIT_ERROR;
    Quotes quotes = {0};
    CheckReport report = check_report_of(the_case, invocation, &quotes);
    Name job = names_add_string(&the_case->names, id);
    Explanations explanations = explain_jobs(the_case, (NameList){&job, 1}, report.all);
    explanations_add_reasons(&explanations, the_case);
    const Explanation *explanation = explanations_find(&explanations, job);
    bool found = explanation && explanation->entries.count;
    if (found) {
        explain_want(&report, explanation, &quotes);
        case_quote(the_case, &quotes);
        PRINT_RESULT(invocation, stdout, explain_json, explain_text, &report, explanation);
    } else {
        error_set(error,
                  "the logs show no submission, start or end of a job '%s'\n"
                  "  see the ids with: leasetrace timeline %s",
                  id, report.inputs);
    }
    quotes_free(&quotes);
    explanations_free(&explanations);
    return found ? 0 : EXIT_ERROR;
}

const Command command_explain = {
    .name = "explain",
    .synopsis = "--job JOB INPUT...",
    .summary = "Show why a job got its GPUs, was preempted, or waited",
    .examples = "leasetrace explain --job 28 /var/log/slurm\n"
                "leasetrace explain --job job-35 --all manager.log",
    .options = (const Option[]){{"job", "JOB", "the job's id", .required = true},
                                {"all", NULL, "list every GPU and every holder"},
                                {0}},
    .reads_logs = true,
    .run_on_case = run,
};
