/* What a parser is: one scheduler's formats, and its rules for matching and trusting their facts.
 *
 *     create, Format.read    for each series of files, in parallel
 *     join                   each series' facts in turn, into one set
 *     reconcile              those facts into runs and other events, through reconciler.h
 *
 * A new parser needs a row in parsers/parsers.c. */
#pragma once

#include "parsers/input/format.h"
#include "parsers/reconcile/import.h"
#include "parsers/reconcile/reconciler.h"

/* Each hook may be NULL for a parser that has no facts but those of series_log. */
typedef struct Parser {
    const Format *const *formats; /* The list ends with NULL. */
    /* Makes an empty set of facts. `series` is NULL for the set that the others are joined into. */
    void *(*create)(Names *names, Series *series);
    /* Adds one series' facts to `all`, passing each name and time through `import`. It must leave
     * `facts` as they are, unless `import->may_take`. */
    void (*join)(void *all, void *facts, const Import *import);
    /* Gives clocks_hint the moments that one file has in local time and another in UTC. It gets a
     * trial join, by the zones known so far, and only if a series set `dates_runs_in_utc`. */
    void (*compare_clocks)(void *all, Reconciler *reconciler);
    void (*reconcile)(void *all, Reconciler *reconciler);
    void (*destroy)(void *facts);
    bool reconciles_last;  /* It reads the events of the others. */
    const char *scheduler; /* Reports call it this. It is NULL if the logs may be of any. */
} Parser;

enum { MAX_PARSERS = 32 };
extern const Parser *const PARSERS[]; /* The list ends with NULL. */
