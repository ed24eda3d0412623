/* `check` runs the checks, and exits with their verdict. */
#include "cli/command.h"

static bool find(Case *the_case, Error *error) {
    if (the_case->options.keep_at) {
        KeepResult kept;
        if (!case_keep(the_case, &kept, error))
            return false;
        if (the_case->checker.checks == ALL_CHECKS && !the_case->checker.required)
            return true; /* The case file's findings are those that were asked for. */
    }
    return case_findings(the_case, WHOLE_CASE, NULL, error);
}

/* The JSON has every finding, so that it can be the next baseline; the text has only the new ones.
 */
static Verdict print(Case *the_case, const Invocation *invocation, const Baseline *baseline,
                     const Selection *selection) {
    Quotes quotes = {0};
    CheckReport report = check_report_of(the_case, invocation, &quotes);
    BaselineDiff diff = {0};
    if (baseline->path) {
        diff = baseline_compare(baseline, &the_case->checked, selection);
        report.diff = &diff;
    }
    selection_apply(selection, &the_case->checked);
    const CheckResult *counted = baseline->path ? &diff.added : &the_case->checked;
    if (invocation->json) {
        quotes_want_findings(&quotes, report.checked);
    } else {
        report.checked = counted;
        check_text_want(&report, &quotes);
    }
    case_quote(the_case, &quotes);
    PRINT_RESULT(invocation, stdout, check_json, check_text, &report);
    Verdict verdict = counted->verdict;
    quotes_free(&quotes);
    baseline_diff_free(&diff);
    return verdict;
}

static int run(Case *the_case, const Invocation *invocation, Error *error) {
    const char *path = option_value(invocation, "baseline");
    Baseline baseline = {0};
    Selection selection;
    bool ok = (!path || baseline_read(&baseline, path, error)) && find(the_case, error) &&
              option_selection(invocation, the_case, &selection, error);
    int status = ok ? (int)print(the_case, invocation, &baseline, &selection) : EXIT_ERROR;
    baseline_free(&baseline);
    return status;
}

const Command command_check = {
    .name = "check",
    .synopsis = "[OPTIONS] INPUT...",
    .summary = "Find what went wrong, with the lines that show it",
    .examples = "leasetrace check /var/log/slurm\n"
                "leasetrace check --tz Europe/Amsterdam --only double-allocation logs/\n"
                "leasetrace check --json manager.log > known.json\n"
                "leasetrace check --baseline known.json manager.log",
    .options =
        (const Option[]){
            {"all", NULL, "show every finding in full, and every check that could not be made"},
            OPTIONS_SELECTION,
            {"baseline", "FILE", "fail only on findings that this earlier check --json lacks"},
            {"db", "FILE", "also create or extend this case file, and check all that is in it"},
            {0}},
    .reads_logs = true,
    .run_on_case = run,
};
