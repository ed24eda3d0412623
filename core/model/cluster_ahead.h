/* A job's parts have left the processor's cache by the time of its next event. Whoever has the
 * events that come next can have them fetched meanwhile, one link of each chain at a time. */
#pragma once

#include "core/model/cluster.h"

/* GCC takes a function that only prefetches for one that does nothing, unless it is inlined. */
#define PREFETCHING __attribute__((always_inline)) static inline void

/* How many events ahead each link is fetched. */
enum { LINK_4 = 3, LINK_3 = 6, LINK_2 = 9, LINK_1 = 12, EVENTS_AHEAD = 24 };

/* It may be NULL: testing that would mean waiting for the pointer. */
PREFETCHING fetch_ahead(const void *object, size_t size) {
    for (size_t at = 0; at < size + CACHE_LINE / 2; at += CACHE_LINE)
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch((const void *)((uintptr_t)object + MIN(at, size - 1)));
}

PREFETCHING fetch_request(const Names *names, const Event *next) {
    if (next[LINK_1].kind == EVENT_SUBMIT)
        fetch_ahead(next[LINK_1].request, sizeof(Request));
    if (next[LINK_3].kind == EVENT_SUBMIT)
        __builtin_prefetch(names_text(names, next[LINK_3].request->prefer_gpus));
}

PREFETCHING fetch_ending_run(const Cluster *cluster, const Event *next) {
    if (next[LINK_2].kind == EVENT_END)
        fetch_ahead(cluster_job(cluster, next[LINK_2].job), sizeof(Job));
    const Job *job = next[LINK_3].kind == EVENT_END ? cluster_job(cluster, next[LINK_3].job) : NULL;
    if (job)
        fetch_ahead(job->runs, sizeof(Run));
    job = next[LINK_4].kind == EVENT_END ? cluster_job(cluster, next[LINK_4].job) : NULL;
    if (job && job->runs) {
        fetch_ahead(job->runs->holds, sizeof(Hold));
        fetch_ahead(job->runs->stays, sizeof(Stay));
    }
}

PREFETCHING fetch_gpu(const Cluster *cluster, const Event *next) {
    uint32_t gpu = cluster_gpu(cluster, next[LINK_3].gpu);
    if (gpu != NO_INDEX)
        fetch_ahead(&cluster->gpus.items[gpu], sizeof(Gpu));
    gpu = cluster_gpu(cluster, next[LINK_4].gpu);
    if (gpu != NO_INDEX)
        fetch_ahead(cluster->gpus.items[gpu].last_hold, offsetof(Hold, run));
}

/* `next` is about to be applied, and is the first of `count` events. It changes nothing. */
PREFETCHING cluster_look_ahead(const Cluster *cluster, const Event *next, size_t count) {
    if (count <= EVENTS_AHEAD)
        return;
    __builtin_prefetch(next + EVENTS_AHEAD);
    fetch_request(cluster->names, next);
    fetch_ending_run(cluster, next);
    fetch_gpu(cluster, next);
}
