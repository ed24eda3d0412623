/* GPUs that jobs held and did not use. A GPU is unused between two readings that both show it under
 * a twentieth busy, and a run is if the scheduler's own sound figure for it says so. It cannot see
 * a burst between two readings, nor one unused GPU in a reading that adds up several. */
#pragma once

#include "case/case.h"
#include "case/selection.h"

typedef struct UnusedTime {
    Name job, user; /* `job` is NO_NAME in a user's total */
    double hours;
    double measured_hours; /* The readings cover this much GPU time, used or not. */
    Ref ref;               /* one reading that shows it */
} UnusedTime;

typedef VEC(UnusedTime) UnusedTimes;

typedef struct UnusedGpus {
    UnusedTimes by_job, by_user; /* the most first; only those with any */
    double hours, measured_hours;
} UnusedGpus;

/* It reads the events that the case has loaded. `job` may be NO_NAME for all. */
UnusedGpus unused_gpus_find(const Case *the_case, const Selection *selection, Name job);
void unused_gpus_free(UnusedGpus *unused);
