/* This works out which facts, from several files, are about one run. No id is common to all
 * sources, so it goes by job, place and time. */
#include "parsers/htcondor/pool.h"

/* The facts come in time order, so the run that they belong to is among the last few. */
enum { RUNS_TRIED = 4 };

static Time begins(const RunFacts *facts) {
    if (!is_dated(facts->start))
        return facts->end.time;
    return facts->activated != NO_TIME ? MIN(facts->activated, facts->start.time)
                                       : facts->start.time;
}

static int compare_run_facts(const void *left, const void *right) {
    const RunFacts *a = *(const RunFacts *const *)left, *b = *(const RunFacts *const *)right;
    int order = COMPARE(a->job, b->job);
    order = order ? order : COMPARE(begins(a) / SECOND, begins(b) / SECOND);
    return order ? order : COMPARE(a, b);
}

/* The distance leaves out what the repeated hour of daylight saving leaves open. */
static Duration distance(Stamp a, Stamp b) {
    Duration plain = llabs(a.time - b.time);
    bool ambiguous = (a.time < b.time ? a.late : b.late) >= HOUR;
    return ambiguous ? MIN(plain, llabs(plain - HOUR)) : plain;
}

static bool places_differ(const RunFacts *a, const RunFacts *b) {
    const Place *left = &a->place, *right = &b->place;
    bool comparable = left->host && right->host && left->host_is_bare == right->host_is_bare;
    /* The queue may still show the partitionable slot. */
    bool slots_named =
        left->slot && right->slot && MIN(a->source_kind, b->source_kind) != FROM_QUEUE;
    /* An alias need not be the name that the slots go by. */
    bool hosts_named = !left->startd == !right->startd;
    return (comparable && hosts_named && left->host != right->host) ||
           (slots_named && left->slot != right->slot);
}

static bool lasts(const RunFacts *facts) {
    return is_dated(facts->end) && facts->end.time / SECOND > facts->start.time / SECOND;
}

static bool is_later_run(const RunFacts *run, const RunFacts *facts) {
    bool starts_later = facts->start.time / SECOND > run->start.time / SECOND;
    bool same_file =
        run->source_kind == facts->source_kind && run->start_ref.source == facts->start_ref.source;
    /* In one log or history, a later start is another run. So is the same start after a run that
     * failed at once. */
    if (same_file && !starts_later && lasts(run) && lasts(facts))
        return false;
    if (same_file && !is_poll(run->source_kind))
        return starts_later || run->end.time != facts->end.time;
    bool one_clock =
        stamped_by_startd(run->end_source_kind) == stamped_by_startd(facts->source_kind) ||
        run->source_kinds & facts->source_kinds;
    bool hour_is_certain = run->end.late < HOUR && run->start.late < HOUR;
    bool after_end = is_dated(run->end) && begins(facts) / SECOND >= run->end.time / SECOND;
    return one_clock && hour_is_certain && starts_later && after_end;
}

/* The run is open, and the end has no start. The job may have been evicted and run again unseen. */
static bool could_end(const Pool *pool, const RunFacts *run, const RunFacts *ending,
                      Duration near) {
    if (run_ends_on_other_gpus(pool->names, run, ending))
        return false;
    if (run->source_kind == FROM_EVENT_LOG)
        return true;
    bool began_after_last_sight = ending->activated > run->seen + near;
    return ending->cpus && !began_after_last_sight;
}

static bool could_merge(const Pool *pool, const RunFacts *run, const RunFacts *facts) {
    Duration near = ONE_MOMENT + pool->reconciler->policy->clock_skew;
    if (!is_dated(facts->start))
        return is_dated(run->end) ? distance(run->end, facts->end) <= near
                                  : could_end(pool, run, facts, near);
    /* One job does not take the same GPUs twice at once, whatever a record says of the slot. */
    bool is_one_hold = run->gpus && run->gpus == facts->gpus &&
                       run->place.host == facts->place.host &&
                       run->start.time / SECOND == facts->start.time / SECOND;
    if ((places_differ(run, facts) && !is_one_hold) || is_later_run(run, facts))
        return false;
    /* What only the slot or the queue has seen so far may have been moving its files. */
    bool preparing = run->source_kind <= FROM_SLOT_AD && !is_dated(run->end) &&
                     facts->source_kind == FROM_EVENT_LOG && run->place.slot == facts->place.slot;
    bool same_start = distance(run->start, facts->start) <= near;
    bool same_activation = facts->activated != NO_TIME && run->activated == facts->activated;
    bool overlaps = begins(facts) < run_last_seen(run);
    return same_start || same_activation || overlaps || preparing;
}

static RunFacts *find_run(Pool *pool, const CondorJob *job, const RunFacts *facts) {
    RunFacts *best = NULL;
    Duration least = FOREVER;
    for (uint32_t back = 1; back <= MIN(job->run_count, RUNS_TRIED); back++) {
        RunFacts *run = &pool->attempts.items[pool->attempts.count - back].run;
        assert(run->job == facts->job);
        Duration gap = is_dated(facts->start) ? distance(run->start, facts->start) : back;
        gap += is_dated(facts->end) && is_dated(run->end) ? distance(run->end, facts->end) : 0;
        if (gap < least && (is_dated(facts->start) || back == 1 || is_dated(run->end)) &&
            could_merge(pool, run, facts)) {
            least = gap;
            best = run;
        }
    }
    return best;
}

/* No file has this end's start. Without GPUs of its own, it may be a job that never began. */
static bool supply_start(const CondorJob *job, RunFacts *ending) {
    if (!ending->gpus || (ending->outcome != RUN_EXITED && job->source))
        return false;
    ending->start = ending->activated != NO_TIME
                        ? (Stamp){ending->activated, 2 * SECOND, 2 * SECOND}
                        : (Stamp){ending->end.time, UNKNOWN_SLACK, REST_OF_SECOND};
    ending->start_ref = ending->end_ref;
    ending->activated = NO_TIME;
    return true;
}

/* An eviction or a hold may come before the job has begun to execute. */
static bool shows_a_gpu_run(const RunFacts *ending) {
    bool executed = ending->outcome == RUN_EXITED || ending->exit.executed_s > 0;
    return executed && ending->gpu_count != 0;
}

static void add_attempt(Pool *pool, CondorJob *job, const RunFacts *facts) {
    Attempt attempt = {*facts, .sharer_came = NO_TIME};
    if (is_dated(facts->start) || supply_start(job, &attempt.run)) {
        vec_push(&pool->attempts, attempt);
        job->run_count++;
        job->ran_unseen |= !is_dated(facts->start) && attempt.run.start.early == UNKNOWN_SLACK;
    } else if (shows_a_gpu_run(facts)) {
        job->ran_unseen = true;
    } else if (facts->asked_gpus == 0 && job->asked_gpus == UNKNOWN_COUNT) {
        job->asked_gpus = 0;
    }
}

static void reconcile_job(Pool *pool, RunFacts *const *run_facts, size_t count) {
    CondorJob *job = &pool->condor->jobs.items[run_facts[0]->job];
    job->first_run = (uint32_t)pool->attempts.count;
    for (size_t i = 0; i < count; i++) {
        RunFacts *run = find_run(pool, job, run_facts[i]);
        if (run)
            run_facts_merge(run, run_facts[i]);
        else
            add_attempt(pool, job, run_facts[i]);
    }
    uint32_t number = 0;
    for (size_t i = job->first_run; i < pool->attempts.count; i++)
        number = pool->attempts.items[i].run.number =
            MAX(number + 1, pool->attempts.items[i].run.number);
    pool->missing_runs += job->asked_gpus ? MAX(number, (uint32_t)job->starts) - job->run_count : 0;
}

/* Jobs of two schedds, or of two lives of one, may have the same id. */
static void make_names_unique(Pool *pool) {
    Condor *condor = pool->condor;
    Map uses = {0};
    Name schedds[2] = {0};
    VEC_EACH (job, &condor->jobs) {
        for (int kind = 0; kind < 2; kind++) {
            Name schedd = job->origins[kind].schedd;
            pool->several_schedds |= schedd && schedds[kind] && schedd != schedds[kind];
            schedds[kind] = schedd ? schedd : schedds[kind];
        }
        if (job->same_id)
            job->name = names_printf(pool->names, "%s#%u", names_text(pool->names, job->id),
                                     ++*map_slot(&uses, job->id) + 1);
    }
    map_free(&uses);
}

void pool_merge_runs(Pool *pool) {
    VEC(RunFacts *) order = {0};
    pool->unseen_runs = NO_SPAN;
    VEC_EACH (facts, &pool->condor->run_facts)
        vec_push(&order, facts);
    vec_sort(&order, compare_run_facts);
    vec_reserve(&pool->attempts, order.count);
    for (size_t first = 0, end = 0; first < order.count; first = end) {
        while (end < order.count && order.items[end]->job == order.items[first]->job)
            end++;
        size_t count = run_facts_drop_copies(order.items + first, end - first);
        hint_zone_from_runs(pool, order.items + first, count);
        reconcile_job(pool, order.items + first, count);
    }
    hint_zone_from_submissions(pool);
    make_names_unique(pool);
    vec_free(&order);
    vec_free(&pool->condor->run_facts);
}
