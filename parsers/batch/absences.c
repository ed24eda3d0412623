/* Finds the periods in which a run may have lent its resources to another: those in which it is
 * known to have been suspended, and those in which its wall time fell behind the clock. */
#include "parsers/batch/batch_internal.h"

/* Starting and cleaning up take this long, and do not count as wall time. */
#define OVERHEAD (15 * SECOND)
/* A node reports a running job's wall time about every two minutes. */
#define REPORT_PERIOD (150 * SECOND)

static const char SUSPENDED_TEXT[] =
    "it was suspended, and the scheduler may lend a suspended job's resources to another";
static const Caveat SUSPENDED = {"suspended-holder", SUSPENDED_TEXT};
static const Caveat SUSPENDED_WITH_GPUS = {"suspended-holder", SUSPENDED_TEXT,
                                           .checks = "memory-overcommit"};
static const Caveat WALL_TIME_SHORT = {
    "wall-time-short",
    "its wall time is short of the time since its start, so it may have been suspended"};

typedef struct Presence {
    Batch *batch;
    const MatchedRun *run;
    Stamp end;                 /* It is NO_STAMP while the run is open. */
    const JobFact *suspension; /* It is NULL while the run is going. */
    Stamp suspended_at;
    bool lost_resumption; /* The run was suspended again, so it had been going in between. */
    Time seen_running;
    Time kept_pace_until; /* The wall time showed no absence up to here. */
    Duration explained;   /* This much missing wall time has a doubt already. */
} Presence;

static Stamp stamp_of_fact(const JobFact *fact) {
    return is_dated(fact->at) ? fact->at : stamp_of_seconds(fact_latest(fact));
}

/* A job that is checkpointed and held may come back with its first start time. */
static bool shows_absence(const Presence *presence, const JobFact *fact) {
    bool waits_between_sightings = fact->kind == FACT_WAITING &&
                                   fact->at.time > presence->run->start.time + SAME_START &&
                                   fact->at.time < presence->run->seen;
    return fact->kind == FACT_SUSPENDED || waits_between_sightings;
}

static bool shows_presence(const JobFact *fact) {
    return fact->kind == FACT_RESUMED || (fact->kind == FACT_RUNNING && fact->polled);
}

static void emit_change(const Presence *presence, EventKind kind, const JobFact *fact) {
    Stamp at = stamp_of_fact(fact);
    Time start = presence->run->start.time;
    if (at.time < start || (is_dated(presence->end) && at.time > presence->end.time))
        return;
    Batch *batch = presence->batch;
    Event event = run_event(kind, batch->job->id, batch->last_number, moment_of(at, fact->ref));
    event.early = fact->polled ? slack_of(at.time - start) : event.early;
    emit(batch->reconciler, &event);
}

static void suspend(Presence *presence, const JobFact *fact) {
    presence->suspension = fact;
    presence->lost_resumption = false;
    /* A poll does not say when the job stopped running. */
    presence->suspended_at =
        fact->polled ? stamp_of_seconds(presence->seen_running) : stamp_of_fact(fact);
    emit_change(presence, EVENT_SUSPEND, fact);
}

static void doubt_suspension(const Presence *presence, Time until) {
    const JobFact *fact = presence->suspension;
    batch_doubt_period(presence->batch, fact->keeps_gpus ? &SUSPENDED_WITH_GPUS : &SUSPENDED,
                       moment_of(presence->suspended_at, fact->ref), until);
}

static Duration missing_wall_time(const Presence *presence, const JobFact *fact) {
    return fact_latest(fact) - presence->run->start.time - fact->wall_time;
}

static void resume(Presence *presence, const JobFact *fact) {
    Stamp at = stamp_of_fact(fact);
    doubt_suspension(presence, at.time + MAX(at.late, REST_OF_SECOND) + 1);
    if (fact->wall_time != UNKNOWN_DURATION)
        presence->explained = MAX(presence->explained, missing_wall_time(presence, fact));
    else if (!presence->lost_resumption)
        presence->explained += at.time - presence->suspended_at.time;
    presence->suspension = NULL;
    emit_change(presence, EVENT_RESUME, fact);
}

/* The record of the suspension is lost, so it began at any time since the run was last seen. */
static void resume_unannounced(const Presence *presence, const JobFact *fact) {
    if (fact->at.time > presence->seen_running)
        batch_doubt_period(presence->batch, &SUSPENDED,
                           (Moment){presence->seen_running, .ref = fact->ref},
                           fact->at.time + fact->at.late + 1);
}

static void read_wall_time(Presence *presence, const StoredFact *stored) {
    const JobFact *fact = &stored->fact;
    bool is_closing = fact->kind == FACT_ENDED || fact->kind == FACT_REQUEUED;
    bool is_timed =
        is_closing || !stored->poll || presence->batch->polls.items[stored->poll - 1].stamped;
    Time time = fact_latest(fact);
    Duration missing = missing_wall_time(presence, fact);
    Duration unexplained = missing - presence->explained;
    if (unexplained > (is_closing ? OVERHEAD : REPORT_PERIOD)) {
        /* A clash that lasts into a poll was seen there, so the period stops short of it. */
        Time until = is_closing || !is_timed ? time + SECOND : time;
        Moment from = {presence->kept_pace_until, .ref = fact->ref};
        Detail *detail = batch_doubt_period(presence->batch, &WALL_TIME_SHORT, from, until);
        detail->value = (double)(unexplained + OVERHEAD) / SECOND;
        presence->explained = missing;
    }
    if (is_timed && missing - presence->explained <= OVERHEAD)
        presence->kept_pace_until = time;
}

void matched_run_emit_absences(Batch *batch, const MatchedRun *run, Stamp end) {
    Presence presence = {batch, run, end, .seen_running = run->start.time,
                         .kept_pace_until = run->start.time};
    VEC_EACH (stored, &batch->course) {
        const JobFact *fact = &(*stored)->fact;
        if (!presence.suspension && shows_absence(&presence, fact))
            suspend(&presence, fact);
        else if (presence.suspension && shows_presence(fact))
            resume(&presence, fact);
        else if (fact->was_suspended)
            resume_unannounced(&presence, fact);
        else if (fact->kind == FACT_SUSPENDED && !fact->polled)
            presence.lost_resumption |= fact->at.time > presence.suspended_at.time;
        if (shows_presence(fact))
            presence.seen_running = fact_latest(fact);
        bool is_after_end = is_dated(end) && fact_latest(fact) > end.time + SAME_START;
        if (fact->wall_time != UNKNOWN_DURATION && !presence.suspension && !is_after_end)
            read_wall_time(&presence, *stored);
    }
    if (presence.suspension)
        doubt_suspension(&presence, FOREVER);
}
