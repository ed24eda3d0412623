/* The JSON object in a line of a log: the whole line, or a part of it after a prefix of text. */
#pragma once

#include "core/base/text.h"
#include "parsers/input/dom.h"

/* All zero is ready. The line is parsed only when something is asked of it. */
typedef struct JsonLine {
    DomParser *parser;
    Slice line;
    bool is_parsed;
    Dom object;
} JsonLine;

/* The line must last until the next call. */
void json_line_set(JsonLine *json, Slice line);
/* It returns an absent value if the line has no whole object. */
Dom json_line_object(JsonLine *json);
/* It replaces `value` with the field as text, which is empty if that is absent or null. The dots of
 * a path lead into objects, and an array gives a comma-separated list. */
void json_line_field(JsonLine *json, Slice path, Text *value);
void json_line_free(JsonLine *json);
