/* `sql` runs one query on the views of a case file. */
#include "cli/command.h"
#include "reports/query.h"

#include <unistd.h>

static bool validate(const Invocation *invocation, Error *error) {
    if (invocation->argument_count == 0 || access(invocation->arguments[0], F_OK) == 0)
        return FAIL(error, "sql takes the query first, then the inputs\n  as in: leasetrace sql "
                           "'SELECT * FROM findings' case.db");
    return !invocation->json || !option_value(invocation, "csv") ||
           FAIL(error, "give --json or --csv, not both");
}

static int run(Case *the_case, const Invocation *invocation, Error *error) {
    Database *database = case_tabulate(the_case, error);
    sqlite3_stmt *query =
        database ? query_prepare(database, invocation->arguments[0], error) : NULL;
    if (!query)
        return EXIT_ERROR;
    if (option_value(invocation, "csv"))
        query_csv(query, stdout);
    else
        PRINT_RESULT(invocation, stdout, query_json, query_text, query);
    return query_finish(database, query, error) ? 0 : EXIT_ERROR;
}

const Command command_sql = {
    .name = "sql",
    .synopsis = "QUERY [--csv] INPUT...",
    .summary = "Query the views jobs, holds, leases, events, findings and more",
    .examples = "leasetrace sql 'SELECT user, count(*) FROM jobs GROUP BY user' case.db\n"
                "leasetrace sql \"SELECT * FROM holds WHERE ended_by = 'preempt'\" --csv logs/\n"
                "leasetrace sql \"SELECT name FROM sqlite_master WHERE type = 'view'\" case.db",
    .options = (const Option[]){{"csv", NULL, "print the rows as CSV"}, {0}},
    .reads_logs = true,
    .query_first = true,
    .validate = validate,
    .run_on_case = run,
};
