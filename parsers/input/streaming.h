/* Gives a Listener the events of a lone log while the rest of it is still being read. That is right
 * only while the loader would leave them as they are, so the first event out of order, or stamp
 * without a zone, ends it; if any were given by then, the load starts again without streaming. */
#pragma once

#include "core/model/relay.h"
#include "parsers/input/load.h"

/* All zero is off. */
typedef struct Streaming {
    const Listener *listener;
    Relay *relay;   /* once a batch has been given */
    Arena requests; /* of the events that have not been */
    Time last;
    bool spoiled;
} Streaming;

/* Where a reader that calls streaming_offer should put requests; NULL for the usual place. */
Arena *streaming_request_arena(Streaming *streaming);
/* Gives and removes the history's events if they are in order. With `last`, it only checks them:
 * the end of the log stays in the history, for the loader to finish. */
void streaming_offer(Streaming *streaming, History *history, bool last);
void streaming_stop(Streaming *streaming);
/* After the pass. False if it has to be made again. */
bool streaming_finish(Streaming *streaming, History *history);
