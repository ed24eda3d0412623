#include "replay/engine/unleased.h"

void unleased_note(Unleased *unleased, const Event *event) {
    if (event->kind == EVENT_LEASE || event->kind == EVENT_RELEASE)
        vec_push(&unleased->written, event->gpu);
    if (event->kind == EVENT_LEASE)
        timers_set(&unleased->expiries, event->expires, event->gpu, 0);
}

static void look_at(Unleased *unleased, const Cluster *cluster, uint32_t gpu) {
    bitset_put(&unleased->gpus, gpu, !lease_is_live(&cluster->gpus.items[gpu].lease, cluster->now));
}

const Bitset *unleased_gpus(void *context, const Cluster *cluster, const Request *request) {
    Unleased *unleased = context;
    for (; unleased->known < cluster->gpus.count; unleased->known++)
        look_at(unleased, cluster, unleased->known);
    VEC_EACH (key, &unleased->written)
        look_at(unleased, cluster, cluster_gpu(cluster, *key));
    unleased->written.count = 0;
    for (const HeapItem *next;
         (next = timers_next(&unleased->expiries)) && next->key <= (double)cluster->now;)
        look_at(unleased, cluster, cluster_gpu(cluster, timers_pop(&unleased->expiries).id));
    return &unleased->gpus;
}

void unleased_free(Unleased *unleased) {
    vec_free(&unleased->gpus);
    vec_free(&unleased->written);
    timers_free(&unleased->expiries);
}
