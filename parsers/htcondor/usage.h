/* Why a run's GPUsAverageUsage is missing or wrong. docs/gpu-usage.md explains each cause. */
#pragma once

#include "parsers/htcondor/story.h"

typedef enum UsageCause {
    USAGE_SOUND,
    NO_UPDATE_DURING_RUN,
    REUSED_CLAIM,
    PREVIOUS_RUN,
    LAST_RUN_ONLY,
    REFUSED_CLAIM,
    STARTED_BEFORE_MONITOR,
    NO_REPORT,
    MONITOR_OUTAGE,
    SHORT_RUN,
    SHARED_DEVICE,
} UsageCause;

/* What the slot ads and the StartLog show of one run. Pointers may be NULL. */
typedef struct UsageFacts {
    const Attempt *attempt, *previous; /* the job's run before it */
    Time until;                        /* its end, or when it was last seen */
    Duration duration;
    double tolerance; /* over all of its GPUs */
    Duration short_run;
    bool pool_reports_memory;
    const Glimpse *last;        /* of the slot */
    const Glimpse *last_valued; /* the last that has a value */
    double device_usage;        /* from the devices' own totals; or NAN */
    const Incident *refusal, *restart, *startd_start;
    Duration silence; /* between the monitor's reports around `restart`; 0 is unknown */
    Time silent_from;
} UsageFacts;

typedef struct Diagnosis {
    UsageCause cause;
    bool doubt;    /* the figure may be right after all */
    bool inferred; /* the cause is the likeliest one, but no line shows it */
    double slot;   /* the slot's figure near the end; or NAN */
    double best;   /* for this run; or NAN */
    Ref ref;       /* the line that shows the cause */
    Ref slot_ref;
} Diagnosis;

UsageFacts usage_gather(const Story *story, const Attempt *attempt);
/* For a run whose figure is known to be there, or known to be absent. */
Diagnosis usage_diagnose(const UsageFacts *facts);
