/* A place in a history, with the cluster as it was there. Making one costs a pass over the events;
 * after that a move in either direction costs a snapshot and the events since it. */
#pragma once

#include "core/model/snapshot.h"

typedef struct Cursor {
    const Events *events;
    size_t position;  /* how many of them have been applied */
    Cluster *cluster; /* replaced by a move; it may lack jobs that are over */
    Cluster *final;   /* after the last event, with every job, node and GPU */
    Snapshots snapshots;
} Cursor;

/* It starts before the first event. `spacing` is that of snapshots_take. */
void cursor_open(Cursor *cursor, const History *history, size_t spacing);
void cursor_close(Cursor *cursor);

/* A position past the end is the end. */
void cursor_move(Cursor *cursor, size_t position);
/* The position after the last event that is no later than `time`. */
size_t cursor_position_at(const Cursor *cursor, Time time);

typedef VEC(const Event *) EventList;

/* The events up to the cursor that are about the job, or in which it preempts. For vec_free. */
EventList cursor_job_events(const Cursor *cursor, Name job);
/* "running", "waiting", "ended", "lost" or "unseen". `events` are the job's so far. */
const char *cursor_job_state(const Cursor *cursor, Name id, const EventList *events);

/* The event that was applied last; NULL at the start. */
static inline const Event *cursor_event(const Cursor *cursor) {
    return cursor->position ? &cursor->events->items[cursor->position - 1] : NULL;
}
