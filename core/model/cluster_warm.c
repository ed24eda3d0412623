/* A job's parts have left the processor's cache by the time of its next event. Following one link
 * of many chains at a time lets the fetches overlap, where the reducer would wait for each. */
#include "core/model/cluster.h"

typedef struct Chains {
    const Request *requests[WARM_EVENTS];
    uint32_t gpus[WARM_EVENTS];
    Name ending[WARM_EVENTS];
    size_t request_count, gpu_count, ending_count;
} Chains;

/* GCC takes a function that only prefetches for one that does nothing, unless it is inlined. */
__attribute__((always_inline)) static inline void fetch(const void *object, size_t size) {
    for (size_t at = 0; object && at < size + CACHE_LINE / 2; at += CACHE_LINE)
        __builtin_prefetch((const char *)object + MIN(at, size - 1));
}

/* Without a branch on the kind, which would often be mispredicted. */
static void list_chains(const Cluster *cluster, const Event *events, size_t count, Chains *chains) {
    size_t requests = 0, gpus = 0, ending = 0;
    for (const Event *event = events; event < events + count; event++) {
        chains->requests[requests] = event->request;
        requests += event->kind == EVENT_SUBMIT;
        chains->ending[ending] = event->job;
        ending += event->kind == EVENT_END;
        uint32_t slot = name_table_get(&cluster->gpu_of_name, event->gpu);
        chains->gpus[gpus] = slot - 1;
        gpus += slot > 0;
    }
    chains->request_count = requests;
    chains->gpu_count = gpus;
    chains->ending_count = ending;
}

void cluster_warm(const Cluster *cluster, const Event *events, size_t count) {
    for (size_t i = WARM_EVENTS; i < MIN(count, 2 * (size_t)WARM_EVENTS); i++)
        __builtin_prefetch(&events[i].job);
    __asm__ volatile(""); /* so that the call is not dropped either */
    Chains chains;
    list_chains(cluster, events, MIN(count, WARM_EVENTS), &chains);
    const Job *jobs[WARM_EVENTS];
    for (size_t i = 0; i < chains.request_count; i++)
        fetch(chains.requests[i], sizeof(Request));
    for (size_t i = 0; i < chains.ending_count; i++)
        fetch(jobs[i] = cluster_job(cluster, chains.ending[i]), sizeof(Job));
    for (size_t i = 0; i < chains.gpu_count; i++)
        fetch(&cluster->gpus.items[chains.gpus[i]], sizeof(Gpu));
    for (size_t i = 0; i < chains.ending_count; i++)
        fetch(jobs[i] ? jobs[i]->runs : NULL, sizeof(Run));
    for (size_t i = 0; i < chains.request_count; i++)
        __builtin_prefetch(names_text(cluster->names, chains.requests[i]->prefer_gpus));
    for (size_t i = 0; i < chains.gpu_count; i++)
        fetch(cluster->gpus.items[chains.gpus[i]].last_hold, offsetof(Hold, run));
    for (size_t i = 0; i < chains.ending_count; i++) {
        const Run *run = jobs[i] ? jobs[i]->runs : NULL;
        if (!run)
            continue;
        fetch(run->request, sizeof(Request));
        fetch(run->holds, sizeof(Hold));
        fetch(run->allocations, sizeof(NodeAllocation));
        fetch(run->next_live ? &run->next_live->previous_live : NULL, sizeof(Run *));
        fetch(run->previous_live ? &run->previous_live->next_live : NULL, sizeof(Run *));
    }
}
