/* The positions in a history at which a breakpoint stops. They are all found when it is set, so
 * continuing is a search, the same in both directions. */
#pragma once

#include "analysis/debug/cursor.h"
#include "core/model/finding.h"

/* Positions as in Cursor, in order; so the event is the one before. */
typedef VEC(uint32_t) Stops;

typedef struct Breakpoint {
    size_t number;
    const char *what; /* as it was typed */
    Stops stops;
} Breakpoint;

typedef VEC(Breakpoint) Breakpoints;

/* Events about the job, and those in which it preempts. */
Stops stops_of_job(const Cursor *cursor, Name job);
/* Events that name the node or GPU, and those that stop a job there. Either may be NULL. */
Stops stops_of_place(const Cursor *cursor, const char *node, const char *gpu);
Stops stops_of_kind(const Cursor *cursor, EventKind kind);
Stops stops_of_checks(const Cursor *cursor, const CheckResult *checked, CheckSet checks);

/* The first position at which the fault has begun. */
size_t finding_position(const Cursor *cursor, const Finding *finding);

/* How many of the stops are no later than `position`. */
size_t stops_up_to(const Stops *stops, size_t position);
/* These give the nearest stop after the position, or SIZE_MAX; and the nearest before it, or 0. */
size_t breakpoints_next(const Breakpoints *breakpoints, size_t position);
size_t breakpoints_previous(const Breakpoints *breakpoints, size_t position);
