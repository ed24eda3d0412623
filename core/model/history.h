/* A history is events in the order in which they happened, and the files they came from. */
#pragma once

#include "core/model/event.h"

typedef VEC(Event) Events;

typedef struct Source {
    const char *path;
    const char *format;  /* NULL: not recognised */
    const char *zone;    /* assumed for its stamps; NULL if none needed one */
    int year;            /* likewise; 0 if none needed one */
    const char *problem; /* why it was skipped or cut short, and what to do; or NULL */
    bool cut;            /* it stops before its true end, as a cut gzip does */
    uint64_t lines, malformed;
    const char *format_text; /* the YAML of the user's format file that read it, or NULL */
} Source;

/* A phrase is a scheduler's own wording for one part of what `waits` says: a setting's name, what
 * to collect, or a remedy. analysis/waits/reasons.h lists the keys. */
typedef struct Phrase {
    const char *key, *text;
} Phrase;

typedef VEC(Phrase) Phrases;

/* All zero but `names` is empty. Strings, requests and details belong to the arena. */
typedef struct History {
    Names *names; /* borrowed, so that a replay can share them */
    Arena arena;
    Events events;
    VEC(Source) sources; /* by Ref.source - 1 */
    VEC(const char *) warnings;
    Phrases phrases;
} History;

PRINTF_LIKE(2) void history_warn(History *history, const char *format, ...);
PRINTF_LIKE(2) const char *history_printf(History *history, const char *format, ...);
/* Both strings must last as long as the history. The first text for a key stands. */
void history_add_phrase(History *history, const char *key, const char *text);
/* It returns NULL if no parser gave one. */
const char *history_phrase(const History *history, const char *key);
void history_play(const History *history, EventSink sink);
void history_free(History *history);

/* It orders by time, and keeps the order within an instant. UNDATED events take the first time. */
void events_sort(Events *events);
/* It only dates the UNDATED events, in an array that is already in order. */
void events_date_undated(Events *events);
/* It orders by time, and within an instant by kind: what ends comes before what begins, except that
 * a run never ends before its own start. That needs `run` on both events. */
void events_sort_by_kind(Events *events);
