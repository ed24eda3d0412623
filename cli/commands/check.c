#include "cli/judged_session.h"
#include "cli/session_keep.h"
#include "reports/check_report.h"

static bool keep_and_judge(Session *session, const Invocation *invocation, const char *path,
                           CheckResult *checked, Error *error) {
    Kept kept;
    bool ok = session_keep(session, invocation, path, &kept, error);
    if (ok && session->checker.checks == ALL_CHECKS && !session->checker.required) {
        *checked = kept.checked;
        return true;
    }
    check_result_free(&kept.checked);
    if (ok)
        check_history(&session->history, &session->checker, checked);
    return ok;
}

/* The JSON has every finding, so that it can be the next baseline; the text only the new ones. */
static void print(const Session *session, const Invocation *invocation, const CheckResult *checked,
                  const Novelty *novelty) {
    Quotes quotes = {0};
    CheckReport report = {&session->history,
                          checked,
                          &quotes,
                          session->retyped.items,
                          option_value(invocation, "all"),
                          novelty};
    if (invocation->json) {
        quotes_want_findings(&quotes, checked);
        session_quote(session, &quotes);
        JsonWriter json = jw_result(stdout);
        check_json(&report, &json);
        jw_end_result(&json);
    } else {
        report.checked = novelty ? &novelty->fresh : checked;
        check_text_want(&report, &quotes);
        session_quote(session, &quotes);
        Terminal terminal = terminal_on(stdout);
        check_text(&report, &terminal);
    }
    quotes_free(&quotes);
}

/* `baseline` may be NULL. */
static int check_against(Session *session, const Invocation *invocation, const Baseline *baseline,
                         Error *error) {
    CheckResult checked;
    const char *path = option_value(invocation, "db");
    if (path ? !keep_and_judge(session, invocation, path, &checked, error)
             : !session_load_judged(session, invocation, &checked, NULL, error))
        return EXIT_ERROR;
    Novelty novelty = baseline ? baseline_compare(baseline, &checked) : (Novelty){0};
    print(session, invocation, &checked, baseline ? &novelty : NULL);
    Verdict verdict = baseline ? novelty.fresh.verdict : checked.verdict;
    check_result_free(&novelty.fresh);
    check_result_free(&checked);
    return (int)verdict;
}

static int check(Session *session, const Invocation *invocation, Error *error) {
    const char *path = option_value(invocation, "baseline");
    Baseline baseline = {0};
    int status = !path || baseline_read(&baseline, path, error)
                     ? check_against(session, invocation, path ? &baseline : NULL, error)
                     : EXIT_ERROR;
    baseline_free(&baseline);
    return status;
}

static int run(const Invocation *invocation, Error *error) {
    return session_run_unloaded(invocation, error, check);
}

const Command command_check = {
    .name = "check",
    .place = 10,
    .synopsis = "[OPTIONS] INPUT...",
    .summary = "Find what went wrong, with the lines that show it",
    .examples = "leasetrace check /var/log/slurm\n"
                "leasetrace check --tz Europe/Amsterdam --only double-allocation logs/\n"
                "leasetrace check --json manager.log > known.json\n"
                "leasetrace check --baseline known.json manager.log",
    .options =
        (const Option[]){
            {"all", NULL, "show every finding in full"},
            {"baseline", "FILE", "fail only on findings that this earlier check --json lacks"},
            {"db", "FILE", "also create or extend this case file, and check all that is in it"},
            {0}},
    .reads_logs = true,
    .run = run,
};
