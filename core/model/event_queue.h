/* This file hands events, a batch at a time and in order, to a sink on a second thread. Only a few
 * batches exist, so memory does not grow with the history. The names are shared until
 * event_queue_finish. */
#pragma once

#include "core/model/history.h"

/* A batch is large enough that the threads seldom meet, and small enough to stay in the cache. */
enum { EVENT_BATCH = 2048 };

typedef struct EventQueue EventQueue;

EventQueue *event_queue_start(Names *names, EventSink sink);
/* It takes the events, and leaves the array empty. If `requests` is given, they belong to this
 * batch alone and last only until the sink has seen it; that arena is left empty too. */
void event_queue_pass(EventQueue *queue, Events *events, Arena *requests);
/* It is the same, but the events are first put in order by events_sort_by_kind, on the sink's
 * thread. It is for a maker of events that is busier than their sink. */
void event_queue_pass_unsorted(EventQueue *queue, Events *events);

/* It returns a sink that gathers batches by itself. */
EventSink event_queue_sink(EventQueue *queue);
/* It waits until the sink has seen everything, and frees the queue. */
void event_queue_finish(EventQueue *queue);
