/* What the running jobs take of each limit that their requests list. It is for this folder alone.
 * A listing of limits is undated, so one that the running jobs exceed is taken not to be in force.
 */
#pragma once

#include "analysis/waits/reasons.h"
#include "core/model/cluster.h"

typedef enum LimitedResource {
    LIMITED_GPUS,
    LIMITED_CPUS,
    LIMITED_JOBS,
    LIMITED_COUNT
} LimitedResource;

typedef struct Limit {
    Name item;         /* as requests list it */
    WaitReason reason; /* NO_REASON if the item cannot be read */
    LimitedResource resource;
    int64_t most, used;
    Slice whose;
} Limit;

typedef struct Limits {
    Names *names;
    VEC(Limit) all;
    Map limit_of_item; /* index + 1 */
} Limits;

/* These use the run's `owner_data`. */
void limits_begin_run(Limits *limits, Run *run);
void limits_end_run(Limits *limits, const Run *run);
/* It returns a limit that the request would exceed, until the next call; or NULL. */
const Limit *limits_in_the_way(Limits *limits, const Request *request);
void limits_free(Limits *limits);
