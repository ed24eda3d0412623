/* These functions describe a cluster without changing it. */
#include "core/model/state.h"

GpuState gpu_state(const Cluster *cluster, const Gpu *gpu) {
    if (gpu->holder_count)
        return GPU_HELD;
    if (lease_is_live(&gpu->lease, cluster->now) || gpu->booking_count)
        return GPU_LEASED;
    if (!bitset_has(&cluster->usable, (size_t)(gpu - cluster->gpus.items)))
        return GPU_DOWN;
    bool unplaced = cluster->nodes.items[gpu->node].unnamed_max ||
                    cluster->nodes.items[NAMELESS_NODE].unnamed_max;
    return unplaced || (cluster->incomplete && !gpu->seen_in_use) ? GPU_UNKNOWN : GPU_FREE;
}

Lease gpu_record(const Cluster *cluster, const Gpu *gpu) {
    const Event *booking = gpu_booking(cluster, gpu);
    if (!booking)
        return gpu->lease;
    return (Lease){.present = true,
                   .job = booking->job,
                   .since = booking->time,
                   .expires = FOREVER,
                   .ref = booking->ref,
                   .job_stopped_at = NO_TIME};
}

const char *gpu_state_name(GpuState state) {
    static const char *const names[GPU_STATE_COUNT] = {"held", "leased", "down", "unknown", "free"};
    return names[state];
}

bool gpu_is_overbooked(const Gpu *gpu) {
    LIST_EACH (hold, gpu->whole_holders ? gpu->holds->next_on_gpu : NULL, next_on_gpu)
        if (!holds_share_booking(hold, gpu->holds))
            return true;
    return gpu->shares && gpu->shares_taken > gpu->shares;
}

bool gpu_is_at(const Cluster *cluster, const Gpu *gpu, const char *node, const char *id) {
    const char *own_node = names_text(cluster->names, cluster->nodes.items[gpu->node].name),
               *own_id = names_text(cluster->names, gpu->id);
    Slice full = slice_of(id ? id : "");
    bool by_full_name =
        slice_take(&full, own_node) && slice_take(&full, "/") && slice_is(full, own_id);
    return (!node || strcmp(node, own_node) == 0) &&
           (!id || by_full_name || strcmp(id, own_id) == 0);
}

int32_t allocation_unnamed_count(const NodeAllocation *allocation) {
    const Run *run = allocation->run;
    bool exact = allocation->unnamed_min == allocation->unnamed_max ||
                 (run->gpus != UNKNOWN_COUNT && !run->allocations->next_in_run);
    return exact ? allocation->unnamed_max : UNKNOWN_COUNT;
}

static double known_priority(const Job *job) {
    return isnan(job->request->priority) ? -INFINITY : job->request->priority;
}

static int compare_waiting(const void *left, const void *right) {
    const Job *a = *(const Job *const *)left, *b = *(const Job *const *)right;
    int order = COMPARE(known_priority(b), known_priority(a));
    return order ? order : COMPARE(a->order, b->order);
}

Queue cluster_queue(const Cluster *cluster) {
    Queue queue = {0};
    VEC_EACH (job, &cluster->jobs)
        if ((*job)->state == JOB_WAITING)
            vec_push(&queue, *job);
    vec_sort(&queue, compare_waiting);
    return queue;
}
