/* Emits a note each time that Slurm's reason for a wait changes. Polls and the log show reasons as
 * they were. Accounting has only the last one of note, and when the job became eligible. */
#include "parsers/slurm/queue.h"

/* A poll this soon after a wait begins shows the reason that it began with. */
#define NEAR_POLL (5 * MINUTE)
/* By default, a requeued job may not start again until its credentials have expired. */
#define REQUEUE_DELAY (121 * SECOND)

typedef struct Teller {
    Work *work;
    Name job;
    Time since, from, until; /* Facts after `since` are about this wait. */
    Moment eligible;
    const ReasonWord *word; /* This is the last one told, or NULL. */
    Name reason;
    Moment told, last_seen;
    Time seen_until; /* A poll that has been told lasted until then. */
    bool was_guess;
} Teller;

static const ReasonWord NOT_ELIGIBLE = {
    "", "unknown", "it was not yet eligible, for a hold, a dependency or a begin time",
    .defers = true};
static const ReasonWord UNSEEN = {"", "unknown", .is_vague = true};

static Name sentence(Work *work, const ReasonWord *word, Name dependency) {
    if (dependency && strcmp(word->cause, "dependency") == 0)
        return names_printf(work->names, "%s (%s)", word->text,
                            names_text(work->names, dependency));
    return word->text ? names_add_string(work->names, word->text) : NO_NAME;
}

static void emit_reason(Teller *teller, Moment at, Name reason, const ReasonWord *word,
                        Name dependency, bool is_guess) {
    Work *work = teller->work;
    teller->word = word;
    teller->reason = reason;
    teller->was_guess = is_guess;
    teller->told = (Moment){MAX(at.time, MAX(teller->from, teller->told.time)), .ref = at.ref};
    if (!word->cause && !work->shows_availability)
        word = &UNSEEN;
    Event note = run_event(EVENT_NOTE, teller->job, 0, teller->told);
    Detail *detail = event_new_detail(&note, work->reconciler->arena);
    detail->reason = reason;
    if (word->cause) {
        detail->cause = names_add_string(work->names, word->cause);
        detail->text = sentence(work, word, dependency);
        note.flags |= is_guess || word->is_vague ? EVENT_DOUBT : 0;
    }
    emit(work->reconciler, &note);
}

static void tell_word(Teller *teller, Moment at, const char *reason, bool is_guess) {
    emit_reason(teller, at, names_add_string(teller->work->names, reason),
                slurm_reason_word(slice_of(reason)), NO_NAME, is_guess);
}

static bool is_deferred_past(const Teller *teller, Time time) {
    return teller->word && teller->word->defers && teller->eligible.time > teller->told.time &&
           teller->eligible.time < time;
}

static void end_deferral_before(Teller *teller, Time time) {
    if (is_deferred_past(teller, time))
        tell_word(teller, teller->eligible, "None", false);
}

static const ReasonWord *word_of(const Teller *teller, Name reason) {
    return slurm_reason_word(names_slice(teller->work->names, reason));
}

/* Slurm sets no reason until its scheduler has looked at the job, and may be slow to clear one. */
static bool is_news(const Teller *teller, const QueueFact *fact) {
    Slice reason = names_slice(teller->work->names, fact->reason);
    if (!fact->reason)
        return false;
    if (slice_is(reason, "None") && (!teller->word || fact->at.time <= teller->seen_until))
        return false;
    /* The record of an array shows the reason of its next task, and not of those behind it. */
    bool is_deferred = teller->word && teller->word->defers && teller->eligible.time != FOREVER &&
                       fact->at.time < teller->eligible.time;
    if (is_deferred && !word_of(teller, fact->reason)->defers)
        return false;
    if (slice_is(reason, "BeginTime") && known(teller->eligible) &&
        fact->at.time >= teller->eligible.time)
        return false;
    return fact->reason != teller->reason || teller->was_guess;
}

static void tell_poll(Teller *teller, const QueueFact *fact) {
    teller->last_seen = later_of(teller->last_seen, fact->last);
    bool is_new = is_news(teller, fact);
    if (is_new || fact->reason == teller->reason)
        teller->seen_until = MAX(teller->seen_until, fact->last.time);
    if (!is_new)
        return;
    const ReasonWord *word = word_of(teller, fact->reason);
    if (!teller->word) {
        bool is_sure = fact->at.time - teller->from <= NEAR_POLL || !word->cause ||
                       (word->defers && strcmp(word->cause, "hold") != 0);
        Moment start = {teller->from, .ref = fact->at.ref};
        emit_reason(teller, start, fact->reason, word, fact->dependency, !is_sure);
        if (is_sure)
            return;
    }
    emit_reason(teller, fact->at, fact->reason, word, fact->dependency, false);
}

static bool is_of_wait(const Teller *teller, const QueueFact *fact) {
    return fact->at.time > teller->since && fact->at.time <= teller->until;
}

static void tell_facts(Teller *teller, Name job, Time until, bool polls_only) {
    QUEUE_FACTS_EACH(fact, teller->work, job) {
        bool is_dated_reason =
            fact->kind == QUEUE_POLLED || fact->kind == QUEUE_HELD || fact->kind == QUEUE_RELEASED;
        if (!is_dated_reason || !is_of_wait(teller, fact) || fact->at.time >= until ||
            (polls_only && fact->kind != QUEUE_POLLED))
            continue;
        end_deferral_before(teller, fact->at.time);
        if (fact->kind == QUEUE_POLLED)
            tell_poll(teller, fact);
        else
            tell_word(teller, fact->at, fact->kind == QUEUE_HELD ? "Held" : "None", false);
    }
}

/* What the facts show of a wait as a whole. */
typedef struct Overview {
    const QueueFact *accounted;
    Time first_poll; /* that gives a reason, or FOREVER */
    bool logs_hold;
} Overview;

static Overview look_over(Teller *teller, Name job) {
    Overview overview = {.first_poll = FOREVER};
    QUEUE_FACTS_EACH(fact, teller->work, job) {
        if (!is_of_wait(teller, fact))
            continue;
        if (fact->kind == QUEUE_ACCOUNTED && (!overview.accounted || !overview.accounted->reason))
            overview.accounted = fact;
        if (fact->kind == QUEUE_POLLED && word_of(teller, fact->reason) != word_of(teller, NO_NAME))
            overview.first_poll = MIN(overview.first_poll, fact->at.time);
        overview.logs_hold |= fact->kind == QUEUE_HELD;
        if (fact->eligible && job == teller->job)
            teller->eligible = (Moment){fact->eligible, .ref = fact->at.ref};
    }
    return overview;
}

/* The command line says why the job began as not eligible. Reason may be from later on. */
static void tell_deferral(Teller *teller, const SlurmRun *run, const Overview *overview,
                          bool was_requeued) {
    static const char *const ASKED[] = {[DEFERRED_BY_HOLD] = "JobHeldUser",
                                        [DEFERRED_BY_DEPENDENCY] = "Dependency",
                                        [DEFERRED_BY_BEGIN] = "BeginTime",
                                        [DEFERRED_BY_THROTTLE] = "JobArrayTaskLimit"};
    const QueueFact *fact = overview->accounted;
    const ReasonWord *word = word_of(teller, fact->reason);
    Moment start = {teller->from, .ref = fact->at.ref};
    bool is_hold = word->defers && strcmp(word->cause, "hold") == 0;
    if (run->requested.deferred_by && !was_requeued)
        tell_word(teller, start, ASKED[run->requested.deferred_by], false);
    else if (overview->logs_hold)
        return;
    else if (word->defers) /* A hold may have come at any time. */
        emit_reason(teller, start, fact->reason, word, NO_NAME, is_hold);
    else if (was_requeued)
        tell_word(teller, start, "BeginTime", false);
    else
        emit_reason(teller, start, names_add_string(teller->work->names, "Eligible"), &NOT_ELIGIBLE,
                    NO_NAME, false);
}

static void tell_accounting(Teller *teller, const SlurmRun *run, const Overview *overview,
                            bool was_requeued) {
    const QueueFact *fact = overview->accounted;
    Time eligible = MAX(fact->eligible, teller->from);
    if (eligible > teller->from + SECOND)
        tell_deferral(teller, run, overview, was_requeued);
    const ReasonWord *word = word_of(teller, fact->reason);
    bool is_over_by_then = word->defers && (fact->eligible || overview->logs_hold);
    if (word->cause && !is_over_by_then && !overview->logs_hold &&
        eligible < MIN(teller->until, overview->first_poll))
        emit_reason(teller, (Moment){eligible, .ref = fact->at.ref}, fact->reason, word, NO_NAME,
                    true);
}

/* The tasks of an array wait under the array's own id until each is split off. */
static void tell_wait(Teller *teller, const SlurmJob *job, const SlurmRun *run, Ref requeue) {
    Name array = job->parent != job->id && !requeue.source ? job->parent : NO_NAME;
    Overview overview = look_over(teller, job->id);
    Time own_poll = overview.first_poll;
    if (array)
        overview.first_poll = MIN(own_poll, look_over(teller, array).first_poll);
    /* A poll from after the job became eligible does not show why it was not before. */
    bool is_polled = overview.first_poll <= teller->from + NEAR_POLL &&
                     (!known(teller->eligible) || overview.first_poll < teller->eligible.time ||
                      teller->eligible.time <= teller->from + SECOND);
    if (overview.accounted && !is_polled) {
        tell_accounting(teller, run, &overview, requeue.source);
    } else if (requeue.source && !is_polled && !run->accounted) {
        teller->eligible = (Moment){teller->from + REQUEUE_DELAY, .ref = requeue};
        tell_word(teller, (Moment){teller->from, .ref = requeue}, "BeginTime", true);
    }
    if (array)
        tell_facts(teller, array, own_poll, true);
    tell_facts(teller, job->id, FOREVER, false);
}

void slurm_emit_reasons(Work *work, const SlurmJob *job, const SlurmRun *run,
                        const SlurmRun *before, Moment from, Time until) {
    if (!known(from) || from.time >= until)
        return;
    work->first_wait = MIN(work->first_wait, from.time);
    work->last_wait = MAX(work->last_wait, until == FOREVER ? from.time : until);
    if (!before && !work->site->queue_facts.count)
        return;
    Teller teller = {work, job->id, before ? before->start.time : from.time - SAME_MOMENT,
                     from.time, until};
    tell_wait(&teller, job, run, before ? from.ref : (Ref){0});
    if (until != FOREVER) {
        end_deferral_before(&teller, until);
        return;
    }
    /* The history must reach the last poll, or a job that still waits would seem not to have. */
    end_deferral_before(&teller, MAX(teller.last_seen.time, work->last_wait));
    if (teller.last_seen.time > MAX(teller.told.time, from.time)) {
        work->last_wait = MAX(work->last_wait, teller.last_seen.time);
        emit_note(work->reconciler, run_event(EVENT_NOTE, job->id, 0, teller.last_seen), NULL, NULL,
                  "it was still waiting when it was last seen");
    }
}
