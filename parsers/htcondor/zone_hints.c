/* This learns the zone from moments that both a log and an ad record, since logs are in local time
 * and ads in epoch seconds. It also counts those that contradict the zone in use. */
#include "parsers/htcondor/pool.h"
#include "parsers/input/clocks.h"

static void hint(Pool *pool, Ref ref, Stamp local, Time utc) {
    Duration apart = llabs(local.time - utc);
    if (local.late >= HOUR)
        return;
    if (pool->gives_hints)
        clocks_hint(pool->reconciler->clocks, ref, local.time, utc);
    if (apart < MINUTE) {
        pool->zone_agreements++;
    } else if ((apart + 3 * SECOND) % QUARTER_HOUR <= 6 * SECOND) {
        pool->zone_conflict = pool->zone_conflicts++ ? pool->zone_conflict : ref;
    }
}

/* Only a job that ran once leaves no doubt about which starts are the same. */
void hint_zone_from_runs(Pool *pool, RunFacts *const *run_facts, size_t count) {
    const RunFacts *absolute = NULL;
    for (size_t i = 0; i < count; i++) {
        const RunFacts *facts = run_facts[i];
        if (facts->number > 1)
            return;
        if (!facts->local_time && is_dated(facts->start) && is_dated(facts->end))
            absolute = facts;
    }
    for (size_t i = 0; absolute && i < count; i++) {
        const RunFacts *local = run_facts[i];
        if (local->local_time && is_dated(local->end) &&
            local->place.slot == absolute->place.slot &&
            llabs(local->end.time - local->start.time -
                  (absolute->end.time - absolute->start.time)) <= 3 * SECOND)
            hint(pool, local->start_ref, local->start, absolute->start.time);
    }
}

void hint_zone_from_submissions(Pool *pool) {
    VEC_EACH (change, &pool->condor->state_changes) {
        const CondorJob *job = &pool->condor->jobs.items[change->job];
        /* Later jobs of a cluster may be made, and logged, long after its QDate. */
        if (change->kind == CHANGE_SUBMITTED && !job->submit_is_local &&
            slice_ends(names_slice(pool->names, job->id), ".0"))
            hint(pool, change->ref, change->at, job->submitted.time);
    }
}
