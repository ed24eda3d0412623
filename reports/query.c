#include "reports/query.h"

#include "reports/escape.h"

#include <unistd.h>

/* Replaces the text with the value: nothing for NULL, and hexadecimal for a blob. */
static Slice spell(sqlite3_stmt *query, int column, Text *text) {
    int type = sqlite3_column_type(query, column);
    text->count = 0;
    if (type == SQLITE_FLOAT) {
        text_add_double(text, sqlite3_column_double(query, column));
        return text_slice(text);
    }
    Slice bytes = column_slice(query, column);
    if (type != SQLITE_BLOB)
        text_add(text, bytes);
    for (size_t i = 0; type == SQLITE_BLOB && i < bytes.length; i++)
        text_printf(text, "%02x", (uint8_t)bytes.data[i]);
    return text_slice(text);
}

void query_text(sqlite3_stmt *query, const Terminal *terminal) {
    int columns = sqlite3_column_count(query);
    Table table = {(size_t)columns};
    for (int i = 0; i < columns; i++)
        table_cell(&table, "%s", sqlite3_column_name(query, i));
    Text value = {0};
    while (sqlite3_step(query) == SQLITE_ROW)
        for (int i = 0; i < columns; i++) {
            bool null = sqlite3_column_type(query, i) == SQLITE_NULL;
            spell(query, i, &value);
            table_cell(&table, "%s", null ? "-" : text_string(&value));
        }
    vec_free(&value);
    table_print(&table, terminal, 0);
}

static void add_csv_field(Text *line, int column, Slice value, bool is_number) {
    text_add_string(line, column ? "," : "");
    if (is_number)
        text_add(line, value);
    else
        text_add_csv(line, value);
}

/* A file gets the bytes as they are; a terminal must not be driven by them. */
static void end_csv_line(Text *line, FILE *file, bool is_terminal) {
    if (is_terminal) {
        terminal_print(&(Terminal){file}, PLAIN, "%s\n", text_string(line));
    } else {
        text_add_char(line, '\n');
        fwrite(line->items, 1, line->count, file);
    }
    line->count = 0;
}

void query_csv(sqlite3_stmt *query, FILE *file) {
    int columns = sqlite3_column_count(query);
    bool is_terminal = isatty(fileno(file));
    Text line = {0}, value = {0};
    for (int i = 0; i < columns; i++)
        add_csv_field(&line, i, slice_of(sqlite3_column_name(query, i)), false);
    end_csv_line(&line, file, is_terminal);
    while (sqlite3_step(query) == SQLITE_ROW) {
        for (int i = 0; i < columns; i++) {
            int type = sqlite3_column_type(query, i);
            add_csv_field(&line, i, spell(query, i, &value),
                          type == SQLITE_INTEGER || type == SQLITE_FLOAT);
        }
        end_csv_line(&line, file, is_terminal);
    }
    vec_free(&line);
    vec_free(&value);
}

/* Column n gets Name n + 1. A join may repeat a name, and a reader of JSON would keep only one. */
static void name_columns(sqlite3_stmt *query, Names *keys) {
    Text key = {0};
    for (int i = 0; i < sqlite3_column_count(query); i++) {
        const char *name = sqlite3_column_name(query, i);
        key.count = 0;
        text_add_string(&key, name);
        for (int copy = 1; !key.count || names_find(keys, text_slice(&key)); copy++) {
            key.count = 0;
            text_printf(&key, "%s:%d", name, copy);
        }
        names_add(keys, text_slice(&key));
    }
    vec_free(&key);
}

static void write_value(sqlite3_stmt *query, int column, const char *key, Text *spelled,
                        JsonWriter *json) {
    int type = sqlite3_column_type(query, column);
    if (type == SQLITE_NULL)
        jw_null(json, key);
    else if (type == SQLITE_INTEGER)
        jw_int(json, key, sqlite3_column_int64(query, column));
    else if (type == SQLITE_FLOAT)
        jw_double(json, key, sqlite3_column_double(query, column));
    else
        jw_slice(json, key, spell(query, column, spelled));
}

void query_json(sqlite3_stmt *query, JsonWriter *json) {
    int columns = sqlite3_column_count(query);
    Names keys = {0};
    name_columns(query, &keys);
    jw_array(json, "columns");
    for (int i = 0; i < columns; i++)
        jw_name(json, NULL, &keys, (Name)i + 1);
    jw_end_array(json);
    Text spelled = {0};
    jw_array(json, "rows");
    while (sqlite3_step(query) == SQLITE_ROW) {
        jw_object(json, NULL);
        for (int i = 0; i < columns; i++)
            write_value(query, i, names_text(&keys, (Name)i + 1), &spelled, json);
        jw_end_object(json);
    }
    jw_end_array(json);
    vec_free(&spelled);
    names_free(&keys);
}
