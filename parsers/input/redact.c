#include "parsers/input/redact.h"

bool head_may_hold_secrets(Slice head) {
    return slice_contains(head, "apiVersion") || slice_contains(head, "\"auditID\"");
}

static bool is_secret_key(Slice key) {
    return slice_is(key, "env") || slice_is(key, "data") || slice_is(key, "stringData") ||
           slice_is(key, "binaryData") || slice_is(key, "token") ||
           slice_ends(key, "/last-applied-configuration");
}

/* Annotations and error messages can hold whole objects, or differences between two. */
static bool quotes_a_secret(Slice string) {
    return slice_contains(string, "\\") &&
           (slice_contains(string, "env\\\"") || slice_contains(string, "/env") ||
            slice_contains(string, "Env") || slice_contains(string, "ata\\\""));
}

/* It takes a string with its quotes, or else the rest of the line. */
static Slice take_string(Slice *line) {
    size_t at = 1;
    while (at < line->length && line->data[at] != '"')
        at += line->data[at] == '\\' ? 2 : 1;
    Slice string = slice_first(*line, at + 1);
    *line = slice_from(*line, at + 1);
    return string;
}

static void skip_brackets(Redactor *redactor, Slice *line) {
    while (line->length && redactor->open_brackets) {
        char c = line->data[0];
        if (c == '"') {
            take_string(line);
            continue;
        }
        redactor->open_brackets += (size_t)((c == '{' || c == '[') - (c == '}' || c == ']'));
        *line = slice_from(*line, 1);
    }
}

/* The line is just after the key. A request that is an array is a JSON patch, whose values could be
 * of any field. */
static void redact_value(Redactor *redactor, Text *out, Slice key, Slice *line) {
    bool is_request = slice_is(key, "requestObject");
    Slice value = *line;
    if ((!is_request && !is_secret_key(key)) || !slice_take(&value, ":"))
        return;
    while (slice_take(&value, " "))
        continue;
    bool is_nested = slice_starts(value, "[") || (!is_request && slice_starts(value, "{"));
    if (!is_nested && (is_request || !slice_starts(value, "\"")))
        return;
    text_add(out, slice_first(*line, line->length - value.length));
    text_add_string(out, "null");
    *line = slice_from(value, is_nested);
    redactor->open_brackets = is_nested;
    if (!is_nested)
        take_string(line);
}

static void add_json_line(Redactor *redactor, Text *out, Slice line) {
    for (skip_brackets(redactor, &line); line.length; skip_brackets(redactor, &line)) {
        const char *quote = memchr(line.data, '"', line.length);
        Slice before = slice_first(line, quote ? (size_t)(quote - line.data) : line.length);
        text_add(out, before);
        line = slice_from(line, before.length);
        if (!quote)
            return;
        Slice string = take_string(&line);
        text_add(out, quotes_a_secret(string) ? SLICE("\"\"") : string);
        redact_value(redactor, out, slice_first(slice_from(string, 1), string.length - 2), &line);
    }
}

static size_t count_leading(Slice line, const char *characters) {
    size_t count = 0;
    while (count < line.length && line.data[count] && strchr(characters, line.data[count]))
        count++;
    return count;
}

/* kubectl writes a sequence at the same depth as its key. */
static bool is_in_yaml_value(const Redactor *redactor, Slice line) {
    size_t indent = count_leading(line, " ");
    return indent == line.length || indent > redactor->key_indent ||
           (indent == redactor->key_indent && slice_starts(slice_from(line, indent), "- "));
}

static bool add_yaml_key(Redactor *redactor, Text *out, Slice line) {
    size_t indent = count_leading(line, " -");
    Slice rest = slice_from(line, indent), key;
    if (!slice_take_word(&rest, &key) || !slice_ends(key, ":") ||
        !is_secret_key(slice_first(key, key.length - 1)))
        return false;
    text_add(out, slice_first(line, line.length - rest.length));
    text_add_string(out, " null");
    redactor->in_yaml_value = true;
    redactor->key_indent = indent;
    return true;
}

static void add_line(Redactor *redactor, Text *out, Slice line) {
    size_t indent = count_leading(line, " \t");
    redactor->in_yaml_value = redactor->in_yaml_value && is_in_yaml_value(redactor, line);
    /* A record that is cut short must not take the next ones with it. */
    bool is_next_record =
        slice_starts(line, "{\"") || (line.length && indent < redactor->key_indent);
    if (is_next_record)
        redactor->open_brackets = 0;
    bool was_in_json_value = redactor->open_brackets;
    if (redactor->in_yaml_value ||
        (!was_in_json_value && !slice_starts(line, "{") && add_yaml_key(redactor, out, line)))
        return;
    add_json_line(redactor, out, line);
    if (!was_in_json_value)
        redactor->key_indent = indent;
}

void redactor_add(Redactor *redactor, Text *out, Slice lines) {
    bool ends_in_newline = slice_ends(lines, "\n");
    for (Slice line; slice_take_field(&lines, '\n', &line);) {
        size_t before = out->count;
        add_line(redactor, out, line);
        if (lines.length || ends_in_newline)
            text_add_char(out, '\n');
        else if (out->count == before) /* A last line must not vanish. */
            text_add_char(out, ' ');
    }
}
