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
    uint32_t gpus[EVENTS_FORESEEN];
    size_t job_count = 0, gpu_count = 0;
    for (const Event *event = events; event < events + count; event++) {
        fetch(event->detail, sizeof(Detail));
        if (event->kind == EVENT_SUBMIT)
            fetch(event->request, sizeof(Request));
        uint32_t gpu = cluster_gpu(cluster, event->gpu);
        if (gpu != NO_INDEX) {
            gpus[gpu_count++] = gpu;
            fetch(&cluster->gpus.items[gpu], sizeof(Gpu));
        }
        const Job *job = event_stops_a_run(event) ? cluster_job(cluster, event->job) : NULL;
        if (job) {
            stopping[job_count++] = job;
            fetch(job, sizeof(Job));
        }
    }
    for (size_t i = 0; i < job_count; i++)
        fetch(stopping[i]->runs, sizeof(Run));
    for (size_t i = 0; i < gpu_count; i++)
        fetch(cluster->gpus.items[gpus[i]].last_hold, offsetof(Hold, run));
    for (size_t i = 0; i < job_count; i++) {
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
