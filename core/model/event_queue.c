/* Batches go round a ring, and are swapped instead of copied. Without a second thread, each batch
 * is played at once. */
#include "core/model/event_queue.h"

#include "core/base/ring.h"
#include "core/base/task.h"

enum { BATCHES = 16 };

typedef struct Batch {
    Events events;
    Arena requests;
    bool is_unsorted;
} Batch;

struct EventQueue {
    Names *names;
    bool were_shared;
    EventSink sink;
    Events gathered;
    Task task;
    Ring ring;
    Batch batches[BATCHES];
};

static void play(const EventQueue *queue, Batch *batch) {
    if (batch->is_unsorted)
        events_sort_by_kind(&batch->events);
    events_play(batch->events.items, batch->events.count, queue->sink);
    batch->events.count = 0;
}

static void play_all(void *context) {
    EventQueue *queue = context;
    for (size_t slot; ring_begin_empty(&queue->ring, &slot); ring_end_empty(&queue->ring))
        play(queue, &queue->batches[slot]);
}

EventQueue *event_queue_start(Names *names, EventSink sink) {
    EventQueue *queue = xmalloc(sizeof *queue);
    *queue = (EventQueue){.names = names, .were_shared = names->shared, .sink = sink};
    ring_init(&queue->ring, BATCHES);
    if (!queue->were_shared)
        names->shared = true;
    task_try_start(&queue->task, play_all, queue);
    return queue;
}

static void swap_into(Batch *batch, Events *events, Arena *requests) {
    Batch spent = *batch;
    batch->events = *events;
    *events = spent.events;
    if (requests) {
        batch->requests = *requests;
        *requests = spent.requests;
        arena_clear(requests);
    }
}

static void pass(EventQueue *queue, Events *events, Arena *requests, bool is_unsorted) {
    size_t slot = 0;
    if (queue->task.on_thread)
        ring_begin_fill(&queue->ring, &slot);
    swap_into(&queue->batches[slot], events, requests);
    queue->batches[slot].is_unsorted = is_unsorted;
    if (queue->task.on_thread)
        ring_end_fill(&queue->ring);
    else
        play(queue, &queue->batches[slot]);
}

void event_queue_pass(EventQueue *queue, Events *events, Arena *requests) {
    pass(queue, events, requests, false);
}

void event_queue_pass_unsorted(EventQueue *queue, Events *events) {
    pass(queue, events, NULL, true);
}

static void gather(void *context, const Event *event) {
    EventQueue *queue = context;
    vec_push(&queue->gathered, *event);
    if (queue->gathered.count == EVENT_BATCH)
        event_queue_pass(queue, &queue->gathered, NULL);
}

EventSink event_queue_sink(EventQueue *queue) {
    return (EventSink){gather, queue};
}

void event_queue_finish(EventQueue *queue) {
    event_queue_pass(queue, &queue->gathered, NULL);
    ring_close(&queue->ring);
    task_wait(&queue->task);
    if (!queue->were_shared)
        queue->names->shared = false;
    for (size_t i = 0; i < BATCHES; i++) {
        vec_free(&queue->batches[i].events);
        arena_free(&queue->batches[i].requests);
    }
    vec_free(&queue->gathered);
    ring_destroy(&queue->ring);
    free(queue);
}
