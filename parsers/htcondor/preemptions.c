/* This finds the preemptions. An eviction names no preemptor and a match names no victim, so they
 * are joined by slot and time. */
#include "parsers/htcondor/pool.h"

/* A successor, which may have files to move, starts within this long of the victim's end. */
#define SUCCESSION (10 * MINUTE)

static int compare_slots(const Place *a, const Place *b) {
    int order = COMPARE(a->startd, b->startd);
    return order ? order : COMPARE(a->slot, b->slot);
}

static int compare_slot_and_start(const void *left, const void *right) {
    const RunFacts *a = &(*(Attempt *const *)left)->run, *b = &(*(Attempt *const *)right)->run;
    int order = compare_slots(&a->place, &b->place);
    return order ? order : COMPARE(a->start.time, b->start.time);
}

static int compare_by_slot(const void *left, const void *right) {
    int order = compare_slot_and_start(left, right);
    return order ? order : COMPARE(*(Attempt *const *)left, *(Attempt *const *)right);
}

/* This gives the index of the run that began last on the slot before that time, or `count`. */
static size_t run_before(const Attempts *runs, const Place *place, Time time) {
    const Attempt *key = &(Attempt){.run = {.place = *place, .start = {time}}};
    size_t later = vec_lower_bound(runs, &key, compare_slot_and_start);
    assert(later <= runs->count);
    bool found = later && compare_slots(&runs->items[later - 1]->run.place, place) == 0;
    return found ? later - 1 : runs->count;
}

static Attempt *successor(const Attempts *runs, size_t index) {
    const Attempt *victim = runs->items[index];
    Attempt *next = index + 1 < runs->count ? runs->items[index + 1] : NULL;
    return next && compare_slots(&next->run.place, &victim->run.place) == 0 &&
                   next->run.job != victim->run.job
               ? next
               : NULL;
}

/* A job that finished while the startd let it retire was not preempted. */
static bool may_be_victim(const Pool *pool, const Attempt *attempt, Time ordered) {
    const RunFacts *run = &attempt->run;
    const CondorJob *job = attempt_job(pool, attempt);
    bool ran_again = !attempt_is_last(pool, attempt) || job->starts > (int32_t)run->number;
    bool evicted = run->outcome == RUN_EVICTED || run->outcome == RUN_PREEMPTED ||
                   (run->outcome == RUN_OVER && ran_again);
    return evicted && is_dated(run->end) &&
           run->end.time + run->end.late + pool->reconciler->policy->clock_skew >= ordered;
}

static Preemption *preemption_of(Pool *pool, Map *entries, Attempt *victim) {
    uint32_t *entry = map_slot(entries, (uint64_t)(victim - pool->attempts.items));
    if (!*entry) {
        vec_push(&pool->preemptions, (Preemption){victim, .at = victim->run.end});
        *entry = (uint32_t)pool->preemptions.count;
    }
    return &pool->preemptions.items[*entry - 1];
}

static void take_match(Pool *pool, const Attempts *runs, Map *entries,
                       const PreemptingMatch *match) {
    size_t index = run_before(runs, &match->place, match->at.time);
    if (index == runs->count || !may_be_victim(pool, runs->items[index], match->at.time))
        return;
    Attempt *next = successor(runs, index);
    /* The startd may have turned the match down. */
    if (!next || attempt_job(pool, next)->id != match->job)
        return;
    Preemption *preemption = preemption_of(pool, entries, runs->items[index]);
    const PreemptingMatch *known = preemption->match;
    if (known && (known->at.time > match->at.time ||
                  (known->at.time == match->at.time && !isnan(known->rank))))
        return;
    preemption->match = match;
    preemption->preemptor = next;
    preemption->at = match->at;
}

/* Without a match, the preemptor is the job that had the slot next, if it came soon enough. */
static void infer_preemptor(Preemption *preemption, Attempt *next) {
    if (!next || preemption->match)
        return;
    Duration gap = next->run.start.time - attempt_end(preemption->victim);
    bool activation_is_known = next->run.activated != NO_TIME || next->run.start_log;
    bool soon = activation_is_known ? next->before || gap < MINUTE : gap < SUCCESSION;
    preemption->preemptor = soon ? next : NULL;
}

static void take_order(Pool *pool, const Attempts *runs, Map *entries, const DaemonEvent *order) {
    size_t index = run_before(runs, &order->place, order->at.time);
    if (index == runs->count || !may_be_victim(pool, runs->items[index], order->at.time))
        return;
    Preemption *preemption = preemption_of(pool, entries, runs->items[index]);
    preemption->order = order;
    preemption->at = preemption->match ? preemption->at : order->at;
    infer_preemptor(preemption, successor(runs, index));
}

static int compare_times(const void *left, const void *right) {
    const Preemption *a = left, *b = right;
    int order = COMPARE(a->at.time, b->at.time);
    return order ? order : COMPARE(a->victim, b->victim);
}

static void settle(Pool *pool, Preemption *preemption) {
    RunFacts *run = &preemption->victim->run;
    Attempt *preemptor = preemption->preemptor;
    Time latest = preemptor ? MIN(run->end.time, preemptor->run.start.time) : run->end.time;
    preemption->at.time = MAX(MIN(preemption->at.time, latest), run->start.time);
    run->outcome = RUN_PREEMPTED;
    preemption->victim->in_preemption = true;
    if (preemptor)
        preemptor->in_preemption = preemptor->preempts = true;
}

/* Sorting the runs by slot is slow, and most event logs give no reason for it. */
static bool may_have_preemptions(const Pool *pool) {
    VEC_EACH (attempt, &pool->attempts)
        if (attempt->run.outcome == RUN_PREEMPTED)
            return true;
    return pool->condor->matches.count || pool->condor->daemon_events.count;
}

static void join_by_slot(Pool *pool) {
    const Condor *condor = pool->condor;
    Attempts runs = {0};
    Map entries = {0};
    VEC_EACH (attempt, &pool->attempts)
        if (attempt->run.place.slot && attempt->run.place.startd)
            vec_push(&runs, attempt);
    vec_sort(&runs, compare_by_slot);
    VEC_EACH (match, &condor->matches)
        take_match(pool, &runs, &entries, match);
    VEC_EACH (event, &condor->daemon_events)
        if (event->kind == PREEMPTING_BY_RANK || event->kind == PREEMPTING_BY_USER)
            take_order(pool, &runs, &entries, event);
    for (size_t i = 0; i < runs.count; i++)
        if (runs.items[i]->run.outcome == RUN_PREEMPTED && is_dated(runs.items[i]->run.end))
            infer_preemptor(preemption_of(pool, &entries, runs.items[i]), successor(&runs, i));
    vec_free(&runs);
    map_free(&entries);
}

void pool_find_preemptions(Pool *pool) {
    if (may_have_preemptions(pool))
        join_by_slot(pool);
    VEC_EACH (preemption, &pool->preemptions)
        settle(pool, preemption);
    vec_sort(&pool->preemptions, compare_times);
    VEC_EACH (attempt, &pool->attempts)
        pool->unexplained_evictions += attempt->run.outcome == RUN_EVICTED &&
                                       attempt->run.gpu_count && !attempt->run.start_log;
}
