/* This works out when a run was really over. The shadow gives the slot up first, and writes the end
 * only once its schedd has taken the news, which it retries every 30 s. The job's processes were
 * gone earlier still, before its output was moved. */
#include "parsers/htcondor/pool.h"

/* Durations cannot be added to a start that was worked out from the end, or that is vague. */
static bool has_own_start(const RunFacts *run) {
    return compare_refs(run->start_ref, run->end_ref) != 0 && run->start.early <= SECOND &&
           run->start.late <= SECOND;
}

static Time after_start(const RunFacts *run, int32_t seconds) {
    if (seconds == UNKNOWN_COUNT || !has_own_start(run))
        return NO_TIME;
    return run->start.time + seconds * SECOND;
}

/* The durations come first, since they are measured on the clock that stamped the start. */
static Time exit_time(const RunFacts *run) {
    Time exited = after_start(run, run->exit.executed_s),
         freed = after_start(run, run->exit.busy_s);
    if (exited != NO_TIME || freed != NO_TIME)
        return exited != NO_TIME ? exited : freed;
    bool is_of_earlier_run = has_own_start(run) && run->exit.exited_at < run->start.time;
    return is_of_earlier_run ? NO_TIME : run->exit.exited_at;
}

void run_settle_late_end(RunFacts *run) {
    if (!is_dated(run->end) || stamped_by_startd(run->end_source_kind))
        return;
    Time exited = exit_time(run), freed = after_start(run, run->exit.busy_s);
    if (exited == NO_TIME || run->end.time <= exited + ONE_MOMENT)
        return;
    /* Only a run that finished is sure to have durations of its own, and not an earlier run's. */
    bool was_written_late =
        run->outcome == RUN_EXITED && freed >= exited && run->end.time > freed + ONE_MOMENT;
    /* Nothing shows that its GPUs were free again before the end was written. */
    if (was_written_late)
        run->end = (Stamp){exited, SECOND, slack_of(run->end.time + run->end.late - exited)};
    else
        run->end.early = MAX(run->end.early, slack_of(run->end.time - exited + SECOND));
}
