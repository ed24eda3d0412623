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

static bool begins_like(const char *text, const char *shape) {
    for (; *shape; text++, shape++)
        if (*shape == '9' ? !is_digit(*text) : *text != *shape)
            return false;
    return true;
}

/* The views' times are text, so one that is spelled otherwise compares wrongly, with no error. */
static void warn_of_printed_times(const char *query) {
    for (const char *at = query; (at = strchr(at, '\'')); at++)
        if (begins_like(at + 1, "9999-99-99 99:99")) {
            print_warning("the views spell times as '%.10sT%.5s:%.2s.000Z', so one with a blank "
                          "matches none and sorts before its whole day\n  write it that way, or "
                          "compare it with datetime(start)",
                          at + 1, at + 12, begins_like(at + 17, ":99") ? at + 18 : "00");
            return;
        }
}

static int run(Case *the_case, const Invocation *invocation, Error *error) {
    const char *text = invocation->arguments[0];
    if (!strcasestr(text, "datetime("))
        warn_of_printed_times(text);
    /* Waits take a pass of their own. A view that someone added to a case file may need them. */
    if (!strcasestr(text, "wait") && !the_case->files.count)
        the_case->options.write_waits = NULL;
    Database *database = case_tabulate(the_case, error);
    sqlite3_stmt *query = database ? query_prepare(database, text, error) : NULL;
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
    .summary = "Query the views jobs, holds, waits, events, findings and more",
    .examples = "leasetrace sql 'SELECT user, count(*) FROM jobs GROUP BY user' case.db\n"
                "leasetrace sql \"SELECT * FROM holds WHERE ended_by = 'preempt'\" --csv logs/\n"
                "leasetrace sql \"SELECT name FROM sqlite_master WHERE type = 'view'\" case.db",
    .options = (const Option[]){{"csv", NULL, "print the rows as CSV"}, {0}},
    .reads_logs = true,
    .query_first = true,
    .validate = validate,
    .run_on_case = run,
};
