/* Turns one line of a log into events, by a format file. It keeps nothing from line to line, so
 * only the first line of a record that spans several can give events. */
#pragma once

#include "parsers/custom/format_file.h"

typedef enum LineOutcome {
    LINE_CAUGHT,
    LINE_IGNORED,
    LINE_CONTINUED, /* it has no stamp, so by the format it belongs to the line above */
    LINE_UNMATCHED,
    LINE_UNREADABLE /* a rule's line whose time or values are bad, or a search that was given up */
} LineOutcome;

typedef struct Translator {
    FormatFile *file;
    Reading *reading; /* knows the zone and year; if NULL, the format's zone and the year 2000 */
    EventDraft draft;
    Text value, item, field, last_field;
    JsonLine json;
    Names own_names; /* These two serve the draft if there is no `reading`. */
    Arena own_arena;
    /* The rest describes the latest line. */
    const Rule *rule;            /* or NULL */
    const IgnorePattern *ignore; /* likewise */
    Event events[MAX_RULE_EVENTS];
    size_t event_count;
    Civil stamp; /* with LINE_CAUGHT */
    Error cause; /* with LINE_UNREADABLE */
} Translator;

/* `reading` is NULL for lines that are only tried, outside any load. */
Translator *translator_create(FormatFile *file, Reading *reading);
void translator_destroy(Translator *translator);

/* The first rule that matches takes the line; `ignore` is only for the lines that none does. */
LineOutcome translator_read(Translator *translator, Slice line);
/* Finds the stamp of the line that was last read, where the format file says that it is. One at the
 * line's start is taken off. */
bool translator_take_stamp(Translator *translator, Slice *line, Civil *civil);
