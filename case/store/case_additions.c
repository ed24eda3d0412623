/* Deriving a case again fills a new database, so what people added to the old is carried over. */
#include "case/store/case_writer.h"

static bool exists(Database *database, const char *name) {
    sqlite3_stmt *row = database_prepare(database, "SELECT 1 FROM sqlite_master WHERE name = ?1");
    sqlite3_bind_text(row, 1, name, -1, SQLITE_STATIC);
    bool found = database_step(database, row);
    sqlite3_finalize(row);
    return found;
}

static sqlite3_stmt *prepare_and_free(Database *database, char *sql) {
    sqlite3_stmt *statement = database_prepare(database, sql);
    sqlite3_free(sql);
    return statement;
}

/* Generated columns are not listed, and cannot be inserted into. */
static void list_columns(Database *database, const char *table, Text *columns, Text *values) {
    sqlite3_stmt *row =
        prepare_and_free(database, sqlite3_mprintf("PRAGMA table_info(\"%w\")", table));
    while (database_step(database, row)) {
        char *quoted = sqlite3_mprintf("\"%w\"", sqlite3_column_text(row, 1));
        text_add_item(columns, slice_of(quoted ? quoted : ""));
        text_add_item(values, SLICE("?"));
        sqlite3_free(quoted);
    }
    sqlite3_finalize(row);
}

static void copy_rows(Database *to, Database *from, const char *table) {
    Text columns = {0}, values = {0};
    list_columns(from, table, &columns, &values);
    sqlite3_stmt *row = prepare_and_free(
        from, sqlite3_mprintf("SELECT %s FROM \"%w\"", text_string(&columns), table));
    sqlite3_stmt *insert =
        prepare_and_free(to, sqlite3_mprintf("INSERT INTO \"%w\" (%s) VALUES (%s)", table,
                                             text_string(&columns), text_string(&values)));
    while (database_step(from, row)) {
        for (int i = 0; i < sqlite3_column_count(row); i++)
            sqlite3_bind_value(insert, i + 1, sqlite3_column_value(row, i));
        database_step(to, insert);
        sqlite3_reset(insert);
    }
    sqlite3_finalize(row);
    sqlite3_finalize(insert);
    vec_free(&columns);
    vec_free(&values);
}

void case_write_additions(Database *database, CaseFile *earlier) {
    sqlite3_stmt *row = database_prepare(
        &earlier->database,
        "SELECT name, sql, type = 'table' FROM sqlite_master WHERE sql LIKE 'CREATE %' AND "
        "name NOT GLOB 'lt_*' AND name NOT GLOB 'sqlite_*' ORDER BY type <> 'table', rowid");
    while (database_step(&earlier->database, row)) {
        const char *name = (const char *)sqlite3_column_text(row, 0);
        if (exists(database, name))
            continue;
        sqlite3_stmt *create =
            database_prepare(database, (const char *)sqlite3_column_text(row, 1));
        database_step(database, create);
        sqlite3_finalize(create);
        if (sqlite3_column_int(row, 2))
            copy_rows(database, &earlier->database, name);
    }
    sqlite3_finalize(row);
}
