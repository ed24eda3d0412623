/* This works out when the files show every run of a startd. Only then is a GPU with no run on it
 * known to be free. A witness is a global event log, that startd's StartLog, or a history together
 * with a later listing of its slots. */
#include "parsers/htcondor/pool.h"

/* A GPU must have been free for a while before a choice, and so a little before a log begins. */
#define LEAD_IN MINUTE

typedef VEC(Span) Spans;

typedef struct Witnesses {
    Pool *pool;
    Spans global_logs;
    Time history_from; /* This is of the access point's history; FOREVER if there is none. */
    Spans spans;       /* These are of the startd at hand. */
    Name first_unwitnessed;
} Witnesses;

static bool is_damaged(const Pool *pool, const FileExtent *extent) {
    const Source *source = &pool->reconciler->history->sources.items[extent->source - 1];
    return source->malformed || source->cut;
}

static bool spans_have(const Spans *spans, Time time) {
    VEC_EACH (span, spans)
        if (span->from <= time && time <= span->until)
            return true;
    return false;
}

static void gather_global_logs(Witnesses *witnesses) {
    const Pool *pool = witnesses->pool;
    Spans *spans = &witnesses->global_logs;
    bool follows_whole_log = false;
    VEC_EACH (extent, &pool->condor->extents) {
        bool goes_on = follows_whole_log && extent->continues_rotation;
        bool is_witness = (extent->is_global_log || goes_on) && known(extent->last_sound_event);
        Time until = extent->last_sound_event.time + REST_OF_SECOND;
        if (is_witness && goes_on)
            spans->items[spans->count - 1].until = until;
        else if (is_witness)
            vec_push(spans, (Span){extent->first_event.time - LEAD_IN, until});
        follows_whole_log = is_witness && !is_damaged(pool, extent);
    }
}

/* `startd` is NO_NAME for the access point's histories. */
static Time history_from(const Pool *pool, Name startd) {
    Time from = FOREVER;
    VEC_EACH (extent, &pool->condor->extents)
        if (extent->history_from && extent->history_of == startd && !is_damaged(pool, extent))
            from = MIN(from, extent->history_from);
    return from;
}

static bool has_source(const RunFacts *run, SourceKind source_kind) {
    return run->source_kinds & SOURCE_BIT(source_kind);
}

/* A file that lacks a run which another file has, as of a second access point, may lack more. */
static void dismiss_refuted(Witnesses *witnesses) {
    const Pool *pool = witnesses->pool;
    VEC_EACH (attempt, &pool->attempts) {
        const RunFacts *run = &attempt->run;
        bool is_in_history = has_source(run, FROM_HISTORY) || has_source(run, FROM_EPOCH);
        /* A startd also records attempts that fail before the job executes. */
        bool has_executed =
            is_in_history || has_source(run, FROM_EVENT_LOG) || pool->several_schedds;
        if (!run->gpu_count || !has_executed)
            continue;
        if (!has_source(run, FROM_EVENT_LOG) &&
            spans_have(&witnesses->global_logs, run->start.time - LEAD_IN) &&
            spans_have(&witnesses->global_logs, run->start.time + ONE_MOMENT))
            witnesses->global_logs.count = 0;
        if (!is_in_history && is_dated(run->end) && run->end.time > witnesses->history_from)
            witnesses->history_from = FOREVER;
    }
}

static int compare_spans(const void *left, const void *right) {
    return COMPARE(((const Span *)left)->from, ((const Span *)right)->from);
}

static void gather_spans(Witnesses *witnesses, const Startd *startd) {
    const Pool *pool = witnesses->pool;
    Spans *spans = &witnesses->spans;
    spans->count = 0;
    VEC_EACH (span, &witnesses->global_logs)
        vec_push(spans, *span);
    VEC_EACH (log, &pool->condor->start_logs)
        if (log->complete_from && place_startd(&log->place) == startd->name)
            vec_push(spans, (Span){log->complete_from - LEAD_IN,
                                   log->line_lost_at ? log->line_lost_at - SECOND : log->last});
    Time from = MIN(witnesses->history_from, history_from(pool, startd->name));
    if (from <= startd->last_ad)
        vec_push(spans, (Span){from, startd->last_ad});
    vec_sort(spans, compare_spans);
}

static void doubt_between(Witnesses *witnesses, const Startd *startd, Time from, Time until) {
    Pool *pool = witnesses->pool;
    Time first_start = pool->by_start.items[0]->run.start.time;
    /* Before the startd began, its GPUs were not on offer at all. */
    if (from >= pool->last_start || until <= MAX(MAX(from, first_start), startd->since))
        return;
    if (!witnesses->first_unwitnessed)
        witnesses->first_unwitnessed = startd->host;
    pool_doubt_host(pool, startd->host, (Span){from == NO_TIME ? from : from + 1, until}, (Ref){0},
                    names_printf(pool->names, "no file shows every job on %s at that time%s",
                                 names_text(pool->names, startd->host),
                                 pool_advice(pool, WANT_GLOBAL_LOG, "or")));
}

static void doubt_startd(Witnesses *witnesses, const Startd *startd) {
    Pool *pool = witnesses->pool;
    gather_spans(witnesses, startd);
    Time reached = NO_TIME;
    VEC_EACH (span, &witnesses->spans) {
        doubt_between(witnesses, startd, reached, span->from);
        reached = MAX(reached, span->until);
    }
    doubt_between(witnesses, startd, reached, FOREVER);
    pool_doubt_host(
        pool, startd->host, pool->unseen_runs, pool->unseen_run_ref,
        names_add_string(pool->names, "a job whose start is in no file may have held it"));
}

void pool_doubt_unwitnessed_hosts(Pool *pool) {
    const Condor *condor = pool->condor;
    Witnesses witnesses = {pool, .history_from = FOREVER};
    if (!condor->has_parallel_jobs)
        gather_global_logs(&witnesses);
    if (!pool->missing_runs && !condor->has_parallel_jobs)
        witnesses.history_from = history_from(pool, NO_NAME);
    dismiss_refuted(&witnesses);
    NameTable has_gpus = {0};
    VEC_EACH (device, &condor->devices)
        name_table_set(&has_gpus, device->host, 1);
    VEC_EACH (startd, &condor->startds)
        if (startd->host && name_table_get(&has_gpus, startd->host))
            doubt_startd(&witnesses, startd);
    if (witnesses.first_unwitnessed)
        emit_coverage(pool->reconciler, FREE_GPU_CHECKS, "partial", false,
                      "for part of the time, no file shows every job on %s%s",
                      names_text(pool->names, witnesses.first_unwitnessed),
                      pool_advice(pool, WANT_GLOBAL_LOG, "or"));
    vec_free(&has_gpus);
    vec_free(&witnesses.global_logs);
    vec_free(&witnesses.spans);
}
