/* This reports what the given files cannot show, and what to collect. */
#include "parsers/htcondor/pool.h"

#include <inttypes.h>

#define FREE_GPU_CHECKS "preference-violation,needless-preemption,wrong-victim"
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
        emit_coverage(
            pool->reconciler, FREE_GPU_CHECKS, "partial", true,
            "other jobs may have held the GPUs that look free; collect the global EventLog, "
            "or epoch_history with `condor_status -long`");
    if (logged)
        return;
    if (pool->missing_runs)
        emit_coverage(pool->reconciler, CLASH_CHECKS, "partial", false,
                      "%" PRIu64 " run%s of restarted jobs %s not in these files; collect "
                      "epoch_history or the event logs",
                      pool->missing_runs, pool->missing_runs == 1 ? "" : "s",
                      pool->missing_runs == 1 ? "is" : "are");
    else if (!finished || !running)
        emit_coverage(pool->reconciler, CLASH_CHECKS, "partial", false,
                      "%s; collect the global EventLog",
                      finished    ? "jobs that were still running are not in a history"
                      : user_logs ? "a user log has only the jobs that write to it"
                                  : "a poll misses what ran between polls");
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
        emit_coverage(
            reconciler, "ineligible-placement,preference-violation", "partial", false,
            "Requirements and Rank need job ads and slot ads; collect `condor_history -long` "
            "and `condor_status -long`");
    if (pool->unexplained_evictions && !condor->has_negotiator_log)
        emit_coverage(reconciler, PREEMPTION_CHECKS, "partial", false,
                      "%" PRIu64 " eviction%s no cause; collect the NegotiatorLog or the StartLog",
                      pool->unexplained_evictions,
                      pool->unexplained_evictions == 1 ? " names" : "s name");
    if (condor->has_parallel_jobs)
        emit_coverage(reconciler, CLASH_CHECKS, "partial", false,
                      "the nodes of parallel-universe jobs are not read from event logs; collect "
                      "startd_history");
}
