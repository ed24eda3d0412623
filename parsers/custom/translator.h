/* Turns one line of a log into events, by a format file. */
#pragma once

#include "parsers/custom/format_file.h"

typedef enum Outcome {
    LINE_CAUGHT,
    LINE_IGNORED,
    LINE_UNMATCHED,
    LINE_BROKEN /* a rule's line whose time or values are bad, or a search that was given up */
} Outcome;

/* Set `file`, `reading` and the draft's names and arena; translator_free must follow. */
typedef struct Translator {
    FormatFile *file;
    Reading *reading; /* knows the zone and year; if NULL, the format's zone and the year 2000 */
    EventDraft draft;
    Text value, item;
    /* Of the latest line: */
    const Rule *rule;     /* or NULL */
    const Ignore *ignore; /* likewise */
    Event events[MAX_RULE_EVENTS];
    size_t event_count;
    Error cause; /* with LINE_BROKEN */
} Translator;

/* The first rule that matches takes the line; `ignore` is only for the lines that none does. */
Outcome translator_read(Translator *translator, Slice line);
/* Finds the stamp where the format file says that it is. `stamp` may be NULL. */
bool translator_find_stamp(const FormatFile *file, Slice line, Civil *civil, Slice *stamp);
void translator_free(Translator *translator);

/* A translator with names of its own, to try lines outside a load. It stays where it was begun. */
typedef struct Rehearsal {
    Translator translator;
    Names names;
    Arena arena;
} Rehearsal;

Translator *rehearsal_begin(Rehearsal *rehearsal, FormatFile *file);
void rehearsal_end(Rehearsal *rehearsal);
