/* Lets a lone log's events be checked while the rest of it is read, so that memory does not follow
 * its length. That is right only while merging would leave them as they are. So the first event out
 * of order, or without a zone, ends it, and if any have left by then the log is read again. */
#pragma once

#include "parsers/input/format.h"

typedef struct Streaming {
    struct Reconciler *reconciler;
    Arena requests; /* These belong to the events that have not left yet. */
    bool spoiled;   /* The log has to be read again. */
} Streaming;

/* Gives the arena for the requests of a reader that calls streaming_offer; NULL for the usual. */
Arena *streaming_request_arena(Series *series);
/* Hands on the series' events if they are in order. With `last` it only tests them, since the end
 * of a log may be torn, which only merging finds out. Returns false if reading may as well stop. */
bool streaming_offer(Series *series, bool last);
