/* One job's use of memory, GPUs and CPUs over time, run by run. It sees only what was sampled, so a
 * spike between two polls is missed. usage_collect makes one pass over the history. */
#pragma once

#include "core/base/error.h"
#include "core/model/history.h"
#include "core/model/policy.h"

typedef enum UsageUnit { UNIT_KB, UNIT_GPUS, UNIT_SECONDS, UNIT_NUMBER } UsageUnit;

typedef struct UsagePoint {
    Time time;
    double value;
    Ref ref;
} UsagePoint;

/* A level that a series should stay under. */
typedef struct UsageBound {
    const char *kind; /* request, limit or capacity */
    double value;
    Time passed;     /* the first sample above it, or NO_TIME */
    Time last_below; /* the sample before that one, or NO_TIME */
    Time forecast;   /* when steady growth would pass it, or NO_TIME */
} UsageBound;

/* One metric of one run, on one GPU or node or for the whole job. It has at least one point. */
typedef struct UsageSeries {
    uint32_t run; /* 0: not known */
    Name metric;
    Name node, gpu; /* either may be NO_NAME; `gpu` is its id on that node */
    const char *title;
    UsageUnit unit;
    bool attributed;        /* the GPU's own readings, taken while this job alone held it */
    bool assumed;           /* only an index says that this is the GPU which it held */
    bool high_water;        /* each point is the highest value so far, not the value then */
    VEC(UsagePoint) points; /* in order of time */
    UsageBound bounds[2];
    size_t bound_count;
    UsagePoint peak;
    double mean;
    double growth; /* a minute, over the later half of the points; NAN if they are too few */
    bool steady;   /* those points lie close to a line */
    Duration longest_step; /* points further apart have a hole between them */
} UsageSeries;

typedef struct UsageRun {
    uint32_t number; /* 0 holds the samples that belong to no known run */
    Time start, end; /* NO_TIME if not seen */
    Name status;
} UsageRun;

/* It borrows the history's names and events. */
typedef struct JobUsage {
    const Names *names;
    Name job;
    VEC(UsageRun) runs;         /* by number */
    VEC(UsageSeries) series;    /* by run, metric and place */
    VEC(const Event *) figures; /* the `usage` events: what the scheduler itself reports */
    uint64_t shared_samples;    /* of its GPUs while another job held them too; left out */
    Arena arena;                /* owns the figures */
} JobUsage;

/* Finds the job with that id, or else the only one whose id is that and a dotted suffix. */
bool usage_find_job(const History *history, const char *typed, Name *job, Error *error);
/* `metrics` is a comma-separated list, or NULL for all. usage_free must follow. */
void usage_collect(JobUsage *usage, const History *history, const Policy *policy, Name job,
                   const char *metrics);
void usage_free(JobUsage *usage);
/* Works out the peak, mean, growth and crossings from the points and the bounds' values. */
void usage_series_summarise(UsageSeries *series);
