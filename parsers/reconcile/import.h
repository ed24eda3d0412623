/* Brings one series' facts into the history: its names become the history's, and its written times
 * become UTC. A fact that is copied without this would name the wrong thing. */
#pragma once

#include "parsers/input/clocks.h"

typedef struct Import {
    const Name *names; /* This is indexed by the series' Name; NULL if it used the history's. */
    const Clocks *clocks;
    bool may_take; /* The facts are not needed again, so their arrays may be moved. */
} Import;

/* Adds each of `from` to `into`, in order. The caller frees the table, which Import.names takes. */
Name *import_names(Names *into, const Names *from);

static inline void import_name(const Import *import, Name *name) {
    if (import->names)
        *name = import->names[*name];
}
/* `ref` is the line that wrote the time. Only a Stamp can show that it has two readings. */
static inline void import_stamp(const Import *import, Stamp *stamp, Ref ref) {
    if (written_marks(stamp->time))
        *stamp = clocks_resolve(import->clocks, *stamp, ref);
}
static inline void import_time(const Import *import, Time *time, Ref ref) {
    if (written_marks(*time))
        *time = clocks_resolve(import->clocks, (Stamp){*time}, ref).time;
}
void import_request(const Import *import, Request *request);
/* Is for an event of series_log. Its request and detail are changed where they are. */
void import_event(const Import *import, Event *event);

/* Appends the array `from` to `into`. Then `item` points to each new item in turn, for the body to
 * import its names and times. */
#define IMPORT_EACH(item, import, into, from)                                                      \
    for (__typeof__(*(into)->items) *item = import_items(import, into, from, sizeof *item);        \
         item && item < (into)->items + (into)->count; item++)
/* Takes two VECs, and returns the first new item or NULL. */
void *import_items(const Import *import, void *into, void *from, size_t item_size);
