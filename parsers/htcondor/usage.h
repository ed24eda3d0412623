/* What the slot ads and the StartLog show of how a run's GPUsAverageUsage was made.
 * core/checks/usage_causes.c draws the conclusions, and docs/gpu-usage.md explains them. */
#pragma once

#include "parsers/htcondor/pool.h"

/* Pointers may be NULL. */
typedef struct UsageFacts {
    const Attempt *attempt, *previous; /* the job's run before it */
    Duration duration;
    const Sample *last;        /* of the slot */
    const Sample *last_valued; /* the last that has a value */
    bool slot_had_figure;      /* before that, the slot showed the job's very figure */
    double device_usage;       /* from the devices' own totals; or NAN */
    const DaemonEvent *refusal, *restart, *startd_start;
    Duration silence; /* between the monitor's reports around `restart`; 0 is unknown */
    Time silent_from;
} UsageFacts;

UsageFacts usage_gather(const Pool *pool, const Attempt *attempt);
