/* These functions answer what a report asks about a cluster as it stands. */
#pragma once

#include "core/model/cluster.h"

typedef enum GpuState {
    GPU_HELD,
    GPU_LEASED, /* nothing runs on it, but its lease is live */
    GPU_DOWN,
    GPU_UNKNOWN, /* it may be held by a run that the logs do not show, or do not place */
    GPU_FREE,
    GPU_STATE_COUNT
} GpuState;

GpuState gpu_state(const Cluster *cluster, const Gpu *gpu);
/* It returns what the scheduler has on record: the GPU's lease, or its booking as one. */
Lease gpu_record(const Cluster *cluster, const Gpu *gpu);
const char *gpu_state_name(GpuState state);
/* It says whether it has more holders than it was split for. */
bool gpu_is_overbooked(const Gpu *gpu);
/* `node` and `id` may be NULL for any. A GPU answers to its id and to NODE/ID. */
bool gpu_is_at(const Cluster *cluster, const Gpu *gpu, const char *node, const char *id);
/* It counts the run's unnamed GPUs on that node, or returns UNKNOWN_COUNT if the split is not
 * known. */
int32_t allocation_unnamed_count(const NodeAllocation *allocation);

typedef VEC(const Job *) Queue;

/* It returns the waiting jobs, by priority and then by order of submission. The caller frees it. */
Queue cluster_queue(const Cluster *cluster);
