/* This file finds the object by its braces, and leaves the parsing to dom.h. */
#include "parsers/custom/json_line.h"

/* A prefix may have braces of its own, but a line of nothing else must not cost its square. */
enum { MOST_OBJECTS_TRIED = 4 };

void json_line_set(JsonLine *json, Slice line) {
    json->line = line;
    json->is_parsed = false;
}

/* The text begins with a brace. It returns 0 if that is never closed. */
static size_t braced_length(Slice text) {
    size_t depth = 0;
    bool in_string = false;
    for (size_t i = 0; i < text.length; i++) {
        char c = text.data[i];
        if (in_string && c == '\\')
            i++;
        else if (c == '"')
            in_string = !in_string;
        else if (!in_string && c == '{')
            depth++;
        else if (!in_string && c == '}' && --depth == 0)
            return i + 1;
    }
    return 0;
}

/* An object inside one that is cut short is not the line's, so the search stops there. */
static Dom find_object(JsonLine *json) {
    Slice rest = json->line, prefix;
    for (int tried = 0; tried < MOST_OBJECTS_TRIED && slice_cut(rest, "{", &prefix, NULL);
         tried++) {
        rest = slice_from(rest, prefix.length);
        size_t length = braced_length(rest);
        if (!length)
            break;
        if (!json->parser)
            json->parser = dom_parser_create();
        Dom object;
        if (!dom_parse(json->parser, slice_first(rest, length), &object) && dom_has_items(object))
            return object;
        rest = slice_from(rest, length);
    }
    return (Dom){0};
}

Dom json_line_object(JsonLine *json) {
    if (!json->is_parsed)
        json->object = find_object(json);
    json->is_parsed = true;
    return json->object;
}

static void add_values(JsonLine *json, Dom value, Slice path, Text *list) {
    DomCursor cursor = dom_cursor(value);
    bool is_array = !cursor.in_object && dom_has_items(value);
    Slice key, rest;
    double number;
    if (is_array) {
        while (dom_next(&cursor))
            add_values(json, cursor.value, path, list);
    } else if (path.length && dom_exists(dom_member(value, path))) {
        add_values(json, dom_member(value, path), SLICE(""), list);
    } else if (path.length) {
        if (slice_cut(path, ".", &key, &rest) && rest.length)
            add_values(json, dom_member(value, key), rest, list);
    } else if (dom_text(value).length) {
        text_add_item(list, dom_text(value));
    } else {
        Slice written = dom_write(json->parser, value);
        if (dom_number(value, &number) || slice_is(written, "true") || slice_is(written, "false"))
            text_add_item(list, written);
    }
}

void json_line_field(JsonLine *json, Slice path, Text *value) {
    value->count = 0;
    if (dom_exists(json_line_object(json)))
        add_values(json, json->object, path, value);
}

void json_line_free(JsonLine *json) {
    dom_parser_destroy(json->parser);
}
