/* Emits the events of one job: its submission, and each run's start and end. */
#include "parsers/reconcile/runs_internal.h"

/* A start that another follows this soon, with nothing between, did not take. */
#define RELAUNCH (10 * MINUTE)
/* How long a scheduler may let a job overrun its limit. */
#define OVERRUN HOUR
/* Less than any two zones differ by. */
#define ZONE_ERROR (25 * MINUTE)

static const Caveat MOVED = {"placement-changed",
                             "the records give this run different GPUs at different times"};
static const Caveat END_MAY_BE_LOST = {
    "end-not-recorded", "no file records this run's end, and it may be in one that is missing"};

static Event run_event(const Runs *runs, EventKind kind, Stamp stamp, Ref ref) {
    Event event = event_at(kind, stamp, ref);
    event.job = runs->life.job;
    event.run = runs->last_number;
    return event;
}

void attempt_tell_caveat(Runs *runs, const Attempt *attempt, const Caveat *caveat, Ref ref) {
    Names *names = runs->reconciler->names;
    Event note = run_event(runs, EVENT_NOTE, attempt->start, ref);
    note.flags = EVENT_DOUBT;
    Detail *detail = event_new_detail(&note, runs->reconciler->arena);
    detail->check = names_add_string(names, "double-allocation,gpu-overcommit,memory-overcommit");
    detail->cause = names_add_string(names, caveat->cause);
    detail->text = names_printf(names, "job %s: %s", names_text(names, note.job), caveat->text);
    emit(runs->reconciler, &note);
}

static const Request *request_for(Runs *runs, const Attempt *attempt) {
    const Claim *asked = runs->life.asked;
    if (attempt && attempt->asked && (attempt->asked->request->gpus != UNKNOWN_COUNT || !asked))
        asked = attempt->asked;
    Request request = asked ? *asked->request : REQUEST_UNKNOWN;
    Sharing sharing = attempt && attempt->sharing ? attempt->sharing
                      : asked && asked->sharing   ? asked->sharing
                                                  : runs->unstated;
    if (attempt && attempt->placed && attempt->placed->placement.gpus) {
        runs->summary.named++;
        runs->summary.unstated += !attempt->sharing && !(asked && asked->sharing);
        request.gpus = request.gpus ? request.gpus : UNKNOWN_COUNT;
    }
    if (sharing == SHARING_ALLOWED && request.gpus != 0)
        request.shares = 1;
    return shared_request(runs->reconciler, &request);
}

static void tell_submit(Runs *runs, Stamp stamp, const Request *request, const Claim *claim) {
    Event event =
        event_at(EVENT_SUBMIT, stamp, claim->job_ref.source ? claim->job_ref : claim->ref);
    event.job = runs->life.job;
    event.request = request;
    emit(runs->reconciler, &event);
}

static void tell_start(Runs *runs, const Attempt *attempt, bool open) {
    const Claim *started = attempt->started, *placed = attempt->placed ? attempt->placed : started;
    const Placement *placement = &placed->placement;
    Ref start_ref = started->start_ref.source ? started->start_ref : started->ref;
    Event event = run_event(runs, EVENT_ASSIGN, attempt->start,
                            placement->ref.source ? placement->ref : placed->ref);
    event.flags = EVENT_LEASED;
    event.gpu = placement->gpus;
    Detail *detail = event_new_detail(&event, runs->reconciler->arena);
    detail->nodes = placement->nodes;
    detail->count = placement->count;
    Ref seen_ref = open && attempt->last_seen ? attempt->last_seen->claim.ref : start_ref;
    const Ref also[] = {placed->job_ref, start_ref, seen_ref};
    for (size_t i = 0; i < COUNT_OF(also); i++)
        if (also[i].source &&
            (also[i].source != event.ref.source || also[i].line != event.ref.line))
            detail_cite(detail, also[i]);
    emit(runs->reconciler, &event);
}

/* The poll of the same file that is `step` away, or NULL. */
static const Poll *neighbour(const Runs *runs, const Poll *poll, int step) {
    size_t index = (size_t)(poll - runs->polls.items) + (size_t)step;
    return index < runs->polls.count && runs->polls.items[index].ref.source == poll->ref.source
               ? &runs->polls.items[index]
               : NULL;
}

static void test_clocks(Runs *runs, const Attempt *attempt) {
    if (!attempt->first_poll || runs->contradiction)
        return;
    const Poll *poll = &runs->polls.items[attempt->first_poll->poll - 1];
    const Poll *before = neighbour(runs, poll, -1);
    const Claim *claim = &attempt->first_poll->claim;
    bool too_early = before && before->stamped && before->entry_count &&
                     claim->kind == CLAIM_RUNNING && before->at.time <= poll->at.time &&
                     claim->start.time + claim->start.late + ZONE_ERROR < before->at.time;
    if (poll->stamped &&
        (too_early || claim->start.time > poll->at.time + poll->at.late + ZONE_ERROR))
        runs->contradiction = claim;
}

/* How far the logs reach without a break from the run's start, and whether one file does it all. */
static Time logged_until(const Runs *runs, const Attempt *attempt, bool *one_file) {
    Time until = attempt->start.time;
    *one_file = true;
    VEC_EACH (cover, &runs->covers) {
        if (cover->first > until + DAY)
            break;
        if (cover->last > until)
            *one_file = cover->source == attempt->started->ref.source;
        until = MAX(until, cover->last);
    }
    return until;
}

/* Whether the sources show the run going on for as long as any other run starts. */
static bool stays_open(Runs *runs, const Attempt *attempt) {
    if (attempt->end || attempt->stop || attempt->over_by != FOREVER ||
        (runs->life.end && attempt == runs->life.attempts.items + runs->life.attempts.count - 1))
        return false;
    if (attempt->last_poll)
        return attempt->seen >= runs->summary.last_start &&
               !neighbour(runs, &runs->polls.items[attempt->last_poll->poll - 1], 1);
    bool one_file;
    Time until = attempt->logged ? logged_until(runs, attempt, &one_file) : NO_TIME;
    if (!attempt->logged || until < runs->summary.last_start ||
        (attempt->limit && attempt->start.time + attempt->limit + OVERRUN < until))
        return false;
    if (!one_file)
        attempt_tell_caveat(runs, attempt, &END_MAY_BE_LOST, attempt->started->ref);
    return true;
}

/* Where the run was last seen, with how much later it may have ended. */
static Stamp bounded_end(const Runs *runs, const Attempt *attempt) {
    Time over_by = attempt->over_by, seen = MAX(attempt->seen, attempt->start.time);
    const Poll *next = attempt->last_poll
                           ? neighbour(runs, &runs->polls.items[attempt->last_poll->poll - 1], 1)
                           : NULL;
    /* An empty poll may be a command that failed. */
    if (next && next->stamped && next->entry_count && next->at.time >= seen)
        over_by = MIN(over_by, next->at.time + next->at.late);
    Time time = MIN(MAX(seen, attempt->presumed), MAX(over_by, seen));
    return (Stamp){time, slack_of(time - seen),
                   over_by == FOREVER ? UNKNOWN_SLACK : slack_of(over_by - time)};
}

static Stamp not_before(Stamp stamp, Time time) {
    return stamp.time >= time ? stamp : (Stamp){time, 0, stamp.late};
}

static void tell_stop(Runs *runs, const Attempt *attempt, Stamp end) {
    bool preempted = attempt->end && attempt->end->preempted;
    const Claim *stop = preempted ? attempt->end : attempt->stop;
    if (!stop || (!preempted && (stop->polled || stop->at.time > end.time)))
        return;
    Event event = run_event(runs, EVENT_STOP, not_before(stop->at, attempt->start.time), stop->ref);
    event.flags = preempted ? EVENT_PREEMPTED : 0;
    event.status = stop->status;
    emit(runs->reconciler, &event);
}

static bool ends_the_job(const Life *life, const Attempt *attempt) {
    if (attempt != life->attempts.items + life->attempts.count - 1)
        return false;
    if (attempt->end)
        return life->end && attempt->end->kind == CLAIM_ENDED;
    /* A run that later records bound, while the job lives on, was put back in the queue. */
    return attempt->over_by == FOREVER || (life->end && life->end->at.time <= attempt->over_by);
}

static Stamp tell_end(Runs *runs, const Attempt *attempt) {
    const Life *life = &runs->life;
    const Claim *end = attempt->end;
    Stamp stamp = end ? not_before(end->at, attempt->start.time) : bounded_end(runs, attempt);
    const Claim *shown = end                  ? end
                         : attempt->last_seen ? &attempt->last_seen->claim
                                              : attempt->started;
    bool last = ends_the_job(life, attempt);
    Event event = run_event(runs, last ? EVENT_END : EVENT_REQUEUE, stamp, shown->ref);
    event.status = end ? end->status : last && life->end ? life->end->status : NO_NAME;
    tell_stop(runs, attempt, stamp);
    emit(runs->reconciler, &event);
    return stamp;
}

/* Carries the history on to the last sight of a run that is left open. A listing shows its runs
 * together, so it was made after the start of each. */
static void tell_still_running(Runs *runs, const Attempt *attempt) {
    bool one_file;
    Time time = attempt->last_poll ? MAX(attempt->seen, runs->summary.last_start + SECOND)
                                   : logged_until(runs, attempt, &one_file);
    Event note =
        run_event(runs, EVENT_NOTE, (Stamp){time, SECOND, SECOND},
                  attempt->last_poll ? attempt->last_poll->claim.ref : attempt->started->ref);
    event_new_detail(&note, runs->reconciler->arena)->text =
        names_add_string(runs->reconciler->names, "still running where the record ends");
    emit(runs->reconciler, &note);
}

/* Returns the run's end, or NO_STAMP if it is still going. */
static Stamp tell_run(Runs *runs, const Attempt *attempt) {
    runs->last_number = MAX(runs->last_number + 1, attempt->number);
    test_clocks(runs, attempt);
    bool open = stays_open(runs, attempt);
    tell_start(runs, attempt, open);
    Stamp end = open ? NO_STAMP : tell_end(runs, attempt);
    if (open)
        tell_still_running(runs, attempt);
    if (attempt->doubted)
        attempt_tell_caveat(runs, attempt, attempt->doubted->caveat, attempt->doubted->ref);
    if (attempt->moved)
        attempt_tell_caveat(runs, attempt, &MOVED, attempt->placed->ref);
    attempt_tell_suspensions(runs, attempt, end);
    attempt_tell_samples(runs, attempt, end);
    return end;
}

static bool failed_to_launch(const Life *life, const Attempt *attempt) {
    return attempt + 1 < life->attempts.items + life->attempts.count && !attempt->end &&
           !attempt->last_poll && attempt->seen == attempt->start.time &&
           attempt[1].start.time - attempt->start.time <= RELAUNCH;
}

static void tell_failed_launches(Runs *runs, const Attempt *first, size_t count) {
    Event note = event_at(EVENT_NOTE, first->start, first->started->ref);
    note.job = runs->life.job;
    Detail *detail = event_new_detail(&note, runs->reconciler->arena);
    detail->cause = names_add_string(runs->reconciler->names, "failed-launch");
    detail->text =
        names_printf(runs->reconciler->names,
                     "%zu start%s had no end and another soon after: not counted as runs", count,
                     count == 1 ? "" : "s");
    emit(runs->reconciler, &note);
}

static Stamp submit_stamp(const Life *life) {
    Time time = life->submit_time;
    if (life->attempts.count)
        time = MIN(time, life->attempts.items[0].start.time);
    return (Stamp){time, life->submitted->submitted == NO_TIME ? UNKNOWN_SLACK : 0, 999};
}

static void tell_end_in_queue(Runs *runs, Time earliest) {
    const Claim *end = runs->life.end;
    Event event = event_at(EVENT_END, not_before(end->at, earliest), end->ref);
    event.job = runs->life.job;
    event.status = end->status;
    emit(runs->reconciler, &event);
}

void life_tell(Runs *runs) {
    const Life *life = &runs->life;
    const Attempt *first_failed = NULL, *last = NULL;
    const Request *told = NULL;
    size_t failed = 0;
    Stamp end = submit_stamp(life);
    VEC_EACH (attempt, &life->attempts) {
        if (failed_to_launch(life, attempt)) {
            first_failed = failed++ ? first_failed : attempt;
            continue;
        }
        const Request *request = request_for(runs, attempt);
        const Claim *asked = attempt->asked ? attempt->asked : life->submitted;
        if (request != told)
            tell_submit(runs, told ? attempt->start : end, request, asked);
        told = request;
        end = tell_run(runs, last = attempt);
    }
    if (!told)
        tell_submit(runs, end, request_for(runs, NULL), life->submitted);
    if (failed)
        tell_failed_launches(runs, first_failed, failed);
    if (life->end && is_dated(life->end->at) && !(last && ends_the_job(life, last)))
        tell_end_in_queue(runs, end.time);
}
