/* Says what these files cannot show, and what to collect. */
#include "parsers/htcondor/story.h"

#include <inttypes.h>

#define FREE_GPU_CHECKS "preference-violation,needless-preemption,wrong-victim"
#define PREEMPTION_CHECKS "priority-inversion,needless-preemption,wrong-victim"

static bool has_any(const Condor *condor, unsigned witnesses) {
    return condor->witnesses & witnesses;
}

/* To call a GPU free, the files must show every run that could have held it. */
static void tell_completeness(Story *story) {
    const Condor *condor = story->condor;
    bool finished = has_any(condor, WITNESS_BIT(BY_HISTORY) | WITNESS_BIT(BY_EPOCH) |
                                        WITNESS_BIT(BY_STARTD_HISTORY)),
         running = has_any(condor, WITNESS_BIT(BY_QUEUE) | WITNESS_BIT(BY_SLOT_AD)),
         logged = condor->has_global_log || has_any(condor, WITNESS_BIT(BY_START_LOG));
    bool user_logs = has_any(condor, WITNESS_BIT(BY_EVENT_LOG));
    if (!logged && !(finished && running && !story->missing_runs))
        emit_coverage(
            story->reconciler, FREE_GPU_CHECKS, "partial", true,
            "other jobs may have held the GPUs that look free; collect the global EventLog, "
            "or epoch_history with `condor_status -long`");
    if (logged)
        return;
    if (story->missing_runs)
        emit_coverage(story->reconciler, CLASH_CHECKS, "partial", false,
                      "%" PRIu64 " run%s of restarted jobs %s not in these files; collect "
                      "epoch_history or the event logs",
                      story->missing_runs, story->missing_runs == 1 ? "" : "s",
                      story->missing_runs == 1 ? "is" : "are");
    else if (!finished || !running)
        emit_coverage(story->reconciler, CLASH_CHECKS, "partial", false,
                      "%s; collect the global EventLog",
                      finished    ? "jobs that were still running are not in a history"
                      : user_logs ? "a user log has only the jobs that write to it"
                                  : "a poll misses what ran between polls");
}

static void tell_zone_conflict(Story *story) {
    if (story->zone_conflicts * 20 <= story->zone_agreements)
        return;
    const char *path =
        story->reconciler->history->sources.items[story->zone_conflict.source - 1].path;
    emit_coverage(
        story->reconciler, "all", "partial", true,
        "%s:%u is in another time zone than it was read in, so its runs are misplaced; give "
        "the right --tz",
        path, story->zone_conflict.line);
}

void story_tell_limits(Story *story) {
    const Condor *condor = story->condor;
    Reconciler *reconciler = story->reconciler;
    if (!story->attempts.count)
        return;
    tell_zone_conflict(story); /* the first reason for a check is the one shown */
    tell_completeness(story);
    if (!story->matchmaker || !condor->machines.count)
        emit_coverage(
            reconciler, "ineligible-placement,preference-violation", "partial", false,
            "Requirements and Rank need job ads and slot ads; collect `condor_history -long` "
            "and `condor_status -long`");
    if (story->unexplained_evictions && !condor->has_negotiator_log)
        emit_coverage(reconciler, PREEMPTION_CHECKS, "partial", false,
                      "%" PRIu64 " eviction%s no cause; collect the NegotiatorLog or the StartLog",
                      story->unexplained_evictions,
                      story->unexplained_evictions == 1 ? " names" : "s name");
    if (condor->has_parallel_jobs)
        emit_coverage(reconciler, CLASH_CHECKS, "partial", false,
                      "the nodes of parallel-universe jobs are not read from event logs; collect "
                      "startd_history");
}
