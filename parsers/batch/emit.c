/* Makes a run record of each of one job's runs, and emits them with the job's submission and end.
 * This is where a batch system's trust rules are: when a source still follows a run, and when a
 * start did not take. */
#include "parsers/batch/batch_internal.h"

/* A start that another follows this soon, with nothing between, did not take. */
#define RELAUNCH (10 * MINUTE)
/* A scheduler may let a job overrun its limit by this much. */
#define OVERRUN HOUR
/* Any two zones differ by more than this. */
#define ZONE_ERROR (25 * MINUTE)

static const Caveat MOVED = {"placement-changed",
                             "the records give this run different GPUs at different times"};
static const Caveat END_MAY_BE_LOST = {
    "end-not-recorded", "no file records this run's end, and it may be in one that is missing"};

void attempt_emit_caveat(Runs *runs, const Attempt *attempt, const Caveat *caveat, Ref ref) {
    Event note =
        run_event(EVENT_NOTE, runs->life.job, runs->last_number, moment_of(attempt->start, ref));
    note.flags = EVENT_DOUBT;
    emit_note(runs->reconciler, note, CLASH_CHECKS, caveat->cause, "job %s: %s",
              names_text(runs->reconciler->names, note.job), caveat->text);
}

/* `attempt` is NULL for a job that never ran. */
static const Request *request_for(Runs *runs, const Attempt *attempt) {
    const Claim *asked = runs->life.asked;
    if (attempt && attempt->asked && (attempt->asked->request->gpus != UNKNOWN_COUNT || !asked))
        asked = attempt->asked;
    Request request = asked ? *asked->request : REQUEST_UNKNOWN;
    Sharing stated = attempt ? attempt->sharing : SHARING_UNKNOWN;
    if (!stated && asked)
        stated = asked->sharing;
    if (attempt && attempt->placed && attempt->placed->placement.gpus) {
        runs->summary.named++;
        runs->summary.unstated += !stated;
        request.gpus = request.gpus ? request.gpus : UNKNOWN_COUNT;
    }
    if ((stated ? stated : runs->unstated) == SHARING_ALLOWED && request.gpus != 0)
        request.shares = 1;
    return shared_request(runs->reconciler, &request);
}

static Ref ref_or(Ref ref, Ref otherwise) {
    return ref.source ? ref : otherwise;
}

static void emit_submit(Runs *runs, Stamp stamp, const Request *request, const Claim *claim) {
    job_emit_submit(runs->reconciler, runs->life.job,
                    moment_of(stamp, ref_or(claim->job_ref, claim->ref)), request);
}

static void record_start(RunRecord *run, const Attempt *attempt) {
    const Claim *started = attempt->started, *placed = attempt->placed ? attempt->placed : started;
    run->placement = placed->placement;
    run->start = moment_of(attempt->start, ref_or(placed->placement.ref, placed->ref));
    Ref start_ref = ref_or(started->start_ref, started->ref);
    Ref seen_ref =
        !known(run->end) && attempt->last_seen ? attempt->last_seen->claim.ref : start_ref;
    const Ref also[MAX_ALSO] = {placed->job_ref, start_ref, seen_ref};
    for (size_t i = 0; i < MAX_ALSO; i++)
        if (also[i].source != run->start.ref.source || also[i].line != run->start.ref.line)
            run->evidence[i] = also[i];
}

/* Gives the poll of the same file that is `step` away from the entry's, or NULL. */
static const Poll *poll_beside(const Runs *runs, const Entry *entry, int step) {
    size_t index = (size_t)entry->poll - 1 + (size_t)step;
    uint32_t source = runs->polls.items[entry->poll - 1].ref.source;
    bool exists = index < runs->polls.count && runs->polls.items[index].ref.source == source;
    return exists ? &runs->polls.items[index] : NULL;
}

/* A run that the poll before should have listed, or that begins after its own, shows two zones. */
static void test_clocks(Runs *runs, const Attempt *attempt) {
    if (!attempt->first_poll || runs->contradiction)
        return;
    const Poll *poll = poll_beside(runs, attempt->first_poll, 0);
    const Poll *before = poll_beside(runs, attempt->first_poll, -1);
    const Claim *claim = &attempt->first_poll->claim;
    bool before_counts =
        before && before->stamped && before->entry_count && before->at.time <= poll->at.time;
    bool too_early = before_counts && claim->kind == CLAIM_RUNNING &&
                     claim->start.time + claim->start.late + ZONE_ERROR < before->at.time;
    bool too_late = claim->start.time > poll->at.time + poll->at.late + ZONE_ERROR;
    if (poll->stamped && (too_early || too_late))
        runs->contradiction = claim;
}

/* How far the logs reach without a break from a run's start. */
typedef struct LogReach {
    Time until;
    bool in_one_file;
} LogReach;

static LogReach log_reach(const Runs *runs, const Attempt *attempt) {
    LogReach reach = {attempt->start.time, true};
    VEC_EACH (cover, &runs->covers) {
        if (cover->first > reach.until + DAY)
            break;
        if (cover->last > reach.until)
            reach = (LogReach){cover->last, cover->source == attempt->started->ref.source};
    }
    return reach;
}

static bool is_last(const Life *life, const Attempt *attempt) {
    return attempt == life->attempts.items + life->attempts.count - 1;
}

/* Says whether a source shows the run going on for as long as any other run starts. */
static bool is_followed(const Runs *runs, const Attempt *attempt) {
    if (attempt->stop || (runs->life.end && is_last(&runs->life, attempt)))
        return false;
    if (attempt->last_poll)
        return attempt->seen >= runs->summary.last_start &&
               !poll_beside(runs, attempt->last_poll, 1);
    if (!attempt->logged)
        return false;
    Time until = log_reach(runs, attempt).until;
    bool outran_limit = attempt->limit && attempt->start.time + attempt->limit + OVERRUN < until;
    return until >= runs->summary.last_start && !outran_limit;
}

static Moment unrecorded_end(const Runs *runs, const Attempt *attempt) {
    const Claim *shown = attempt->last_seen ? &attempt->last_seen->claim : attempt->started;
    OpenEnd open = {.seen = {MAX(attempt->seen, attempt->start.time), .ref = shown->ref},
                    .presumed = attempt->presumed,
                    .over_by = attempt->over_by,
                    .is_followed = is_followed(runs, attempt)};
    const Poll *next = attempt->last_poll ? poll_beside(runs, attempt->last_poll, 1) : NULL;
    /* An empty poll may be a command that failed. */
    if (next && next->stamped && next->entry_count && next->at.time >= open.seen.time)
        open.over_by = MIN(open.over_by, next->at.time + next->at.late);
    return run_settle_end(&open);
}

static Moment not_before(const Claim *claim, Time time) {
    return moment_of(claim->at.time >= time ? claim->at : (Stamp){time, 0, claim->at.late},
                     claim->ref);
}

static void record_stop(RunRecord *run, const Attempt *attempt) {
    bool preempted = attempt->end && attempt->end->preempted;
    const Claim *stop = preempted ? attempt->end : attempt->stop;
    /* A poll does not say when the stop was ordered. */
    if (stop && (preempted || (!stop->polled && stop->at.time <= run->end.time)))
        run->stop =
            (RunStop){not_before(stop, attempt->start.time), preempted, .status = stop->status};
}

static bool ends_the_job(const Life *life, const Attempt *attempt) {
    if (!is_last(life, attempt))
        return false;
    if (attempt->end)
        return life->end && attempt->end->kind == CLAIM_ENDED;
    /* A run that later records bound, while the job lives on, was put back in the queue. */
    return attempt->over_by == FOREVER || (life->end && life->end->at.time <= attempt->over_by);
}

static void record_end(RunRecord *run, const Life *life, const Attempt *attempt) {
    run->ends_job = ends_the_job(life, attempt);
    if (attempt->end)
        run->status = attempt->end->status;
    else if (run->ends_job && life->end)
        run->status = life->end->status;
    record_stop(run, attempt);
}

static void record_still_running(RunRecord *run, Runs *runs, const Attempt *attempt) {
    if (attempt->last_poll) {
        /* A listing shows its runs together, so it was made after the start of each. */
        Time time = MAX(attempt->seen, runs->summary.last_start + SECOND);
        run->followed_until = (Moment){time, SECOND, SECOND, attempt->last_poll->claim.ref};
        return;
    }
    LogReach reach = log_reach(runs, attempt);
    run->followed_until = (Moment){reach.until, SECOND, SECOND, attempt->started->ref};
    if (!reach.in_one_file)
        attempt_emit_caveat(runs, attempt, &END_MAY_BE_LOST, attempt->started->ref);
}

/* Returns the run's end, or NO_STAMP if it is still going. */
static Stamp emit_run(Runs *runs, const Attempt *attempt) {
    runs->last_number = MAX(runs->last_number + 1, attempt->number);
    test_clocks(runs, attempt);
    RunRecord run = {runs->life.job, runs->last_number};
    run.end = attempt->end ? not_before(attempt->end, attempt->start.time)
                           : unrecorded_end(runs, attempt);
    record_start(&run, attempt);
    if (known(run.end))
        record_end(&run, &runs->life, attempt);
    else
        record_still_running(&run, runs, attempt);
    run_emit(runs->reconciler, &run);

    if (attempt->doubted)
        attempt_emit_caveat(runs, attempt, attempt->doubted->caveat, attempt->doubted->ref);
    if (attempt->moved)
        attempt_emit_caveat(runs, attempt, &MOVED, attempt->placed->ref);
    attempt_emit_suspensions(runs, attempt, stamp_of(run.end));
    attempt_emit_samples(runs, attempt, stamp_of(run.end));
    return stamp_of(run.end);
}

static bool failed_to_launch(const Life *life, const Attempt *attempt) {
    bool left_no_trace =
        !attempt->end && !attempt->last_poll && attempt->seen == attempt->start.time;
    return left_no_trace && !is_last(life, attempt) &&
           attempt[1].start.time - attempt->start.time <= RELAUNCH;
}

static void emit_failed_launches(Runs *runs, const Attempt *first, size_t count) {
    Event note =
        run_event(EVENT_NOTE, runs->life.job, 0, moment_of(first->start, first->started->ref));
    emit_note(runs->reconciler, note, NULL, "failed-launch",
              "%zu start%s had no end and another soon after: not counted as runs", count,
              count == 1 ? "" : "s");
}

static Stamp submit_stamp(const Life *life) {
    Time time = life->submit_time;
    if (life->attempts.count)
        time = MIN(time, life->attempts.items[0].start.time);
    return (Stamp){time, life->submitted->submitted == NO_TIME ? UNKNOWN_SLACK : 0, REST_OF_SECOND};
}

void life_emit(Runs *runs) {
    const Life *life = &runs->life;
    const Attempt *first_failed = NULL, *last = NULL;
    const Request *current = NULL;
    size_t failed = 0;
    Stamp waiting_since = submit_stamp(life);
    VEC_EACH (attempt, &life->attempts) {
        if (failed_to_launch(life, attempt)) {
            first_failed = failed++ ? first_failed : attempt;
            continue;
        }
        const Request *request = request_for(runs, attempt);
        const Claim *asked = attempt->asked ? attempt->asked : life->submitted;
        if (request != current)
            emit_submit(runs, current ? attempt->start : waiting_since, request, asked);
        current = request;
        last = attempt;
        waiting_since = emit_run(runs, attempt);
    }
    if (!current)
        emit_submit(runs, waiting_since, request_for(runs, NULL), life->submitted);
    if (failed)
        emit_failed_launches(runs, first_failed, failed);
    if (life->end && is_dated(life->end->at) && !(last && ends_the_job(life, last)))
        job_emit_end(runs->reconciler, life->job, not_before(life->end, waiting_since.time),
                     life->end->status);
}
