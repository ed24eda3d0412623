/* Makes a run record of each of one job's runs, and emits them with the job's submission and end.
 * This is where a batch system's trust rules are: when a source still follows a run, and when a
 * start did not take. */
#include "parsers/batch/batch_internal.h"

/* A start that another follows this soon, with nothing between, did not take. */
#define RELAUNCH (10 * MINUTE)
/* A scheduler may let a job overrun its limit by this much. */
#define OVERRUN HOUR
/* An exit this soon after a run was written off is that run's own. */
#define EXIT_DELAY MINUTE
/* Any two zones differ by more than this. */
#define ZONE_ERROR (25 * MINUTE)

/* `run` is NULL for a job that never ran. */
static const Request *request_for(Batch *batch, const MatchedRun *run) {
    const JobFact *asked = batch->job->asked;
    if (run && run->asked && (run->asked->request->gpus != UNKNOWN_COUNT || !asked))
        asked = run->asked;
    Request request = asked ? *asked->request : REQUEST_UNKNOWN;
    Sharing stated = run ? run->sharing : SHARING_UNKNOWN;
    if (!stated && asked)
        stated = asked->sharing;
    if (run && run->placed && run->placed->placement.gpus) {
        batch->named_runs++;
        batch->unstated_runs += !stated;
        request.gpus = request.gpus ? request.gpus : UNKNOWN_COUNT;
    } else if (run && request.gpus != 0) {
        batch->unnamed_runs++;
    }
    if ((stated ? stated : batch->unstated) == SHARING_ALLOWED && request.gpus != 0)
        request.shares = 1;
    return shared_request(batch->reconciler, &request);
}

static Ref ref_or(Ref ref, Ref otherwise) {
    return ref.source ? ref : otherwise;
}

static void emit_submit(Batch *batch, Stamp stamp, const Request *request, const JobFact *fact) {
    job_emit_submit(batch->reconciler, batch->job->id,
                    moment_of(stamp, ref_or(fact->job_ref, fact->ref)), request);
}

static void record_start(RunRecord *record, const MatchedRun *run) {
    const JobFact *started = run->started, *placed = run->placed ? run->placed : started;
    record->placement = placed->placement;
    record->start = moment_of(run->start, ref_or(placed->placement.ref, placed->ref));
    Ref start_ref = ref_or(started->start_ref, started->ref);
    Ref seen_ref = !known(record->end) && run->last_seen ? run->last_seen->fact.ref : start_ref;
    const Ref also[MAX_ALSO] = {placed->job_ref, start_ref, seen_ref};
    for (size_t i = 0; i < MAX_ALSO; i++)
        if (also[i].source != record->start.ref.source || also[i].line != record->start.ref.line)
            record->evidence[i] = also[i];
}

/* Gives the poll of the same file that is `step` away from the fact's, or NULL. */
static const Poll *poll_beside(const Batch *batch, const StoredFact *stored, int step) {
    size_t index = (size_t)stored->poll - 1 + (size_t)step;
    uint32_t source = batch->polls.items[stored->poll - 1].ref.source;
    bool exists = index < batch->polls.count && batch->polls.items[index].ref.source == source;
    return exists ? &batch->polls.items[index] : NULL;
}

/* A run that the poll before should have listed, or that begins after its own, shows two zones. */
static void test_clocks(Batch *batch, const MatchedRun *run) {
    if (!run->first_poll || batch->contradiction)
        return;
    const Poll *poll = poll_beside(batch, run->first_poll, 0);
    const Poll *before = poll_beside(batch, run->first_poll, -1);
    const JobFact *fact = &run->first_poll->fact;
    bool before_counts =
        before && before->stamped && before->fact_count && before->at.time <= poll->at.time;
    bool too_early = before_counts && fact->kind == FACT_RUNNING &&
                     fact->start.time + fact->start.late + ZONE_ERROR < before->at.time;
    bool too_late = fact->start.time > poll->at.time + poll->at.late + ZONE_ERROR;
    if (poll->stamped && (too_early || too_late))
        batch->contradiction = fact;
}

/* Gives how far the logs reach without a break from a run's start. */
static Time log_reach(const Batch *batch, const MatchedRun *run) {
    Time until = run->start.time;
    VEC_EACH (span, &batch->log_spans) {
        if (span->first > until + DAY)
            break;
        until = MAX(until, span->last);
    }
    return until;
}

static bool is_last(const MatchedJob *job, const MatchedRun *run) {
    return run == job->runs.items + job->runs.count - 1;
}

/* Says whether a source shows the run going on for as long as any other run starts. */
static bool is_followed(const Batch *batch, const MatchedRun *run) {
    if (run->stop || (batch->job->end && is_last(batch->job, run)))
        return false;
    if (run->last_poll)
        return run->seen >= batch->last_start && !poll_beside(batch, run->last_poll, 1);
    if (!run->logged)
        return false;
    Time until = log_reach(batch, run);
    bool outran_limit = run->limit && run->start.time + run->limit + OVERRUN < until;
    return until >= batch->last_start && !outran_limit;
}

static Moment unrecorded_end(const Batch *batch, const MatchedRun *run) {
    const JobFact *shown = run->last_seen ? &run->last_seen->fact : run->started;
    OpenEnd open = {.seen = {MAX(run->seen, run->start.time), .ref = shown->ref},
                    .presumed = run->presumed,
                    .over_by = run->over_by,
                    .is_followed = is_followed(batch, run)};
    const Poll *next = run->last_poll ? poll_beside(batch, run->last_poll, 1) : NULL;
    /* An empty poll may be a command that failed. */
    if (next && next->stamped && next->fact_count && next->at.time >= open.seen.time)
        open.over_by = MIN(open.over_by, next->at.time + next->at.late);
    return run_settle_end(&open);
}

static Moment not_before(const JobFact *fact, Time time) {
    return moment_of(fact->at.time >= time ? fact->at : (Stamp){time, 0, fact->at.late}, fact->ref);
}

static void record_stop(RunRecord *record, const MatchedRun *run) {
    bool preempted = run->end && run->end->preempted;
    const JobFact *stop = preempted ? run->end : run->stop;
    /* A poll does not say when the stop was ordered. */
    if (stop && (preempted || (!stop->polled && stop->at.time <= record->end.time)))
        record->stop =
            (RunStop){not_before(stop, run->start.time), preempted, .status = stop->status};
}

static bool ends_the_job(const MatchedJob *job, const MatchedRun *run) {
    if (!is_last(job, run))
        return false;
    if (run->end)
        return job->end && run->end->kind == FACT_ENDED;
    /* A run that later records bound, while the job lives on, was put back in the queue. */
    return run->over_by == FOREVER || (job->end && job->end->at.time <= run->over_by);
}

static void record_end(RunRecord *record, const MatchedJob *job, const MatchedRun *run) {
    record->ends_job = ends_the_job(job, run);
    if (run->end)
        record->status = run->end->status;
    else if (record->ends_job && job->end)
        record->status = job->end->status;
    record_stop(record, run);
}

static void record_still_running(RunRecord *record, Batch *batch, const MatchedRun *run) {
    if (run->last_poll) {
        /* A listing shows its runs together, so it was made after the start of each. */
        Time time = MAX(run->seen, batch->last_start + SECOND);
        record->followed_until = (Moment){time, SECOND, SECOND, run->last_poll->fact.ref};
        return;
    }
    record->followed_until = (Moment){log_reach(batch, run), SECOND, SECOND, run->started->ref};
}

/* A log's silence, or an order to requeue, does not show that the run was still there. */
static bool outlasts_its_evidence(const MatchedRun *run, const RunRecord *record) {
    if (run->end)
        return run->exited > run->end->at.time + EXIT_DELAY;
    return !known(record->end) && !run->last_poll;
}

/* Returns the run's end, or NO_STAMP if it is still going. */
static Stamp emit_run(Batch *batch, const MatchedRun *run) {
    batch->last_number = MAX(batch->last_number + 1, run->number);
    test_clocks(batch, run);
    RunRecord record = {batch->job->id, batch->last_number};
    record.end = run->end ? not_before(run->end, run->start.time) : unrecorded_end(batch, run);
    record_start(&record, run);
    if (known(record.end))
        record_end(&record, batch->job, run);
    else
        record_still_running(&record, batch, run);
    run_emit(batch->reconciler, &record);

    Stamp end = stamp_of(record.end);
    batch_order_run(batch, run);
    const JobFact *moved = matched_run_emit_leaves(batch, run, end);
    matched_run_emit_caveats(batch, run, moved);
    matched_run_emit_absences(batch, run, end);
    if (outlasts_its_evidence(run, &record))
        matched_run_doubt_unseen_end(batch, run);
    matched_run_emit_samples(batch, run, end);
    return end;
}

static bool failed_to_launch(const MatchedJob *job, const MatchedRun *run) {
    bool left_no_trace = !run->end && !run->last_poll && run->seen == run->start.time;
    return left_no_trace && !is_last(job, run) && run[1].start.time - run->start.time <= RELAUNCH;
}

static void emit_failed_launches(Batch *batch, const MatchedRun *first, size_t count) {
    Event note =
        run_event(EVENT_NOTE, batch->job->id, 0, moment_of(first->start, first->started->ref));
    emit_note(batch->reconciler, note, NULL, "failed-launch",
              "%zu start%s had no end and another soon after: not counted as runs", count,
              count == 1 ? "" : "s");
}

static Stamp submit_stamp(const MatchedJob *job) {
    Time time = job->submit_time;
    if (job->runs.count)
        time = MIN(time, job->runs.items[0].start.time);
    return (Stamp){time, job->submitted->submitted == NO_TIME ? UNKNOWN_SLACK : 0, REST_OF_SECOND};
}

/* The job ends while, as far as its runs go, it is waiting. */
static void emit_end_without_run(Batch *batch, const MatchedRun *last, Time waiting_since) {
    const JobFact *end = batch->job->end;
    bool is_after_runs = !last || (last->end && end->at.time > last->end->at.time + SAME_START);
    bool lacks_start = end->ran && !is_dated(end->start) && is_after_runs;
    if (lacks_start)
        batch_count_unseen_start(batch, end->ref);
    job_emit_end(batch->reconciler, batch->job->id, not_before(end, waiting_since), end->status,
                 lacks_start ? EVENT_RAN : 0);
}

void matched_job_emit(Batch *batch) {
    const MatchedJob *job = batch->job;
    const MatchedRun *first_failed = NULL, *last = NULL;
    const Request *current = NULL;
    size_t failed = 0;
    Stamp waiting_since = submit_stamp(job);
    VEC_EACH (run, &job->runs) {
        if (failed_to_launch(job, run)) {
            first_failed = failed++ ? first_failed : run;
            continue;
        }
        const Request *request = request_for(batch, run);
        const JobFact *asked = run->asked ? run->asked : job->submitted;
        if (request != current)
            emit_submit(batch, current ? run->start : waiting_since, request, asked);
        current = request;
        last = run;
        waiting_since = emit_run(batch, run);
    }
    if (!current)
        emit_submit(batch, waiting_since, request_for(batch, NULL), job->submitted);
    if (failed)
        emit_failed_launches(batch, first_failed, failed);
    if (job->end && is_dated(job->end->at) && !(last && ends_the_job(job, last)))
        emit_end_without_run(batch, last, waiting_since.time);
}
