/* Only the reducer and the snapshots may call these parts of the reducer. */
#pragma once

#include "core/model/cluster.h"

/* These find it, or add it. */
uint32_t cluster_need_node(Cluster *cluster, Name name);
uint32_t cluster_need_gpu(Cluster *cluster, Name key);
Job *cluster_need_job(Cluster *cluster, Name id);

/* It returns NULL unless the job is retired. */
EndedJob *cluster_ended_job(const Cluster *cluster, Name id);
/* These do nothing in a cluster that keeps its jobs. */
void cluster_retire_job(Cluster *cluster, Job *job);
const Request *cluster_keep_request(Cluster *cluster, const Request *request);
/* It gives back a request of that job's, unless the job or one of its runs still has it. */
void cluster_drop_request(Cluster *cluster, const Job *job, const Request *request);

void cluster_declare_node(Cluster *cluster, const Event *event);
void cluster_declare_gpus(Cluster *cluster, const Event *event);
void cluster_set_health(Cluster *cluster, const Event *event);
void cluster_withhold_node(Cluster *cluster, const Event *event);
void cluster_doubt_gpus(Cluster *cluster, const Event *event);

/* It brings the bit sets and `holders` up to date with the GPU's holds. */
void cluster_refresh_gpu(Cluster *cluster, uint32_t index);
void cluster_start_run(Cluster *cluster, const Event *event);
void cluster_end_run(Cluster *cluster, Run *run, const Event *event);
void cluster_shrink_run(Cluster *cluster, const Event *event);

/* cluster_leave.c takes parts out of a run with these. The first two leave its lists to the caller.
 */
void cluster_end_hold(Cluster *cluster, Hold *hold, const Event *event);
void cluster_end_allocation(Cluster *cluster, NodeAllocation *allocation, const Event *event);
NodeAllocation *cluster_need_allocation(Cluster *cluster, Run *run, uint32_t node_index);
void cluster_set_unnamed(Cluster *cluster, NodeAllocation *allocation, int64_t least, int64_t most);
/* The array ends with NO_INDEX. Each list is read once. */
const ListedNode *cluster_listed_nodes(Cluster *cluster, Name list);

void cluster_write_leases(Cluster *cluster, const Event *event);
void cluster_release_leases(Cluster *cluster, const Event *event);
/* It shows the observer each lease, and clears them all. `event` is NULL at the end of a history,
 * and they then stay. */
void cluster_end_leases(Cluster *cluster, const Event *event);
/* These tell the job's lease on that GPU, if it has one, that a hold has begun or ended. */
void cluster_lease_hold(Cluster *cluster, Hold *hold);
void cluster_leave_lease(Cluster *cluster, const Hold *hold, const Event *event);

void cluster_book(Cluster *cluster, const Event *event);
void cluster_unbook(Cluster *cluster, const Event *event);
void cluster_forget_bookings(Cluster *cluster, const Event *event);

static inline void gpu_mark_freed(Gpu *gpu, const Event *event) {
    gpu->free_since = MAX(gpu->free_since, event_latest(event));
    gpu->freed_ref = event->ref;
}
