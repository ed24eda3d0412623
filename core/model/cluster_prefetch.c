/* A job's parts have left the processor's cache by the time that its run stops. Following one link
 * for many jobs at a time lets the fetches overlap, where the reducer would wait for each. */
#include "core/model/cluster.h"

/* GCC takes a function that only prefetches for one that does nothing, unless it is inlined. */
__attribute__((always_inline)) static inline void fetch(const void *object, size_t size) {
    for (size_t at = 0; object && at < size + CACHE_LINE / 2; at += CACHE_LINE)
        __builtin_prefetch((const char *)object + MIN(at, size - 1));
}

void cluster_prefetch(const Cluster *cluster, const Event *events, size_t count) {
    assert(count <= EVENTS_FORESEEN);
    const Job *stopping[EVENTS_FORESEEN];
    const Gpu *gpus[EVENTS_FORESEEN];
    size_t jobs = 0, gpu_count = 0;
    for (const Event *event = events; event < events + count; event++) {
        fetch(event->detail, sizeof(Detail));
        uint32_t gpu_entry = name_table_get(&cluster->gpu_of_name, event->gpu);
        if (gpu_entry)
            fetch(gpus[gpu_count++] = &cluster->gpus.items[gpu_entry - 1], sizeof(Gpu));
        if (event->kind == EVENT_SUBMIT)
            fetch(event->request, sizeof(Request));
        else if (event_stops_a_run(event) && (stopping[jobs] = cluster_job(cluster, event->job)))
            fetch(stopping[jobs++], sizeof(Job));
    }
    for (size_t i = 0; i < jobs; i++)
        fetch(stopping[i]->runs, sizeof(Run));
    for (size_t i = 0; i < gpu_count; i++)
        fetch(gpus[i]->last_hold, offsetof(Hold, run));
    for (size_t i = 0; i < jobs; i++) {
        const Run *run = stopping[i]->runs;
        if (!run)
            continue;
        fetch(run->request, sizeof(Request));
        fetch(run->holds, sizeof(Hold));
        fetch(run->allocations, sizeof(NodeAllocation));
    }
    /* This keeps the compiler from dropping a call that changes nothing. */
    __asm__ volatile("");
}
