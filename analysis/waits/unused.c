/* This file adds up each run's readings by the kind of source, and believes the kind that covers
 * most of the run, so that two sources never count one hour twice. */
#include "analysis/waits/unused.h"

#include "core/checks/usage_figures.h"

#include <assert.h>

#define UNUSED_BELOW 0.05
/* Two readings further apart than this say nothing of the time between them. */
#define LONGEST_STEP HOUR

typedef enum ReadingKind { OF_GPU, OF_JOB, OF_FIGURE, READING_KIND_COUNT } ReadingKind;

typedef struct RunUse {
    Time start, end; /* `end` is NO_TIME while it runs */
    int32_t gpus;
    UnusedTime by_kind[READING_KIND_COUNT];
} RunUse;

typedef struct LastReading {
    Time time;
    bool is_unused;
} LastReading;

typedef struct Finder {
    Cluster *cluster;
    const Selection *selection;
    Name job, gpu_util, gpu_mem_kb;
    VEC(RunUse) runs;
    Map run_of_number; /* by job and run; index + 1 */
    VEC(LastReading) readings;
    Map reading_of_series; /* by run and GPU; index + 1 */
    /* A scheduler that does not measure its GPUs may report zero for every job. */
    bool measures_jobs;
} Finder;

static RunUse *find_run(const Finder *finder, Name job, uint32_t number) {
    uint32_t slot = map_get(&finder->run_of_number, map_key(job, number));
    return slot ? &finder->runs.items[slot - 1] : NULL;
}

static void see_start(Finder *finder, const Run *run) {
    if (run->gpus <= 0 || run->shares || (finder->job && finder->job != run->job->id) ||
        !selection_has_user(finder->selection, run->request->user))
        return;
    RunUse *use = find_run(finder, run->job->id, run->number);
    if (!use) {
        use = vec_add(&finder->runs);
        *use = (RunUse){run->start.time, NO_TIME};
        for (ReadingKind kind = 0; kind < READING_KIND_COUNT; kind++)
            use->by_kind[kind] = (UnusedTime){run->job->id, run->request->user};
        *map_slot(&finder->run_of_number, map_key(run->job->id, run->number)) =
            (uint32_t)finder->runs.count;
    }
    use->gpus = run->gpus;
}

static void run_ending(void *context, Run *run, const Event *event) {
    RunUse *use = find_run(context, run->job->id, run->number);
    if (use)
        use->end = event->time;
}

static void add_period(const Finder *finder, UnusedTime *total, Time from, const Event *reading,
                       Time until, int32_t gpus, bool is_unused) {
    Duration length = MIN(until, finder->selection->until) - MAX(from, finder->selection->since);
    double hours = (double)MAX(length, 0) * gpus / HOUR;
    total->measured_hours += hours;
    if (!is_unused || hours <= 0)
        return;
    total->ref = total->hours > 0 ? total->ref : reading->ref;
    total->hours += hours;
}

/* A GPU's own reading is about the job that has it alone. */
static const Run *run_of_sample(const Cluster *cluster, const Event *sample) {
    if (sample->job)
        return cluster_run(cluster, sample->job, sample->run);
    uint32_t index = cluster_gpu(cluster, sample->gpu);
    const Gpu *gpu = index == NO_INDEX ? NULL : &cluster->gpus.items[index];
    return gpu && gpu->holder_count == 1 ? gpu->holds->run : NULL;
}

static void see_sample(Finder *finder, const Event *sample) {
    const Detail *detail = event_detail(sample);
    bool is_of_gpus = detail->metric == finder->gpu_util || detail->metric == finder->gpu_mem_kb;
    finder->measures_jobs |= is_of_gpus && !sample->gpu && detail->value > 0;
    if (detail->metric != finder->gpu_util || isnan(detail->value))
        return;
    const Run *run = run_of_sample(finder->cluster, sample);
    RunUse *use = run ? find_run(finder, run->job->id, run->number) : NULL;
    if (!use)
        return;
    LastReading reading = {sample->time, detail->value < UNUSED_BELOW};
    uint32_t *slot = map_slot(&finder->reading_of_series,
                              map_key((uint32_t)(use - finder->runs.items), sample->gpu));
    if (!*slot) {
        vec_push(&finder->readings, reading);
        *slot = (uint32_t)finder->readings.count;
    }
    LastReading *last = &finder->readings.items[*slot - 1];
    if (reading.time - last->time <= LONGEST_STEP)
        add_period(finder, &use->by_kind[sample->gpu ? OF_GPU : OF_JOB], last->time, sample,
                   reading.time, sample->gpu ? 1 : use->gpus, last->is_unused && reading.is_unused);
    *last = reading;
}

/* A figure with a cause is known to be spoiled, and accuses no one. */
static void see_figure(void *context, const Event *figure, size_t run_number) {
    Finder *finder = context;
    const Detail *detail = event_detail(figure);
    RunUse *use = find_run(finder, figure->job, (uint32_t)run_number);
    if (!use || detail->cause || isnan(detail->value) || figure->flags & EVENT_DOUBT ||
        use->by_kind[OF_FIGURE].measured_hours > 0)
        return;
    add_period(finder, &use->by_kind[OF_FIGURE], use->start, figure,
               use->end == NO_TIME ? figure->time : use->end, use->gpus,
               detail->value < UNUSED_BELOW);
}

static uint32_t run_number_of(const Cluster *cluster, const Event *event) {
    const Job *job = cluster_job(cluster, event->job);
    return event->run || !job ? event->run : job->last_run;
}

static void follow(Finder *finder, const Case *the_case) {
    UsageFigures *figures = usage_figures_create(finder->cluster->names, &the_case->checker.policy,
                                                 (FigureSink){see_figure, finder});
    VEC_EACH (event, &the_case->history.events) {
        cluster_apply(finder->cluster, event);
        if (event->kind == EVENT_ASSIGN)
            see_start(finder, finder->cluster->assigned);
        else if (event->kind == EVENT_SAMPLE)
            see_sample(finder, event);
        else if (KIND_BIT(event->kind) & FIGURE_KINDS)
            usage_figures_add(figures, event, run_number_of(finder->cluster, event));
    }
    usage_figures_finish(figures);
}

static const UnusedTime *best_account(const Finder *finder, const RunUse *use) {
    const UnusedTime *best = &use->by_kind[OF_GPU];
    if (finder->measures_jobs && use->by_kind[OF_JOB].measured_hours > best->measured_hours)
        best = &use->by_kind[OF_JOB];
    /* A mean over the whole run hides the hours that readings show. */
    const UnusedTime *figure = &use->by_kind[OF_FIGURE];
    return figure->hours > best->hours || best->measured_hours == 0 ? figure : best;
}

static void add_to_row(UnusedTimes *rows, Map *row_of_name, Name name, UnusedTime time) {
    uint32_t *slot = map_slot(row_of_name, name);
    if (!*slot) {
        vec_push(rows, (UnusedTime){time.job, time.user});
        *slot = (uint32_t)rows->count;
    }
    UnusedTime *row = &rows->items[*slot - 1];
    assert(row);
    row->ref = row->hours > 0 ? row->ref : time.ref;
    row->hours += time.hours;
    row->measured_hours += time.measured_hours;
}

static int compare_rows(const void *left, const void *right, void *names) {
    const UnusedTime *a = left, *b = right;
    if (a->hours != b->hours)
        return COMPARE(b->hours, a->hours);
    return strverscmp(names_text(names, a->job ? a->job : a->user),
                      names_text(names, b->job ? b->job : b->user));
}

static void rank_rows(UnusedTimes *rows, Names *names) {
    vec_keep_if(row, rows, row->hours > 0);
    if (rows->count)
        qsort_r(rows->items, rows->count, sizeof(UnusedTime), compare_rows, names);
}

static UnusedGpus add_up(const Finder *finder) {
    UnusedGpus unused = {0};
    Map row_of_job = {0}, row_of_user = {0};
    VEC_EACH (use, &finder->runs) {
        UnusedTime time = *best_account(finder, use);
        unused.hours += time.hours;
        unused.measured_hours += time.measured_hours;
        add_to_row(&unused.by_job, &row_of_job, time.job, time);
        time.job = NO_NAME;
        add_to_row(&unused.by_user, &row_of_user, time.user, time);
    }
    map_free(&row_of_job);
    map_free(&row_of_user);
    rank_rows(&unused.by_job, finder->cluster->names);
    rank_rows(&unused.by_user, finder->cluster->names);
    return unused;
}

static bool has_readings(const History *history) {
    VEC_EACH (event, &history->events)
        if (event->kind == EVENT_SAMPLE || event->kind == EVENT_USAGE)
            return true;
    return false;
}

UnusedGpus unused_gpus_find(const Case *the_case, const Selection *selection, Name job) {
    if (!has_readings(&the_case->history))
        return (UnusedGpus){0};
    Names *names = the_case->history.names;
    Finder finder = {cluster_create(names), selection, job, names_add_string(names, "gpu_util"),
                     names_add_string(names, "gpu_mem_kb")};
    snapshot_restore(&the_case->start, finder.cluster);
    finder.cluster->observer = (ClusterObserver){.run_ending = run_ending, .context = &finder};
    follow(&finder, the_case);
    UnusedGpus unused = add_up(&finder);
    cluster_destroy(finder.cluster);
    vec_free(&finder.runs);
    vec_free(&finder.readings);
    map_free(&finder.run_of_number);
    map_free(&finder.reading_of_series);
    return unused;
}

void unused_gpus_free(UnusedGpus *unused) {
    vec_free(&unused->by_job);
    vec_free(&unused->by_user);
}
