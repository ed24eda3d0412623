/* Puts a job's facts in the order in which they are matched, and a run's in the order of time. */
#include "parsers/batch/batch_internal.h"

Time fact_anchor(const JobFact *fact) {
    return is_dated(fact->start) ? fact->start.time
           : is_dated(fact->at)  ? fact->at.time
                                 : fact->submitted;
}

/* By content, so that the order of the files does not matter. */
static int compare_facts(const void *left, const void *right, void *batch) {
    const JobFact *a = &(*(const StoredFact *const *)left)->fact,
                  *b = &(*(const StoredFact *const *)right)->fact;
    int order = COMPARE(fact_anchor(a), fact_anchor(b));
    order = order ? order : COMPARE(is_dated(b->start), is_dated(a->start));
    order = order ? order : COMPARE(MAX(a->at.time, a->seen), MAX(b->at.time, b->seen));
    order = order ? order : COMPARE(a->kind, b->kind);
    if (!order && a->ref.source != b->ref.source)
        order = strcmp(batch_path(batch, a->ref), batch_path(batch, b->ref));
    return order ? order : COMPARE(a->ref.line, b->ref.line);
}

/* A repeated start matches its run again, but a repeated requeue or release would count twice. */
static bool repeats(const JobFact *fact, const JobFact *before) {
    bool counts = fact->kind == FACT_REQUEUED || fact->kind == FACT_RELEASED;
    return counts && fact->kind == before->kind && !is_dated(fact->start) &&
           !is_dated(before->start) && fact->at.time == before->at.time &&
           fact->slots == before->slots;
}

static size_t drop_repeats(StoredFact **facts, size_t count) {
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (!repeats(&facts[i]->fact, &facts[kept - 1]->fact))
            facts[kept++] = facts[i];
    return kept;
}

static int compare_start_to_time(const void *fact, const void *time) {
    return COMPARE((*(const JobFact *const *)fact)->start.time, *(const Time *)time);
}

/* After a restart from a checkpoint, some schedulers still give the job's first start. It returns
 * whether the job has such a restart. */
static bool move_to_restarts(StoredFact **facts, size_t count) {
    VEC(const JobFact *) restarts = {0};
    for (size_t i = 0; i < count; i++)
        if (facts[i]->fact.restarts)
            vec_push(&restarts, &facts[i]->fact);
    if (!restarts.count)
        return false;
    for (size_t i = 0; i < count; i++) {
        JobFact *fact = &facts[i]->fact;
        Time latest = fact_latest(fact);
        size_t earlier_restarts = vec_lower_bound(&restarts, &latest, compare_start_to_time);
        const JobFact *restart = earlier_restarts ? restarts.items[earlier_restarts - 1] : NULL;
        if (restart && !fact->restarts && is_dated(fact->start) &&
            fact->start.time <= restart->start.time + SAME_START)
            fact->start = restart->start;
    }
    vec_free(&restarts);
    return true;
}

size_t batch_order_job(Batch *batch, StoredFact **facts, size_t count) {
    qsort_r(facts, count, sizeof *facts, compare_facts, batch);
    if (move_to_restarts(facts, count))
        qsort_r(facts, count, sizeof *facts, compare_facts, batch);
    return drop_repeats(facts, count);
}

/* A listing is stamped before it is made. In a log, the lines of one second are in order. */
static int compare_times(const void *left, const void *right) {
    const JobFact *a = &(*(const StoredFact *const *)left)->fact,
                  *b = &(*(const StoredFact *const *)right)->fact;
    int order = COMPARE(fact_latest(a), fact_latest(b));
    order = order ? order : COMPARE(b->polled, a->polled);
    order = order ? order : COMPARE(a->ref.line, b->ref.line);
    return order ? order : COMPARE(a->kind, b->kind);
}

void batch_order_run(Batch *batch, const MatchedRun *run) {
    batch->course.count = 0;
    bool is_in_order = true;
    for (size_t i = 0; i < run->fact_count; i++) {
        vec_push(&batch->course, run->facts[i]);
        is_in_order =
            is_in_order && (i == 0 || compare_times(run->facts + i - 1, run->facts + i) <= 0);
    }
    if (!is_in_order)
        vec_sort(&batch->course, compare_times);
}
