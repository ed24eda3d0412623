#include "cli/session_keep.h"
#include "reports/query_report.h"

#include <unistd.h>

static bool ask(Database *database, const Invocation *invocation, Error *error) {
    sqlite3_stmt *query = query_prepare(database, invocation->arguments[0], error);
    if (!query)
        return false;
    if (invocation->json) {
        JsonWriter json = jw_result(stdout);
        query_json(query, &json);
        jw_end_result(&json);
    } else if (option_value(invocation, "csv")) {
        query_csv(query, stdout);
    } else {
        Terminal terminal = terminal_on(stdout);
        query_text(query, &terminal);
    }
    return query_finish(database, query, error);
}

static bool ask_session(Session *session, const Invocation *invocation, Error *error) {
    if (session->stored)
        return ask(&session->stored->database, invocation, error);
    Database database;
    bool ok = session_tabulate(session, &database, error) && ask(&database, invocation, error);
    database_close(&database);
    return ok;
}

static bool check_usage(const Invocation *invocation, Error *error) {
    if (invocation->argument_count == 0 || access(invocation->arguments[0], F_OK) == 0)
        return FAIL(error, "sql takes the query first, then the inputs\n  as in: leasetrace sql "
                           "'SELECT * FROM findings' case.db");
    return !invocation->json || !option_value(invocation, "csv") ||
           FAIL(error, "give --json or --csv, not both");
}

static int run(const Invocation *invocation, Error *error) {
    if (!check_usage(invocation, error))
        return EXIT_ERROR;
    Session session;
    bool ok = session_configure(&session, invocation, error) &&
              session_add_inputs(&session, invocation->arguments + 1,
                                 invocation->argument_count - 1, error) &&
              session_read(&session, error) && ask_session(&session, invocation, error);
    session_close(&session);
    return ok ? 0 : EXIT_ERROR;
}

const Command command_sql = {
    .name = "sql",
    .place = 130,
    .synopsis = "QUERY [--csv] INPUT...",
    .summary = "Query the views jobs, holds, leases, events, findings and more",
    .examples = "leasetrace sql 'SELECT user, count(*) FROM jobs GROUP BY user' case.db\n"
                "leasetrace sql \"SELECT * FROM holds WHERE ended_by = 'preempt'\" --csv logs/\n"
                "leasetrace sql \"SELECT name FROM sqlite_master WHERE type = 'view'\" case.db",
    .options = (const Option[]){{"csv", NULL, "print the rows as CSV"}, {0}},
    .reads_logs = true,
    .run = run,
};
