/* These facts show how a run's GPUsAverageUsage was made, by the slot ads and the StartLog.
 * core/checks/usage_causes.c draws the conclusions, and docs/gpu-usage.md explains them. */
#pragma once

#include "parsers/htcondor/pool.h"

/* Pointers may be NULL. */
typedef struct UsageFacts {
    const Attempt *attempt, *previous; /* The second is the job's run before it. */
    Duration duration;
    const Sample *last;        /* This is the slot's last sample. */
    const Sample *last_valued; /* This is the last that has a value. */
    bool slot_had_figure;      /* Before that, the slot showed the job's very figure. */
    double device_usage;       /* This is from the devices' own totals; or NAN. */
    const DaemonEvent *refusal, *restart, *startd_start;
    Duration silence; /* The monitor was silent this long around `restart`; 0 is unknown. */
    Time silent_from;
} UsageFacts;

UsageFacts usage_gather(const Pool *pool, const Attempt *attempt);
