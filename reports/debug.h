/* What `debug` prints of its own. Each JSON function writes keys into the object that is open. */
#pragma once

#include "analysis/debug/stops.h"
#include "reports/check/report.h"

/* Where the debugger has come to rest. */
typedef struct StopReport {
    const CheckReport *check; /* its quotes have the event's line */
    const Cursor *cursor;
    VEC(const Finding *) findings; /* that begin here; the quotes have their evidence */
    VEC(size_t) breakpoints;       /* the numbers of those that stopped it */
} StopReport;

void stop_text(const StopReport *report, const Terminal *terminal);
void stop_json(const StopReport *report, JsonWriter *json);

void breakpoints_text(const Breakpoints *breakpoints, const Cursor *cursor,
                      const Terminal *terminal);
void breakpoints_json(const Breakpoints *breakpoints, const Cursor *cursor, JsonWriter *json);

/* A job's state at the cursor, and its events up to there. */
void job_so_far_text(const Cursor *cursor, Name job, const Terminal *terminal);
void job_so_far_json(const Cursor *cursor, Name job, JsonWriter *json);

/* The lines from `first` to `last` of the source of `marked`. */
typedef struct Listing {
    Ref marked;
    uint32_t first, last;
} Listing;

void listing_text(const CheckReport *check, const Listing *listing, const Terminal *terminal);
void listing_json(const CheckReport *check, const Listing *listing, JsonWriter *json);

/* The findings that begin at the position or after it. */
typedef struct FindingsAhead {
    const CheckResult *checked;
    const size_t *positions; /* by finding */
    size_t position;
} FindingsAhead;

void findings_ahead_text(const FindingsAhead *ahead, const Terminal *terminal);
void findings_ahead_json(const FindingsAhead *ahead, JsonWriter *json);
