#include "core/base/json_writer.h"

#include "core/base/task.h"

#include <math.h>

enum { FLUSH_AT = 1 << 16, RESULT_SCHEMA = 1, ITEMS_A_TURN = 2048 };

static bool is_plain(char c) {
    return (uint8_t)c >= 0x20 && (uint8_t)c < 0x7f && c != '"' && c != '\\';
}

/* How many leading bytes need no escape. Most text has none, so it is tested sixteen at a time. */
static size_t plain_length(Slice value) {
    typedef signed char Bytes __attribute__((vector_size(16)));
    size_t length = 0;
    while (value.length >= sizeof(Bytes) && length < value.length) {
        size_t at = MIN(length, value.length - sizeof(Bytes));
        Bytes bytes;
        memcpy(&bytes, value.data + at, sizeof bytes);
        Bytes special = (bytes < 0x20) | (bytes == 0x7f) | (bytes == '"') | (bytes == '\\');
        uint64_t halves[2];
        memcpy(halves, &special, sizeof halves);
        if (halves[0] | halves[1])
            break;
        length = at + sizeof(Bytes);
    }
    while (length < value.length && is_plain(value.data[length]))
        length++;
    return length;
}

static void add_escaped(Text *text, Slice value) {
    text_add_char(text, '"');
    while (value.length) {
        size_t plain = plain_length(value);
        text_add(text, slice_first(value, plain));
        value = slice_from(value, plain);
        if (value.length == 0)
            break;
        size_t width = utf8_length(value);
        uint8_t c = (uint8_t)value.data[0];
        if (width > 1)
            text_add(text, slice_first(value, width));
        else if (c == '"' || c == '\\')
            text_printf(text, "\\%c", c);
        else if (c == '\t' || c == '\n')
            text_add_string(text, c == '\t' ? "\\t" : "\\n");
        else /* a control character, or a byte that is read as Latin-1 */
            text_printf(text, "\\u%04x", c);
        value = slice_from(value, MAX(width, 1));
    }
    text_add_char(text, '"');
}

static inline void add_quoted(Text *text, Slice value) {
    if (plain_length(value) < value.length) {
        add_escaped(text, value);
        return;
    }
    vec_reserve(text, text->count + value.length + 2);
    char *at = text->items + text->count;
    at[0] = at[value.length + 1] = '"';
    if (value.length)
        memcpy(at + 1, value.data, value.length);
    text->count += value.length + 2;
}

static void flush(JsonWriter *json) {
    fwrite(json->text.items, 1, json->text.count, json->file);
    json->text.count = 0;
}

static void begin_value(JsonWriter *json, const char *key) {
    if (json->file && json->text.count >= FLUSH_AT)
        flush(json);
    if (json->needs_comma)
        text_add_char(&json->text, ',');
    if (json->depth > 0 && json->depth <= json->line_depth && (json->depth == 1 || !key)) {
        text_add_char(&json->text, '\n');
        for (int i = 0; i < json->depth; i++)
            text_add_char(&json->text, ' ');
    }
    if (key) {
        add_quoted(&json->text, slice_of(key));
        text_add_char(&json->text, ':');
    }
    json->needs_comma = true;
}

static void open_with(JsonWriter *json, const char *key, char bracket) {
    begin_value(json, key);
    text_add_char(&json->text, bracket);
    json->depth++;
    json->needs_comma = false;
}

static void close_with(JsonWriter *json, char bracket) {
    text_add_char(&json->text, bracket);
    json->needs_comma = --json->depth > 0;
}

void jw_object(JsonWriter *json, const char *key) {
    open_with(json, key, '{');
}

void jw_end_object(JsonWriter *json) {
    close_with(json, '}');
}

void jw_array(JsonWriter *json, const char *key) {
    open_with(json, key, '[');
}

void jw_end_array(JsonWriter *json) {
    close_with(json, ']');
}

void jw_slice(JsonWriter *json, const char *key, Slice value) {
    begin_value(json, key);
    add_quoted(&json->text, value);
}

void jw_int(JsonWriter *json, const char *key, int64_t value) {
    begin_value(json, key);
    text_add_int(&json->text, value);
}

void jw_bool(JsonWriter *json, const char *key, bool value) {
    begin_value(json, key);
    text_add_string(&json->text, value ? "true" : "false");
}

void jw_null(JsonWriter *json, const char *key) {
    begin_value(json, key);
    text_add_string(&json->text, "null");
}

void jw_string(JsonWriter *json, const char *key, const char *value) {
    if (value)
        jw_slice(json, key, slice_of(value));
    else
        jw_null(json, key);
}

void jw_name(JsonWriter *json, const char *key, const Names *names, Name value) {
    if (value)
        jw_slice(json, key, names_slice(names, value));
    else
        jw_null(json, key);
}

void jw_double(JsonWriter *json, const char *key, double value) {
    if (!isfinite(value)) {
        jw_null(json, key);
        return;
    }
    begin_value(json, key);
    text_add_double(&json->text, value);
}

void jw_time(JsonWriter *json, const char *key, Time value) {
    if (value == NO_TIME || value == FOREVER)
        jw_null(json, key);
    else
        jw_string(json, key, time_iso(value).text);
}

typedef struct Turn {
    JsonWriter *json;
    JsonItemWriter *write;
    const void *context;
    size_t first, end;
} Turn;

static void take_turn(void *context) {
    /* On copies, or the two threads would fight over the cache line of the caller's stack. */
    Turn turn = *(const Turn *)context;
    JsonWriter json = *turn.json;
    for (size_t i = turn.first; i < turn.end; i++)
        turn.write(&json, turn.context, i);
    *turn.json = json;
}

void jw_items(JsonWriter *json, size_t count, JsonItemWriter *write, const void *context) {
    JsonWriter aside = {.line_depth = json->line_depth, .depth = json->depth, .needs_comma = true};
    size_t done = 0;
    /* This thread also does the writing, so it takes the smaller share. */
    for (; json->file && count - done >= (size_t)2 * ITEMS_A_TURN;
         done += (size_t)2 * ITEMS_A_TURN) {
        size_t middle = done + ITEMS_A_TURN * 7 / 8;
        Turn second = {&aside, write, context, middle, done + (size_t)2 * ITEMS_A_TURN};
        Task task;
        task_start(&task, take_turn, &second);
        take_turn(&(Turn){json, write, context, done, middle});
        flush(json);
        task_wait(&task);
        fwrite(aside.text.items, 1, aside.text.count, json->file);
        aside.text.count = 0;
    }
    take_turn(&(Turn){json, write, context, done, count});
    vec_free(&aside.text);
}

JsonWriter jw_result(FILE *file) {
    JsonWriter json = {.file = file, .line_depth = 2};
    jw_object(&json, NULL);
    jw_int(&json, "schema", RESULT_SCHEMA);
    return json;
}

void jw_end_result(JsonWriter *json) {
    text_add_string(&json->text, json->line_depth ? "\n}\n" : "}\n");
    flush(json);
    vec_free(&json->text);
}
