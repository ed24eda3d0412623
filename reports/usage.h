/* One job's use of memory, GPUs and CPUs over time, run by run, and the forms in which it is shown.
 * usage_collect makes one pass over the history. */
#pragma once

#include "core/base/json_writer.h"
#include "core/model/history.h"
#include "reports/terminal.h"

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
} JobUsage;

/* `metrics` is a comma-separated list, or NULL for all. usage_free must follow. */
void usage_collect(JobUsage *usage, const History *history, Name job, const char *metrics);
void usage_free(JobUsage *usage);
/* Works out the peak, mean, growth and crossings from the points and the bounds' values. */
void usage_series_summarise(UsageSeries *series);

/* Series that share a run and a metric, and so a chart. */
typedef struct UsagePanel {
    const UsageRun *run;
    const UsageSeries *series;
    size_t count;
    Time from, to;
    double bottom, top, step; /* of the value axis, in round numbers; bottom < top */
    bool
        charted; /* false for a single moment, and for wall time, which is always a straight line */
} UsagePanel;

/* Start with a panel that is all zero; false after the last. */
bool usage_next_panel(const JobUsage *usage, UsagePanel *panel);

typedef struct Amount {
    char text[32];
} Amount;

Amount usage_amount(UsageUnit unit, double value); /* 1.5 GiB, 85%, 3 min 20 s */
/* These append words for people: "run 1, from ... to ...", "gpu01 GPU 0", and sentences on the
 * peak, growth and bounds, each ending in a newline. */
void usage_describe_run(Text *text, const JobUsage *usage, const UsageRun *run);
void usage_describe_place(Text *text, const JobUsage *usage, const UsageSeries *series);
void usage_describe_series(Text *text, const UsageRun *run, const UsageSeries *series);
void usage_describe_figure(Text *text, const JobUsage *usage, const Event *figure);

void usage_text(const JobUsage *usage, const Terminal *terminal);
/* Appends one <svg> element, with no ids, classes or scripts. Unless it is `standalone` it has no
 * background, and its text takes the colour of the page around it. */
void usage_svg(const JobUsage *usage, bool standalone, Text *svg);
void usage_csv(const JobUsage *usage, FILE *file);
/* Writes the keys into the object that is open. */
void usage_json(const JobUsage *usage, const History *history, JsonWriter *json);
