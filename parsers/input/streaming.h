/* Gives a Listener the events of a lone file while the rest of it is still being read or
 * reconciled. That is right only while the loader would leave them as they are, so the first event
 * out of order, or stamp without a zone, ends it; if any were given by then, the load starts again
 * without streaming. */
#pragma once

#include "core/model/event_queue.h"
#include "parsers/input/load.h"

/* All zero is off. */
typedef struct Streaming {
    const Listener *listener;
    EventQueue *relay; /* once a batch has been given */
    Arena requests;    /* of the events that have not been */
    Time last;
    size_t unsettled; /* events that streaming_settle last left */
    bool has_given, has_settled, spoiled;
} Streaming;

/* Where a reader that calls streaming_offer should put requests; NULL for the usual place. */
Arena *streaming_request_arena(Streaming *streaming);
/* Gives and removes the history's events if they are in order. With `last`, it only checks them:
 * the end of the log stays in the history, for the loader to finish. */
void streaming_offer(Streaming *streaming, History *history, bool last);
/* Gives and removes, sorted, those of `emitted` that are before `time`, once that is worth while.
 */
void streaming_settle(Streaming *streaming, History *history, Events *emitted, Time time);
void streaming_stop(Streaming *streaming);
/* Waits until the listener has heard what it was given. */
void streaming_pause(Streaming *streaming);
/* After the pass, with the rest of the events in order. False if it has to be made again. */
bool streaming_finish(Streaming *streaming, History *history);
