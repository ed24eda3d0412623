#include "cli/progress.h"
#include "cli/session.h"
#include "reports/diagnose_report.h"

static int diagnose_session(Session *session, const Invocation *invocation, Error *error) {
    progress_begin("diagnosing");
    CheckResult checked;
    check_history(&session->history, &session->checker, &checked);
    Diagnosis diagnosis;
    diagnose(&diagnosis, &session->history, &checked, &session->checker.policy);
    Quotes quotes = {0};
    diagnose_want(&diagnosis, &quotes);
    session_quote(session, &quotes);
    progress_end();
    CheckReport report = {&session->history, &checked, &quotes, session->retyped.items,
                          option_value(invocation, "all")};
    if (invocation->json) {
        JsonWriter json = jw_result(stdout);
        diagnose_json(&report, &diagnosis, &json);
        jw_end_result(&json);
    } else {
        Terminal terminal = terminal_on(stdout);
        diagnose_text(&report, &diagnosis, &terminal);
    }
    quotes_free(&quotes);
    diagnosis_free(&diagnosis);
    check_result_free(&checked);
    return 0;
}

static int run(const Invocation *invocation, Error *error) {
    return session_run(invocation, error, diagnose_session);
}

const Command command_diagnose = {
    .name = "diagnose",
    .place = 70,
    .synopsis = "[OPTIONS] INPUT...",
    .summary = "Name the allocator defects that explain the findings",
    .examples = "leasetrace diagnose manager.log\n"
                "leasetrace diagnose --policy site.yaml --json logs/",
    .options = (const Option[]){{"all", NULL, "list the id of every finding"}, {0}},
    .reads_logs = true,
    .run = run,
};
