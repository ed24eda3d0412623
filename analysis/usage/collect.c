/* Picks one job's samples out of a history, and gives each its run and its bounds. */
#include "analysis/usage/usage.h"
#include "core/checks/usage_figures.h"
#include "core/model/cluster.h"
#include "core/model/finding.h"

typedef struct Metric {
    const char *name, *title;
    UsageUnit unit;
} Metric;

/* In the order in which they are shown. Any other metric follows, as a plain number. */
static const Metric METRICS[] = {
    {"mem_kb", "host memory", UNIT_KB},
    {"vmem_kb", "virtual memory", UNIT_KB},
    {"task_mem_kb", "host memory of one task", UNIT_KB},
    {"gpu_mem_kb", "GPU memory", UNIT_KB},
    {"gpu_util", "GPU use", UNIT_GPUS},
    {"cpu_s", "CPU time", UNIT_SECONDS},
    {"walltime_s", "wall time", UNIT_SECONDS},
};

static size_t metric_place(const Names *names, Name metric) {
    size_t place = 0;
    while (place < COUNT_OF(METRICS) && strcmp(METRICS[place].name, names_text(names, metric)) != 0)
        place++;
    return place;
}

typedef struct Sample {
    UsagePoint point;
    uint32_t run;
    Name metric, node, gpu;
    bool attributed, assumed, high_water;
    double request, limit, capacity; /* 0 or NAN: none */
} Sample;

typedef struct Collector {
    JobUsage *usage;
    Cluster *cluster;
    const char *metrics;
    VEC(Sample) samples;
    uint32_t ended_run; /* the job's run that ended last, and the latest that it can have ended */
    Time ended_by;
} Collector;

static void run_ending(void *context, Run *run, const Event *event) {
    Collector *collector = context;
    if (run->job->id != collector->usage->job)
        return;
    vec_push(&collector->usage->runs,
             (UsageRun){run->number, run->start.time, event ? event->time : NO_TIME,
                        event ? event->status : NO_NAME});
    collector->ended_run = run->number;
    collector->ended_by = event ? event_latest(event) : NO_TIME;
}

static bool is_wanted(const Collector *collector, Name metric) {
    Slice rest = slice_of(collector->metrics ? collector->metrics : ""), item;
    while (slice_take_field(&rest, ',', &item))
        if (slice_equal(item, names_slice(collector->usage->names, metric)))
            return true;
    return !collector->metrics;
}

/* A last reading often comes just after the end, which is also the only run it can be of. */
static uint32_t run_of(const Collector *collector, const Event *event, const Run *live) {
    if (event->run || live)
        return event->run ? event->run : live->number;
    const Job *job = cluster_job(collector->cluster, event->job);
    bool over = job && job->state == JOB_ENDED;
    return over || event->time <= collector->ended_by ? collector->ended_run : 0;
}

static void add_bounds(const Collector *collector, Sample *sample, const Gpu *gpu) {
    const Job *job = cluster_job(collector->cluster, collector->usage->job);
    const Request *request = job ? job->request : &REQUEST_UNKNOWN;
    const char *metric = names_text(collector->usage->names, sample->metric);
    if (strcmp(metric, "mem_kb") == 0)
        sample->request =
            1024.0 * request->host_mem_mb * (sample->node ? 1 : MAX(request->nodes, 1));
    if (strcmp(metric, "gpu_mem_kb") == 0) {
        sample->request = 1024.0 * request->mem_mb * (sample->gpu ? 1 : MAX(request->gpus, 0));
        sample->capacity = gpu ? 1024.0 * gpu->mem_mb : 0;
    }
}

static void add_sample(Collector *collector, const Event *event, uint32_t run, const Gpu *gpu) {
    const Detail *detail = event_detail(event);
    Name node = gpu ? collector->cluster->nodes.items[gpu->node].name : NO_NAME;
    Sample sample = {.point = {event->time, detail->value, event->ref},
                     .run = run,
                     .metric = detail->metric,
                     .node = node ? node : detail->node,
                     .gpu = gpu ? gpu->id : event->gpu,
                     .attributed = !event->job,
                     .assumed = !event->job && event->flags & EVENT_DOUBT,
                     .high_water =
                         slice_is(names_slice(collector->usage->names, event->status), "peak"),
                     .limit = detail->reference};
    add_bounds(collector, &sample, gpu);
    vec_push(&collector->samples, sample);
}

static void see_sample(Collector *collector, const Event *event) {
    const Cluster *cluster = collector->cluster;
    Name job = collector->usage->job;
    if ((event->job && event->job != job) || !isfinite(event_detail(event)->value) ||
        !is_wanted(collector, event_detail(event)->metric))
        return;
    uint32_t index = cluster_gpu(cluster, event->gpu);
    const Gpu *gpu = index == NO_INDEX ? NULL : &cluster->gpus.items[index];
    const Hold *hold = gpu && !event->job ? cluster_hold(cluster, gpu, job) : NULL;
    if (event->job)
        add_sample(collector, event, run_of(collector, event, cluster_run(cluster, job, 0)), gpu);
    else if (hold && gpu->holder_count == 1)
        add_sample(collector, event, hold->run->number, gpu);
    else if (hold)
        collector->usage->shared_samples++;
}

static int compare_names(const Names *names, Name a, Name b) {
    return a == b ? 0 : strverscmp(names_text(names, a), names_text(names, b));
}

static int compare_series(const Sample *a, const Sample *b, const Names *names) {
    int order = COMPARE(a->run, b->run);
    if (!order && a->metric != b->metric)
        order = COMPARE(metric_place(names, a->metric), metric_place(names, b->metric));
    order = order ? order : compare_names(names, a->metric, b->metric);
    order = order ? order : compare_names(names, a->node, b->node);
    order = order ? order : compare_names(names, a->gpu, b->gpu);
    order = order ? order : COMPARE(a->high_water, b->high_water);
    return order ? order : COMPARE(a->attributed, b->attributed);
}

static int compare_samples(const void *left, const void *right, void *names) {
    const Sample *a = left, *b = right;
    int order = compare_series(a, b, names);
    order = order ? order : COMPARE(a->point.time, b->point.time);
    return order ? order : COMPARE(a->point.value, b->point.value);
}

/* The bounds are those of the latest sample. A limit within rounding of the request is the request.
 */
static void set_bounds(UsageSeries *series, const Sample *sample) {
    bool same = fabs(sample->limit - sample->request) <= sample->request / 200;
    series->bound_count = 0;
    if (sample->request > 0)
        series->bounds[series->bound_count++] =
            (UsageBound){"request", same ? sample->limit : sample->request};
    if (sample->limit > 0 && !same && sample->limit != sample->capacity)
        series->bounds[series->bound_count++] = (UsageBound){"limit", sample->limit};
    else if (sample->capacity > 0 && sample->capacity != sample->request)
        series->bounds[series->bound_count++] = (UsageBound){"capacity", sample->capacity};
}

static UsageSeries *begin_series(JobUsage *usage, const Sample *sample) {
    size_t place = metric_place(usage->names, sample->metric);
    bool known = place < COUNT_OF(METRICS);
    UsageSeries *series = vec_add(&usage->series);
    *series = (UsageSeries){.run = sample->run,
                            .metric = sample->metric,
                            .node = sample->node,
                            .gpu = sample->gpu,
                            .title = known ? METRICS[place].title
                                           : names_text(usage->names, sample->metric),
                            .unit = known ? METRICS[place].unit : UNIT_NUMBER,
                            .attributed = sample->attributed,
                            .high_water = sample->high_water};
    return series;
}

static void group_samples(JobUsage *usage, const Sample *samples, size_t count) {
    UsageSeries *series = NULL;
    for (const Sample *sample = samples; sample < samples + count; sample++) {
        if (!series || compare_series(sample - 1, sample, usage->names) != 0)
            series = begin_series(usage, sample);
        else if (compare_samples(sample - 1, sample, (void *)usage->names) == 0)
            continue; /* two copies of one file */
        vec_push(&series->points, sample->point);
        series->assumed = series->assumed || sample->assumed;
        if (sample->limit > 0 || sample->request > 0 || sample->capacity > 0)
            set_bounds(series, sample);
    }
}

/* Of two runs with one number, the one that was seen to start comes first. */
static int compare_runs(const void *left, const void *right) {
    const UsageRun *a = left, *b = right;
    return a->number != b->number ? COMPARE(a->number, b->number) : COMPARE(b->start, a->start);
}

/* Leaves one run for each number, including those that only samples name. */
static void settle_runs(JobUsage *usage) {
    VEC_EACH (series, &usage->series)
        vec_push(&usage->runs, (UsageRun){series->run, NO_TIME, NO_TIME});
    vec_sort(&usage->runs, compare_runs);
    size_t kept = 0;
    VEC_EACH (run, &usage->runs)
        if (!kept || usage->runs.items[kept - 1].number != run->number)
            usage->runs.items[kept++] = *run;
    usage->runs.count = kept;
}

void usage_collect(JobUsage *usage, const History *history, const Policy *policy, Name job,
                   const char *metrics) {
    *usage = (JobUsage){.names = history->names, .job = job};
    Collector collector = {usage, cluster_create(history->names), metrics, .ended_by = NO_TIME};
    collector.cluster->observer = (ClusterObserver){run_ending, NULL, &collector};
    VEC_EACH (event, &history->events) {
        cluster_apply(collector.cluster, event);
        if (event->kind == EVENT_SAMPLE)
            see_sample(&collector, event);
    }
    Events figures = usage_figures_of_job(history, policy, job, &usage->arena);
    VEC_EACH (figure, &figures)
        vec_push(&usage->figures, arena_copy(&usage->arena, figure, sizeof *figure));
    vec_free(&figures);
    for (Run *run = collector.cluster->live_runs; run; run = run->next_live)
        run_ending(&collector, run, NULL);
    if (collector.samples.count) {
        qsort_r(collector.samples.items, collector.samples.count, sizeof(Sample), compare_samples,
                history->names);
        group_samples(usage, collector.samples.items, collector.samples.count);
    }
    VEC_EACH (series, &usage->series)
        usage_series_summarise(series);
    settle_runs(usage);
    vec_free(&collector.samples);
    cluster_destroy(collector.cluster);
}

void usage_free(JobUsage *usage) {
    VEC_EACH (series, &usage->series)
        vec_free(&series->points);
    vec_free(&usage->series);
    vec_free(&usage->runs);
    vec_free(&usage->figures);
    arena_free(&usage->arena);
}

bool usage_find_job(const History *history, const char *typed, Name *job, Error *error) {
    Name other = NO_NAME;
    *job = NO_NAME;
    VEC_EACH (event, &history->events) {
        Slice suffix = names_slice(history->names, event->job);
        if (!event->job || !slice_take(&suffix, typed) || (suffix.length && suffix.data[0] != '.'))
            continue;
        if (*job && *job != event->job)
            other = *job;
        *job = event->job;
        if (!suffix.length)
            return true;
    }
    if (other)
        return FAIL(error, "'%s' could be %s%s or %s\n  give the whole id", typed,
                    JOB_ARG(history->names, other), names_text(history->names, *job));
    return *job ||
           FAIL(error,
                "these logs have no job '%s'\n  `leasetrace timeline` lists the jobs that ran",
                typed);
}
