#include "replay/engine/built_in.h"

#include "core/allocator/allocator.h"
#include "core/allocator/chooser.h"
#include "core/allocator/timers.h"

typedef struct BuiltIn {
    const ReplayOptions *options;
    Allocator *allocator;
    EventSink out;
    /* A faulty allocator believes its lease table, so it can take only the GPUs without a live
     * lease to be free. Knowing those spares it a look at all the others. */
    Bitset unleased;
    uint32_t known_gpus;
    VEC(Name) written; /* These GPUs' leases were written since `unleased` was last updated. */
    Timers expiries;
} BuiltIn;

static void note_and_pass_on(void *self, const Event *event) {
    BuiltIn *built_in = self;
    if (event->kind == EVENT_LEASE || event->kind == EVENT_RELEASE)
        vec_push(&built_in->written, event->gpu);
    if (event->kind == EVENT_LEASE)
        timers_set(&built_in->expiries, event->expires, event->gpu, 0);
    built_in->out.accept(built_in->out.context, event);
}

static void look_at(BuiltIn *built_in, const Cluster *cluster, uint32_t gpu) {
    bitset_put(&built_in->unleased, gpu,
               !lease_is_live(&cluster->gpus.items[gpu].lease, cluster->now));
}

static const Bitset *unleased_gpus(void *context, const Cluster *cluster, const Request *request) {
    BuiltIn *built_in = context;
    for (; built_in->known_gpus < cluster->gpus.count; built_in->known_gpus++)
        look_at(built_in, cluster, built_in->known_gpus);
    VEC_EACH (key, &built_in->written)
        look_at(built_in, cluster, cluster_gpu(cluster, *key));
    built_in->written.count = 0;
    for (const HeapItem *next;
         (next = timers_next(&built_in->expiries)) && next->key <= (double)cluster->now;)
        look_at(built_in, cluster, cluster_gpu(cluster, timers_pop(&built_in->expiries).id));
    return &built_in->unleased;
}

static bool begin(void *self, Names *names, Arena *arena, EventSink out, Error *error) {
    BuiltIn *built_in = self;
    Policy policy = built_in->options->checker.policy;
    Steps steps = defects_apply(built_in->options->defects, &policy, unleased_gpus, built_in);
    if (built_in->options->defects) {
        built_in->out = out;
        out = (EventSink){note_and_pass_on, built_in};
    }
    built_in->allocator = allocator_create(names, arena, &policy, &steps, out);
    return true;
}

static bool send_event(void *self, const Event *event, Error *error) {
    allocator_tell(((BuiltIn *)self)->allocator, event);
    return true;
}

static bool decide(void *self, Time now, Time *wake, Error *error) {
    *wake = allocator_decide(((BuiltIn *)self)->allocator, now);
    return true;
}

static bool end(void *self, Error *error) {
    BuiltIn *built_in = self;
    allocator_destroy(built_in->allocator);
    vec_free(&built_in->unleased);
    vec_free(&built_in->written);
    timers_free(&built_in->expiries);
    return true;
}

bool built_in_replay(Replay *replay, const Workload *workload, const ReplayOptions *options,
                     Error *error) {
    AllocatorDriver driver = {&(BuiltIn){options}, begin, send_event, decide, end};
    return replay_with_driver(replay, workload, options, driver, error);
}
