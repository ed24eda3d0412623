/* This reads when the run in a job ad began and ended. Each kind of ad says it with other
 * attributes, and keeps some from an earlier run. */
#include "parsers/htcondor/job_ad.h"
#include "parsers/htcondor/job_event.h"

static void set_start(RunFacts *run, const Record *record, const char *name) {
    run->start = stamp_of_seconds(record_time(record, name));
    run->start_ref = record_ref(record, name);
    run->seen = run->start.time;
}

/* The result is false if the attribute is absent, or is left from an earlier run. */
static bool set_end(RunFacts *run, const Record *record, const char *name, Outcome outcome) {
    Time time = record_time(record, name);
    if (time == NO_TIME || time < run->start.time)
        return false;
    run->end = stamp_of_seconds(time);
    run->end_ref = record_ref(record, name);
    run->outcome = (uint8_t)outcome;
    return true;
}

static Outcome eviction_of(const Record *record) {
    return outcome_of_vacate_code(record_count(record, "VacateReasonCode", 0));
}

static void read_startd_run(RunFacts *run, const Record *record) {
    bool preempted = record_is_true(record, "BadputCausedByPreemption");
    set_start(run, record, "JobStartDate");
    set_end(run, record, "CompletionDate", preempted ? RUN_PREEMPTED : RUN_OVER);
    run->number += record_find(record, "NumJobStarts") != NULL;
}

static void read_epoch_end(RunFacts *run, const Record *record) {
    bool evicted = record_time(record, "LastVacateTime") > run->start.time;
    Slice clock;
    int64_t seconds;
    if (set_end(run, record, "EpochWriteDate", evicted ? eviction_of(record) : RUN_OVER))
        return;
    if (slice_cut(record->banner, "CurrentTime=", NULL, &clock) &&
        slice_take_int(&clock, &seconds) && time_from_epoch(seconds, &run->end.time)) {
        run->end = stamp_of_seconds(MAX(run->end.time, run->start.time));
        run->end_ref = (Ref){record->ref.source, record->end_line};
        run->outcome = RUN_OVER;
    }
}

/* A job that left the queue may have waited long after its last run. */
static void read_last_end(RunFacts *run, const Record *record) {
    bool was_running = record_count(record, "LastJobStatus", 0) == STATUS_RUNNING;
    if (set_end(run, record, "CompletionDate", RUN_EXITED) ||
        set_end(run, record, "LastVacateTime", eviction_of(record)) ||
        !set_end(run, record, "EnteredCurrentStatus", RUN_OVER) || was_running)
        return;
    run->end = (Stamp){run->start.time, 0, slack_of(run->end.time + SECOND - run->start.time)};
}

static void read_exit_times(RunFacts *run, const Record *record) {
    run->exit.executed_s = record_count(record, "ActivationExecutionDuration", UNKNOWN_COUNT);
    run->exit.busy_s = record_count(record, "ActivationDuration", UNKNOWN_COUNT);
    run_read_exit_time(run, record);
}

static void allow_for_disconnection(RunFacts *run, const Record *record) {
    Time lost = record_time(record, "JobDisconnectedDate"),
         heard = MAX(record_time(record, "LastJobLeaseRenewal"), run->start.time);
    /* A run that ends in good order renews its lease with its last update. */
    bool silent = record_find(record, "LastJobLeaseRenewal") && is_dated(run->end) &&
                  run->end.time - heard > MINUTE;
    if ((lost < heard && !silent) || run->outcome == RUN_EXITED)
        return;
    if (!is_dated(run->end)) {
        run->seen = heard;
        run->lost_at = lost;
        return;
    }
    lost = lost >= heard ? MIN(lost, run->end.time) : run->end.time;
    run->end = lost_between(heard, lost, run->end.time);
    run->outcome = run->outcome == RUN_OVER ? RUN_LOST : run->outcome;
}

static Time polled_at(const Record *record) {
    Time server = record_time(record, "ServerTime");
    if (server != NO_TIME && record->poll.time)
        series_clock_hint(record->reading->series, record->ref, record->poll.time, server);
    return server != NO_TIME || !record->poll.time ? server : record->poll.time;
}

static void read_poll(Condor *condor, RunFacts *run, const Record *record) {
    Time now = polled_at(record);
    double usage = record_number(record, "GPUsAverageUsage");
    run->seen = MAX(run->seen, now);
    run->seen_ref = record->ref;
    run->poll = record->poll.time;
    condor_extend_file(condor, record->ref, run->start.time);
    condor_extend_file(condor, record->ref, now);
    if (now != NO_TIME && !isnan(usage))
        vec_push(&condor->samples, (Sample){run->job, SAMPLE_JOB_USAGE, now, usage,
                                            .ref = record_ref(record, "GPUsAverageUsage")});
}

bool job_ad_read_times(Condor *condor, RunFacts *run, const Record *record) {
    Time executing = record_time(record, "JobCurrentStartExecutingDate");
    run->activated = record_time(record, "JobCurrentStartDate");
    if (run->source_kind == FROM_STARTD_HISTORY) {
        read_startd_run(run, record);
        return is_dated(run->start);
    }
    bool executed = executing != NO_TIME && executing >= run->activated;
    /* Without that date, a whole ad describes an attempt that failed before the job began. */
    if (!executed && run->source_kind != FROM_QUEUE &&
        (executing != NO_TIME || (job_ad_is_whole(record) && !run->number)))
        return false;
    set_start(run, record, executed ? "JobCurrentStartExecutingDate" : "JobCurrentStartDate");
    if (!is_dated(run->start))
        return false;
    if (run->source_kind == FROM_QUEUE)
        read_poll(condor, run, record);
    else if (run->source_kind == FROM_EPOCH)
        read_epoch_end(run, record);
    else
        read_last_end(run, record);
    if (run->source_kind != FROM_QUEUE && executed)
        read_exit_times(run, record);
    allow_for_disconnection(run, record);
    return true;
}
