#include "core/model/relay.h"

#include "core/base/task.h"

enum { BATCHES = 16 };

typedef struct Batch {
    Events events;
    Arena requests;
} Batch;

struct Relay {
    Names *names;
    bool were_shared;
    EventSink sink;
    Events gathered;
    Task task;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    Batch batches[BATCHES];
    size_t passed, played; /* batches so far */
    bool finished;
};

static void play(const Relay *relay, Batch *batch) {
    EventSink sink = relay->sink;
    VEC_EACH (event, &batch->events)
        sink.accept(sink.context, event);
    batch->events.count = 0;
}

static void play_all(void *context) {
    Relay *relay = context;
    pthread_mutex_lock(&relay->mutex);
    while (relay->played < relay->passed || !relay->finished) {
        if (relay->played == relay->passed) {
            pthread_cond_wait(&relay->changed, &relay->mutex);
            continue;
        }
        pthread_mutex_unlock(&relay->mutex);
        play(relay, &relay->batches[relay->played % BATCHES]);
        pthread_mutex_lock(&relay->mutex);
        if (relay->passed - ++relay->played == BATCHES / 2)
            pthread_cond_signal(&relay->changed);
    }
    pthread_mutex_unlock(&relay->mutex);
}

Relay *relay_start(Names *names, EventSink sink) {
    Relay *relay = xmalloc(sizeof *relay);
    *relay = (Relay){.names = names,
                     .were_shared = names->shared,
                     .sink = sink,
                     .mutex = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER};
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

void relay_pass(Relay *relay, Events *events, Arena *requests) {
    if (!relay->task.on_thread) {
        swap_into(relay->batches, events, requests);
        play(relay, relay->batches);
        return;
    }
    pthread_mutex_lock(&relay->mutex);
    while (relay->passed - relay->played == BATCHES)
        pthread_cond_wait(&relay->changed, &relay->mutex);
    swap_into(&relay->batches[relay->passed % BATCHES], events, requests);
    /* Each side is woken only when it has half of the ring to work on: waking is slow. */
    if (++relay->passed - relay->played == BATCHES / 2)
        pthread_cond_signal(&relay->changed);
    pthread_mutex_unlock(&relay->mutex);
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
    pthread_mutex_lock(&relay->mutex);
    relay->finished = true;
    pthread_cond_signal(&relay->changed);
    pthread_mutex_unlock(&relay->mutex);
    task_wait(&relay->task);
    if (!relay->were_shared)
        relay->names->shared = false;
    for (size_t i = 0; i < BATCHES; i++) {
        vec_free(&relay->batches[i].events);
        arena_free(&relay->batches[i].requests);
    }
    vec_free(&relay->gathered);
    pthread_mutex_destroy(&relay->mutex);
    pthread_cond_destroy(&relay->changed);
    free(relay);
}
