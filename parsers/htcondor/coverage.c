/* This reports what the given files cannot show, and what to collect. */
#include "parsers/htcondor/pool.h"

#include <inttypes.h>

#define PREEMPTION_CHECKS "priority-inversion,needless-preemption,wrong-victim"

static bool has_any(const Condor *condor, unsigned source_kinds) {
    return condor->source_kinds & source_kinds;
}

/* To call a GPU free, the files must show every run that could have held it. */
static void emit_completeness(Pool *pool) {
    const Condor *condor = pool->condor;
    bool finished = has_any(condor, SOURCE_BIT(FROM_HISTORY) | SOURCE_BIT(FROM_EPOCH) |
                                        SOURCE_BIT(FROM_STARTD_HISTORY)),
         running = has_any(condor, SOURCE_BIT(FROM_QUEUE) | SOURCE_BIT(FROM_SLOT_AD)),
         logged = condor->has_global_log || has_any(condor, SOURCE_BIT(FROM_START_LOG));
    bool user_logs = has_any(condor, SOURCE_BIT(FROM_EVENT_LOG));
    if (!logged && !(finished && running && !pool->missing_runs))
        emit_coverage(pool->reconciler, FREE_GPU_CHECKS, "partial", true,
                      "other jobs may have held the GPUs that look free%s",
                      pool_advice(pool, WANT_GLOBAL_LOG, "or"));
    if (logged)
        return;
    if (pool->missing_runs)
        emit_coverage(pool->reconciler, CLASH_CHECKS, "partial", false,
                      "%" PRIu64 " run%s of restarted jobs %s not in these files%s",
                      pool->missing_runs, pool->missing_runs == 1 ? "" : "s",
                      pool->missing_runs == 1 ? "is" : "are",
                      pool_advice(pool, WANT_EPOCH_HISTORY | WANT_GLOBAL_LOG, "or"));
    else if (!finished || !running)
        emit_coverage(pool->reconciler, CLASH_CHECKS, "partial", false, "%s%s",
                      finished    ? "jobs that were still running are not in a history"
                      : user_logs ? "an event log without the global header may have only some jobs"
                                  : "a poll misses what ran between polls",
                      pool_advice(pool, WANT_GLOBAL_LOG, "or"));
}

static void emit_zone_conflict(Pool *pool) {
    if (pool->zone_conflicts * 20 <= pool->zone_agreements)
        return;
    const char *path =
        pool->reconciler->history->sources.items[pool->zone_conflict.source - 1].path;
    emit_coverage(
        pool->reconciler, "all", "partial", true,
        "%s:%u is in another time zone than it was read in, so its runs are misplaced; give "
        "the right --tz",
        path, pool->zone_conflict.line);
}

void pool_emit_coverage(Pool *pool) {
    const Condor *condor = pool->condor;
    Reconciler *reconciler = pool->reconciler;
    if (!pool->attempts.count)
        return;
    emit_zone_conflict(pool); /* A check shows only its first reason. */
    emit_completeness(pool);
    if (!pool->matchmaker || !condor->machines.count)
        emit_coverage(reconciler, "ineligible-placement,preference-violation", "partial", false,
                      "Requirements and Rank need job ads and slot ads%s",
                      pool_advice(pool, WANT_JOB_ADS | WANT_SLOT_ADS, "and"));
    if (pool->unexplained_evictions && !condor->has_negotiator_log)
        emit_coverage(reconciler, PREEMPTION_CHECKS, "partial", false,
                      "%" PRIu64 " eviction%s no cause%s", pool->unexplained_evictions,
                      pool->unexplained_evictions == 1 ? " names" : "s name",
                      pool_advice(pool, WANT_NEGOTIATOR_LOG | WANT_START_LOG, "or"));
    if (condor->has_parallel_jobs)
        emit_coverage(reconciler, CLASH_CHECKS, "partial", false,
                      "the nodes of parallel-universe jobs are not read from event logs%s",
                      pool_advice(pool, WANT_STARTD_HISTORY, "or"));
}
