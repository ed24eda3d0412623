#include "cli/judged_session.h"
#include "cli/session_keep.h"
#include "reports/check_report.h"

static bool keep_and_judge(Session *session, const Invocation *invocation, const char *path,
                           Assessment *assessment, Error *error) {
    Kept kept;
    bool ok = session_keep(session, invocation, path, &kept, error);
    if (ok && session->judge.checks == ALL_CHECKS && !session->judge.required) {
        *assessment = kept.assessment;
        return true;
    }
    assessment_free(&kept.assessment);
    if (ok)
        judge_history(&session->history, &session->judge, assessment);
    return ok;
}

static int check(Session *session, const Invocation *invocation, Error *error) {
    Assessment assessment;
    const char *path = option_value(invocation, "db");
    if (path ? !keep_and_judge(session, invocation, path, &assessment, error)
             : !session_load_judged(session, invocation, &assessment, NULL, error))
        return EXIT_ERROR;
    Quotes quotes = {0};
    CheckReport report = {&session->history, &assessment, &quotes, session->retyped.items,
                          option_value(invocation, "all")};
    if (invocation->json) {
        quotes_want_findings(&quotes, &assessment);
        session_quote(session, &quotes);
        JsonWriter json = jw_result(stdout);
        check_json(&report, &json);
        jw_end_result(&json);
    } else {
        check_text_want(&report, &quotes);
        session_quote(session, &quotes);
        Terminal terminal = terminal_on(stdout);
        check_text(&report, &terminal);
    }
    Verdict verdict = assessment.verdict;
    quotes_free(&quotes);
    assessment_free(&assessment);
    return (int)verdict;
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
                "leasetrace check --json manager.log",
    .options =
        (const Option[]){
            {"all", NULL, "show every finding in full"},
            {"db", "FILE", "also create or extend this case file, and check all that is in it"},
            {0}},
    .reads_logs = true,
    .run = run,
};
