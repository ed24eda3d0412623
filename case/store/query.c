#include "case/store/query.h"

#include "core/base/text.h"

#include <strings.h>

static bool only_describes(const char *pragma) {
    static const char *const names[] = {"table_info",  "table_xinfo",    "table_list",
                                        "index_list",  "index_info",     "function_list",
                                        "quick_check", "integrity_check"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(pragma, names[i]) == 0)
            return true;
    return false;
}

/* These count as read-only for SQLite, although they can make files or switch guards off. */
static int authorize(void *context, int action, const char *first, const char *second,
                     const char *schema, const char *view) {
    bool allowed = true;
    if (action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_TRANSACTION ||
        action == SQLITE_SAVEPOINT)
        allowed = false;
    else if (action == SQLITE_PRAGMA)
        allowed = only_describes(first);
    else if (action == SQLITE_FUNCTION)
        allowed =
            strcasecmp(second, "load_extension") != 0 && strcasecmp(second, "fts3_tokenizer") != 0;
    return allowed ? SQLITE_OK : SQLITE_DENY;
}

static bool refuse_writing(Error *error) {
    return FAIL(error, "sql only reads: it cannot change the case file or open another");
}

/* Lists the columns of the views that the query names, or failing that, the views. */
static void add_hint(Database *database, const char *sql, Text *hint) {
    sqlite3_stmt *row = database_prepare(
        database, "SELECT view.name, (SELECT group_concat(name, ', ') FROM "
                  "pragma_table_info(view.name)) FROM sqlite_master AS view WHERE type = 'view'");
    Text views = {0};
    while (database_step(database, row)) {
        const char *name = (const char *)sqlite3_column_text(row, 0);
        text_printf(&views, "%s%s", views.count ? ", " : "", name);
        if (strcasestr(sql, name) && sqlite3_column_text(row, 1))
            text_printf(hint, "\n  %s has %s", name, sqlite3_column_text(row, 1));
    }
    if (!hint->count)
        text_printf(hint, "\n  the views are %s", text_string(&views));
    vec_free(&views);
    sqlite3_finalize(row);
}

static bool refuse(Database *database, const char *sql, Error *error) {
    int code = sqlite3_errcode(database->handle);
    Text message = {0}, hint = {0};
    text_add_string(&message, sqlite3_errmsg(database->handle));
    Slice cause = text_slice(&message);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        database_damaged(database, text_string(&message));
    else if (slice_starts(cause, "no such table") || slice_starts(cause, "no such column"))
        add_hint(database, sql, &hint);
    else if (slice_contains(cause, "syntax error") && strcasestr(sql, "check"))
        text_add_string(&hint,
                        "\n  check is a word of SQL's own, so write that column as \"check\"");
    if (code == SQLITE_AUTH || code == SQLITE_READONLY || slice_starts(cause, "cannot modify"))
        refuse_writing(error);
    else if (database_good(database, error))
        error_set(error, "in the query: %s%s", text_string(&message), text_string(&hint));
    vec_free(&message);
    vec_free(&hint);
    return false;
}

static bool is_empty(Database *database, const char *sql) {
    sqlite3_stmt *next = NULL;
    bool empty = sqlite3_prepare_v2(database->handle, sql, -1, &next, NULL) == SQLITE_OK && !next;
    sqlite3_finalize(next);
    return empty;
}

sqlite3_stmt *query_prepare(Database *database, const char *sql, Error *error) {
    database_run(database, "PRAGMA query_only = ON");
    if (!database_good(database, error))
        return NULL;
    sqlite3_limit(database->handle, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_set_authorizer(database->handle, authorize, NULL);
    sqlite3_stmt *query = NULL;
    const char *rest;
    if (sqlite3_prepare_v2(database->handle, sql, -1, &query, &rest) != SQLITE_OK)
        refuse(database, sql, error);
    else if (!query)
        error_set(error, "the query is empty");
    else if (!sqlite3_stmt_readonly(query))
        refuse_writing(error);
    else if (!is_empty(database, rest))
        error_set(error, "sql runs one query at a time");
    else
        return query;
    sqlite3_finalize(query);
    return NULL;
}

bool query_finish(Database *database, sqlite3_stmt *query, Error *error) {
    return sqlite3_finalize(query) == SQLITE_OK || refuse(database, "", error);
}
