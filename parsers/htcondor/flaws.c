/* This reports where the records do not add up. Each flaw is named with its file and line, lowers
 * the coverage, and makes the findings on its job suspected. */
#include "parsers/htcondor/pool.h"

/* Further flaws of one kind are only counted. */
enum { FLAWS_SHOWN = 3 };

static const char *const WORDS[FLAW_KIND_COUNT] = {
    [FLAW_UNKNOWN_EVENT] = "an event of an unknown type may have started, moved or ended the job",
    [FLAW_OTHER_GPUS] = "the job ends on other GPUs than it started on, so events are missing",
    [FLAW_NO_START] = "the job has run, but no file shows where or when it started",
    [FLAW_GUESSED_POLL] = "only a poll whose zone is assumed shows how long the job ran; give --tz",
    [FLAW_NOTHING_READ] = "no record in this file is about a job or a slot",
};

/* The job held GPUs at some time between its submission and that moment. */
static void note_unseen_run(Pool *pool, const CondorJob *job, Time until, Ref ref) {
    pool->unseen_runs.from = MIN(pool->unseen_runs.from, job->submitted.time);
    if (until <= pool->unseen_runs.until)
        return;
    pool->unseen_runs.until = until;
    pool->unseen_run_ref = ref;
}

static bool has_completed(const Pool *pool, const CondorJob *job) {
    return job->status && !slice_is(names_slice(pool->names, job->status), "removed");
}

/* A job that is marked to do nothing, as DAGMan's nodes may be, completes as it is submitted. */
static bool is_no_op(const CondorJob *job) {
    return is_dated(job->submitted) && is_dated(job->end) &&
           job->end.time - job->submitted.time <= ONE_MOMENT;
}

void pool_find_unseen_runs(Pool *pool) {
    Condor *condor = pool->condor;
    VEC_EACH (job, &condor->jobs) {
        if (!job->run_count && (job->starts || has_completed(pool, job)))
            job->ran_unseen = true;
        if (job->asked_gpus == 0 || job->was_skipped || is_no_op(job))
            job->ran_unseen = false;
        if (!job->ran_unseen)
            continue;
        Ref ref = job->end_ref.source ? job->end_ref : job->submit_ref;
        note_unseen_run(pool, job, is_dated(job->end) ? job->end.time : FOREVER, ref);
        /* A log that begins while jobs run is no surprise, nor is a waiting job's earlier run. */
        if (is_dated(job->submitted) && is_dated(job->end))
            vec_push(&condor->flaws, (Flaw){FLAW_NO_START, (uint32_t)(job - condor->jobs.items),
                                            job->end.time, ref});
    }
}

static const char *locate(Pool *pool, const Flaw *flaw) {
    History *history = pool->reconciler->history;
    return history_printf(history, "%s:%u: %s", history->sources.items[flaw->ref.source - 1].path,
                          flaw->ref.line, WORDS[flaw->kind]);
}

static void doubt_job(Pool *pool, const Flaw *flaw) {
    Event note = event_at(EVENT_NOTE, (Stamp){flaw->time}, flaw->ref);
    note.job = pool->condor->jobs.items[flaw->job].name;
    note.flags = EVENT_DOUBT;
    pool->condor->jobs.items[flaw->job].is_doubted = true;
    emit_note(pool->reconciler, note, "all", NULL, "%s", WORDS[flaw->kind]);
}

void pool_emit_flaws(Pool *pool) {
    Condor *condor = pool->condor;
    History *history = pool->reconciler->history;
    size_t counts[FLAW_KIND_COUNT] = {0};
    VEC_EACH (extent, &condor->extents)
        if (extent->first_skipped.source && !extent->has_facts)
            vec_push(&condor->flaws, (Flaw){FLAW_NOTHING_READ, .ref = extent->first_skipped});
    VEC_EACH (flaw, &condor->flaws) {
        size_t earlier = counts[flaw->kind]++;
        if (earlier < FLAWS_SHOWN)
            history_warn(history, "%s", locate(pool, flaw));
        if (!earlier)
            emit_coverage(pool->reconciler, "all", "partial", false, "%s", locate(pool, flaw));
        /* A run that is missing takes nothing from what the job's other runs show. */
        if (flaw->kind != FLAW_NOTHING_READ && flaw->kind != FLAW_NO_START)
            doubt_job(pool, flaw);
    }
    for (int kind = 0; kind < FLAW_KIND_COUNT; kind++)
        if (counts[kind] > FLAWS_SHOWN)
            history_warn(history, "in %zu more places, %s", counts[kind] - FLAWS_SHOWN,
                         WORDS[kind]);
}
