/* A variation is a workload with its timing changed at random. It has the same jobs and GPUs, and
 * every GPU is healthy in the end, so an allocator has no excuse for losing a job. */
#pragma once

#include "replay/engine/workload.h"

typedef enum Change {
    CHANGE_SHIFTED_ARRIVALS,
    CHANGE_BURSTS,
    CHANGE_SLOW_EXITS,
    CHANGE_GPU_FAILURES,
    CHANGE_COUNT
} Change;

/* A set has a bit for each Change. */
typedef uint32_t ChangeSet;

const char *change_name(Change change);
/* It returns the changes that it made. One seed always gives the same variation, which points into
 * the original and needs workload_free. */
ChangeSet workload_vary(Workload *varied, const Workload *original, uint64_t seed);
