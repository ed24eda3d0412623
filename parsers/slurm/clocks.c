/* Sources are compared through the jobs that they share. Epoch times against local ones reveal the
 * zone; a node's stamps against the controller's reveal how far its clock is off. */
#include "parsers/input/clocks.h"
#include "core/base/bitset.h"
#include "parsers/slurm/reconcile.h"

#define QUARTER_HOUR (15 * MINUTE)

/* The start of a job that started only once, by the sources with local times or by the others. */
static Moment only_start(Work *work, Name job, bool epoch) {
    Moment start = {0};
    FACTS_EACH (fact, work, job) {
        if (epoch || fact->kind != FACT_START)
            continue;
        if (known(start) && !is_near(start.time, fact->at.time))
            return (Moment){0};
        start = fact->at;
    }
    RECORDS_EACH (record, work, job) {
        if (record->epoch != epoch || record->start.time == NO_TIME || record->origin == FROM_STEPS)
            continue;
        if (known(start) && !is_near(start.time, record->start.time))
            return (Moment){0};
        start = known(start) ? start : moment_of(record->start, record->ref);
    }
    return start;
}

/* A node's lines give no hint. If its clock is an hour off, that is skew, and is measured below. */
static void hint_zone(Work *work, Name job, Time utc) {
    FACTS_EACH (fact, work, job)
        if (fact->kind == FACT_START)
            clocks_hint(work->reconciler->clocks, fact->at.ref, fact->at.time, utc);
    RECORDS_EACH (record, work, job)
        if (!record->epoch && record->start.time != NO_TIME && record->origin != FROM_STEPS)
            clocks_hint(work->reconciler->clocks, record->ref, record->start.time, utc);
}

void slurm_compare_clocks(void *facts, Reconciler *reconciler) {
    Work work = {.site = facts, .reconciler = reconciler, .names = reconciler->names};
    slurm_index_jobs(&work);
    VEC_EACH (job, &work.index.jobs) {
        Moment utc = only_start(&work, *job, true);
        if (known(utc) && known(only_start(&work, *job, false)))
            hint_zone(&work, *job, utc.time);
    }
    slurm_index_free(&work.index);
}

/* Snapshots follow the first record of theirs that is moved. */
static void shift_snapshots(Site *site, Bitset *shifted, const JobRecord *record, Duration by) {
    const uint32_t indexes[] = {record->latest_snapshot, record->last_snapshot + 1};
    for (size_t i = 0; record->origin == FROM_SNAPSHOT && i < COUNT_OF(indexes); i++) {
        JobSnapshot *snapshot = &site->snapshots.items[indexes[i]];
        if (bitset_has(shifted, indexes[i]))
            continue;
        bitset_put(shifted, indexes[i], true);
        snapshot->poll.time += known(snapshot->poll) ? by : 0;
        snapshot->shown.time += by;
    }
}

static void shift_record(JobRecord *record, Duration by) {
    Time *times[] = {&record->submit.time, &record->start.time, &record->end.time,
                     &record->steps_end};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        *times[i] += *times[i] && *times[i] != NO_TIME ? by : 0;
}

/* How far local times are from epoch times for this job; false if it cannot tell. */
static bool zone_error(Work *work, Name job, Duration *error) {
    Moment utc = only_start(work, job, true);
    Moment local = known(utc) ? only_start(work, job, false) : (Moment){0};
    if (!known(local))
        return false;
    Duration rounded = llround((double)(local.time - utc.time) / QUARTER_HOUR) * QUARTER_HOUR;
    if (!is_near(local.time - utc.time, rounded))
        return false;
    *error = rounded;
    return true;
}

/* The hints have put local times right, unless --tz insists on another zone. Then the epoch times
 * are moved instead, or every job would seem to have run twice. */
static void align_zones(Work *work) {
    bool any_epoch = false;
    VEC_EACH (record, &work->site->records)
        any_epoch = any_epoch || record->epoch;
    Duration error = 0;
    Bitset shifted = {0};
    VEC_EACH (job, &work->index.jobs)
        if (!any_epoch || zone_error(work, *job, &error))
            break;
    for (size_t i = 0; any_epoch && i < work->index.jobs.count; i++) {
        zone_error(work, work->index.jobs.items[i], &error);
        RECORDS_EACH (record, work, work->index.jobs.items[i])
            if (record->epoch && error) {
                shift_record(record, error);
                shift_snapshots(work->site, &shifted, record, error);
            }
    }
    vec_free(&shifted);
}

/* How far one node's stamps in one file are ahead of the controller's. */
typedef struct Skew {
    NodeId node;
    uint32_t source;
    VEC(Duration) at_ends; /* both log a script's end within a few ms */
    Duration at_starts;    /* the least; a launch follows the start, but may be late */
    bool has_starts;
    Duration ahead;
} Skew;

typedef struct Skews {
    VEC(Skew) all;
    Map index;
} Skews;

static Skew *skew_of(Skews *skews, NodeId node, uint32_t source) {
    uint32_t *slot = map_slot(&skews->index, map_key(node, source));
    if (!*slot) {
        vec_push(&skews->all, (Skew){node, source});
        *slot = (uint32_t)skews->all.count;
    }
    return &skews->all.items[*slot - 1];
}

static size_t count_logged_starts(Work *work, Name job) {
    size_t starts = 0;
    FACTS_EACH (fact, work, job)
        starts += fact->kind == FACT_START;
    return starts;
}

static void measure_job(Work *work, Skews *skews, Name job, Name script) {
    const JobFact *complete = NULL;
    size_t launches = 0;
    FACTS_EACH (fact, work, job) {
        complete = fact->kind == FACT_COMPLETE ? fact : complete;
        launches += fact->kind == FACT_LAUNCH && fact->other == script;
    }
    Moment start = launches == 1 ? only_start(work, job, false) : (Moment){0};
    if (launches == 1 && !known(start) && count_logged_starts(work, job) < 2)
        start = only_start(work, job, true);
    FACTS_EACH (fact, work, job) {
        if (!known(start) || !fact_is_of_node(fact) || fact->other != script)
            continue;
        Skew *skew = skew_of(skews, fact->node, fact->at.ref.source);
        /* The part of the delay that rounding cannot explain. */
        Duration delay = fact->at.time - start.time;
        delay = delay > 0 ? MAX(delay - start.late, 0) : MIN(delay + fact->at.late, 0);
        if (fact->kind == FACT_DONE && complete && !complete->at.late && !fact->at.late)
            vec_push(&skew->at_ends, fact->at.time - complete->at.time);
        if (fact->kind == FACT_LAUNCH &&
            (!skew->has_starts || llabs(delay) < llabs(skew->at_starts)))
            skew->at_starts = delay;
        skew->has_starts = skew->has_starts || fact->kind == FACT_LAUNCH;
    }
}

static int compare_durations(const void *a, const void *b) {
    return COMPARE(*(const Duration *)a, *(const Duration *)b);
}

/* Either measure can only overstate how far ahead the node is, so the lesser is the better. */
static void settle_skew(Work *work, Skew *skew) {
    vec_sort(&skew->at_ends, compare_durations);
    Duration ahead = skew->at_starts;
    if (skew->at_ends.count)
        ahead = MIN(ahead, skew->at_ends.items[(skew->at_ends.count - 1) / 2]);
    vec_free(&skew->at_ends);
    skew->ahead = llabs(ahead) < SECOND / 2 ? 0 : ahead;
    if (llabs(ahead) > work->reconciler->policy->clock_skew)
        history_warn(work->reconciler->history,
                     "%s: %s's stamps are %s %s the controller's; they were moved to match",
                     work->reconciler->history->sources.items[skew->source - 1].path,
                     names_text(work->names, node_at(work, skew->node)->name),
                     duration_readable(llabs(ahead)).text, ahead > 0 ? "ahead of" : "behind");
}

static void correct(const Skews *skews, NodeId node, Moment *at) {
    uint32_t slot = map_get(&skews->index, map_key(node, at->ref.source));
    if (slot && slot <= skews->all.count && at->time != UNDATED)
        at->time -= skews->all.items[slot - 1].ahead;
}

static void align_nodes(Work *work) {
    Site *site = work->site;
    Skews skews = {0};
    Name scripts[] = {names_find(work->names, SLICE("batch")),
                      names_find(work->names, SLICE("prolog"))};
    for (const Name *script = scripts; script < scripts + COUNT_OF(scripts); script++)
        for (size_t i = 0; *script && site->job_facts.count && i < work->index.jobs.count; i++)
            measure_job(work, &skews, work->index.jobs.items[i], *script);
    VEC_EACH (skew, &skews.all)
        settle_skew(work, skew);
    VEC_EACH (fact, &site->job_facts)
        if (fact_is_of_node(fact))
            correct(&skews, fact->node, &fact->at);
    VEC_EACH (node_record, &site->node_records)
        correct(&skews, node_record->node, &node_record->at);
    VEC_EACH (span, &site->withheld) {
        Moment *moments[] = {&span->before, &span->first, &span->last, &span->after};
        for (size_t i = 0; i < COUNT_OF(moments); i++)
            correct(&skews, span->node, moments[i]);
    }
    VEC_EACH (restart, &site->restarts)
        correct(&skews, restart->node, &restart->at);
    vec_free(&skews.all);
    map_free(&skews.index);
}

void slurm_align_clocks(Work *work) {
    align_zones(work);
    align_nodes(work);
}
