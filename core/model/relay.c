#include "core/model/relay.h"

#include "core/base/ring.h"
#include "core/base/task.h"

enum { BATCHES = 16 };

typedef struct Batch {
    Events events;
    Arena requests;
    bool unsorted;
} Batch;

struct Relay {
    Names *names;
    bool were_shared;
    EventSink sink;
    Events gathered;
    Task task;
    Ring ring;
    Batch batches[BATCHES];
};

static void play(const Relay *relay, Batch *batch) {
    if (batch->unsorted)
        events_sort_by_kind(&batch->events);
    events_play(batch->events.items, batch->events.count, relay->sink);
    batch->events.count = 0;
}

static void play_all(void *context) {
    Relay *relay = context;
    for (size_t slot; ring_begin_empty(&relay->ring, &slot); ring_end_empty(&relay->ring))
        play(relay, &relay->batches[slot]);
}

Relay *relay_start(Names *names, EventSink sink) {
    Relay *relay = xmalloc(sizeof *relay);
    *relay = (Relay){.names = names, .were_shared = names->shared, .sink = sink};
    ring_init(&relay->ring, BATCHES);
    if (!relay->were_shared)
        names->shared = true;
    task_try_start(&relay->task, play_all, relay);
    return relay;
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

static void pass(Relay *relay, Events *events, Arena *requests, bool unsorted) {
    size_t slot = 0;
    if (relay->task.on_thread)
        ring_begin_fill(&relay->ring, &slot);
    swap_into(&relay->batches[slot], events, requests);
    relay->batches[slot].unsorted = unsorted;
    if (relay->task.on_thread)
        ring_end_fill(&relay->ring);
    else
        play(relay, &relay->batches[slot]);
}

void relay_pass(Relay *relay, Events *events, Arena *requests) {
    pass(relay, events, requests, false);
}

void relay_pass_unsorted(Relay *relay, Events *events) {
    pass(relay, events, NULL, true);
}

static void gather(void *context, const Event *event) {
    Relay *relay = context;
    vec_push(&relay->gathered, *event);
    if (relay->gathered.count == RELAY_BATCH)
        relay_pass(relay, &relay->gathered, NULL);
}

EventSink relay_sink(Relay *relay) {
    return (EventSink){gather, relay};
}

void relay_finish(Relay *relay) {
    relay_pass(relay, &relay->gathered, NULL);
    ring_close(&relay->ring);
    task_wait(&relay->task);
    if (!relay->were_shared)
        relay->names->shared = false;
    for (size_t i = 0; i < BATCHES; i++) {
        vec_free(&relay->batches[i].events);
        arena_free(&relay->batches[i].requests);
    }
    vec_free(&relay->gathered);
    ring_destroy(&relay->ring);
    free(relay);
}
