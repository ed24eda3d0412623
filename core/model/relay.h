/* Hands events, a batch at a time and in order, to a sink on a second thread. Only a few batches
 * exist, so memory does not grow with the history. The names are shared until relay_finish. */
#pragma once

#include "core/model/history.h"

/* Large enough that the threads seldom meet, small enough to stay in the cache. */
enum { RELAY_BATCH = 2048 };

typedef struct Relay Relay;

Relay *relay_start(Names *names, EventSink sink);
/* Takes the events, and leaves the array empty. If `requests` is given, they belong to this batch
 * alone and last only until the sink has seen it; that arena is left empty too. */
void relay_pass(Relay *relay, Events *events, Arena *requests);
/* The same, but the sink's thread first does events_sort_by_kind. */
void relay_pass_unsorted(Relay *relay, Events *events);
/* A sink that gathers batches by itself. */
EventSink relay_sink(Relay *relay);
/* Waits until the sink has seen everything, and frees the relay. */
void relay_finish(Relay *relay);
