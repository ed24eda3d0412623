/* Says why an overlap with a run may be innocent, and where the records do not add up. */
#include "parsers/batch/batch_internal.h"

#include <inttypes.h>

const Caveat UNKNOWN_RECORD = {"unknown-record",
                               "a record of an unknown type names it, and may have changed what it "
                               "held",
                               FROM_THEN,
                               .imbalance = "a record of an unknown type names a running job"};
static const Caveat MOVED = {"placement-changed",
                             "the records give this run different GPUs or hosts at different times",
                             .imbalance = "the records give one run different GPUs or hosts"};
static const Caveat ENDS_BEFORE_START = {"contradictory-record", "it ends before it starts",
                                         .imbalance = "a run ends before it starts"};
static const Caveat END_UNSEEN = {"end-not-recorded",
                                  "no record shows its exit, or any later sign of life"};
static const char NEVER_STARTED[] = "a job that had run ends, and no file has its start";

void batch_count_imbalance(Batch *batch, const char *what, Ref ref) {
    VEC_EACH (imbalance, &batch->imbalances)
        if (imbalance->what == what) {
            imbalance->count++;
            return;
        }
    vec_push(&batch->imbalances, (Imbalance){what, ref, 1});
}

static Detail *emit_doubt(Batch *batch, const Caveat *caveat, Moment at) {
    if (caveat->imbalance)
        batch_count_imbalance(batch, caveat->imbalance, at.ref);
    Event note = run_event(EVENT_NOTE, batch->job->id, batch->last_number, at);
    note.flags = EVENT_DOUBT;
    return emit_note(batch->reconciler, note, caveat->checks ? caveat->checks : CLASH_CHECKS,
                     caveat->cause, "job %s: %s", names_text(batch->reconciler->names, note.job),
                     caveat->text);
}

Detail *batch_doubt_period(Batch *batch, const Caveat *caveat, Moment from, Time until) {
    Detail *detail = emit_doubt(batch, caveat, from);
    /* No clash begins after the last start. */
    until = until == FOREVER ? batch->last_start + SECOND : until;
    detail->span_ms = (double)MAX(until - from.time, 0);
    return detail;
}

void matched_run_doubt_unseen_end(Batch *batch, const MatchedRun *run) {
    const JobFact *cited = run->end         ? run->end
                           : run->last_seen ? &run->last_seen->fact
                                            : run->started;
    /* The period begins just after the start, since a clash that this run began is no less sure. */
    Moment from = {run->seen + 1, .ref = cited->ref};
    batch_doubt_period(batch, &END_UNSEEN, from, FOREVER);
}

static void emit_caveat(Batch *batch, const MatchedRun *run, const JobFact *fact) {
    const Caveat *caveat = fact->caveat;
    if (caveat->scope == FROM_THEN && fact->at.time > run->start.time)
        batch_doubt_period(batch, caveat, moment_of(fact->at, fact->ref), FOREVER);
    else if (caveat->scope != UNLESS_START_LOGGED || !run->logged)
        emit_doubt(batch, caveat, moment_of(run->start, fact->ref));
    else if (caveat->imbalance)
        batch_count_imbalance(batch, caveat->imbalance, fact->ref);
}

/* Each poll repeats its caveat, and the first is enough. */
static void emit_caveats_of_facts(Batch *batch, const MatchedRun *run) {
    VEC(const Caveat *) said = {0};
    VEC_EACH (stored, &batch->course) {
        const JobFact *fact = &(*stored)->fact;
        bool is_new = fact->caveat;
        VEC_EACH (caveat, &said)
            is_new = is_new && *caveat != fact->caveat;
        if (is_new) {
            vec_push(&said, fact->caveat);
            emit_caveat(batch, run, fact);
        }
    }
    vec_free(&said);
}

static bool ends_before_start(const JobFact *end) {
    return end && is_dated(end->start) &&
           end->at.time + end->at.late + SECOND < end->start.time - end->start.early;
}

void matched_run_emit_caveats(Batch *batch, const MatchedRun *run, const JobFact *moved) {
    emit_caveats_of_facts(batch, run);
    if (moved)
        emit_doubt(batch, &MOVED, moment_of(run->start, moved->ref));
    if (ends_before_start(run->end))
        emit_doubt(batch, &ENDS_BEFORE_START, moment_of(run->start, run->end->ref));
}

void batch_count_unseen_start(Batch *batch, Ref end) {
    batch_count_imbalance(batch, NEVER_STARTED, end);
}

void batch_emit_balance(Batch *batch) {
    Reconciler *reconciler = batch->reconciler;
    VEC_EACH (imbalance, &batch->imbalances) {
        const char *more = "";
        if (imbalance->count > 1)
            more = history_printf(reconciler->history, " (and %" PRIu64 " more)",
                                  imbalance->count - 1);
        const char *text =
            history_printf(reconciler->history, "%s:%u: %s%s", batch_path(batch, imbalance->first),
                           imbalance->first.line, imbalance->what, more);
        history_warn(reconciler->history, "%s", text);
        emit_coverage(reconciler, CLASH_CHECKS, "partial", false, "%s", text);
        /* A GPU that seems to be busy for nobody may be that job's. */
        if (imbalance->what == NEVER_STARTED)
            emit_coverage(reconciler, "ledger-mismatch", "partial", true, "%s", text);
    }
}
