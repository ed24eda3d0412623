/* This emits each GPU run's usage figure, with the clues that bear on it and the advice for each
 * cause. Whether a figure is wrong, and why, is for the checks to say. */
#include "parsers/htcondor/usage.h"

#include "core/model/usage_facts.h"

#include <inttypes.h>

#define USAGE_CHECKS "usage-missing,usage-wrong"
#define POLL_THE_SLOT "poll `condor_status -direct HOST -long` while jobs run"

typedef struct CauseWords {
    const char *why, *remedy;
} CauseWords;

static const CauseWords CAUSES[USAGE_CAUSE_COUNT] = {
    [USAGE_NO_UPDATE_DURING_RUN] =
        {"the startd hands the value to the job only when it updates the "
         "collector, and not at exit",
         "lower UPDATE_INTERVAL and STARTER_UPDATE_INTERVAL on the execute "
         "host to well below the length of a run"},
    [USAGE_REUSED_CLAIM] =
        {"on a reused claim the value starts as 0, and no later one reached the job",
         "lower UPDATE_INTERVAL on the execute host, or set CLAIM_WORKLIFE = 0"},
    [USAGE_PREVIOUS_RUN] =
        {"no value reached this run, so the job's ad kept that of an earlier one",
         "lower UPDATE_INTERVAL on the execute host, and distrust a value beside an "
         "undefined GPUsMemoryUsage"},
    [USAGE_LAST_RUN_ONLY] =
        {"the job restarted, and its ad keeps only the last run's value",
         "weight each run's value by its length, from `condor_history -epochs`"},
    [USAGE_REFUSED_CLAIM] =
        {"the partitionable slot refused another job's claim, which erases the "
         "baselines of all its running jobs, so the value stopped changing",
         "find in the StartLog why claims are refused, such as a START that the "
         "negotiator and the startd evaluate differently"},
    [USAGE_STARTED_BEFORE_MONITOR] =
        {"the job started before the GPU monitor's first report, so it "
         "never had a baseline",
         "have START refuse GPU jobs for the startd's first 30 s"},
    [USAGE_NO_REPORT] = {"the GPU monitor made no report during the run",
                         "batch very short jobs into longer ones, and check in the StartLog that "
                         "GPUs_MONITOR is running"},
    [USAGE_MONITOR_OUTAGE] =
        {"the GPU monitor was down and restarted, and its silence counts as idle time",
         "find why GPUs_MONITOR exits, and lower STARTD_CRON_GPUs_MONITOR_PERIOD so "
         "that it restarts sooner"},
    [USAGE_SHORT_RUN] =
        {"the run is so short that the monitor's first period, which began before it, "
         "dominates",
         "batch short jobs into longer ones, or measure inside the job"},
    [USAGE_SHARED_DEVICE] = {"another job used the GPU too, and the value is the whole device's",
                             "measure per process inside the job, or give it a GPU of its own"},
};

typedef struct UsageEmitter {
    Pool *pool;
    bool pool_reports_memory;
    uint64_t unknown, uncompared, figures; /* These count runs. */
} UsageEmitter;

/* These cover all the runs of a job that the logs show. */
typedef struct JobTotals {
    Duration length;
    uint32_t figures;
} JobTotals;

static bool has_figure(const RunFacts *run) {
    return run->gpu_count != 0 && run->figure.presence != UNSEEN &&
           run->figure.interim != is_dated(run->end);
}

static Name list_of_facts(Pool *pool, UsageFactSet facts) {
    Text *words = &pool->condor->text;
    words->count = 0;
    for (int fact = 0; fact < USAGE_FACT_COUNT; fact++)
        if (facts & FACT_BIT(fact))
            text_add_item(words, slice_of(USAGE_FACT_NAMES[fact]));
    return names_add(pool->names, text_slice(words));
}

static Event figure_event(const Pool *pool, const Attempt *attempt, EventKind kind, Ref ref) {
    const RunFacts *run = &attempt->run;
    Stamp at = is_dated(run->end) ? run->end : stamp_of_seconds(run->seen);
    return attempt_event(pool, attempt, kind, at, ref);
}

static double value_of(const UsageFigure *figure) {
    return figure->presence == ABSENT ? NAN : figure->value;
}

/* `at` may be NO_TIME, and `value` NAN. */
typedef struct SeenClue {
    ClueKind kind;
    Ref ref;
    Time at;
    double value;
    bool doubt, rounded;
} SeenClue;

static void emit_clue(Pool *pool, const Attempt *attempt, SeenClue clue) {
    Event event = figure_event(pool, attempt, EVENT_CLUE, clue.ref);
    event.flags = clue.doubt ? EVENT_DOUBT : 0;
    Detail *detail = emit_detailed(pool, event);
    detail->metric = names_add_string(pool->names, CLUE_NAMES[clue.kind]);
    detail->value = clue.value;
    if (clue.at != NO_TIME)
        detail->span_ms = (double)(clue.at - attempt->run.start.time);
    if (clue.rounded)
        detail->facts = list_of_facts(pool, FACT_BIT(FACT_ROUNDED));
}

static void emit_sample_clue(Pool *pool, const Attempt *attempt, ClueKind kind,
                             const Sample *sample) {
    if (sample)
        emit_clue(pool, attempt, (SeenClue){kind, sample->ref, sample->time, sample->value});
}

static void emit_daemon_clue(Pool *pool, const Attempt *attempt, ClueKind kind,
                             const DaemonEvent *event) {
    if (event)
        emit_clue(pool, attempt, (SeenClue){kind, event->ref, event->at.time, NAN});
}

static void emit_run_clues(Pool *pool, const UsageFacts *facts) {
    const Attempt *attempt = facts->attempt;
    emit_sample_clue(pool, attempt, CLUE_SLOT, facts->last);
    emit_sample_clue(pool, attempt, CLUE_SLOT_LAST_VALUE, facts->last_valued);
    emit_daemon_clue(pool, attempt, CLUE_REFUSED_CLAIM, facts->refusal);
    emit_daemon_clue(pool, attempt, CLUE_MONITOR_START, facts->startd_start);
    emit_daemon_clue(pool, attempt, CLUE_MONITOR_RESTART, facts->restart);
    if (!isnan(facts->device_usage))
        emit_clue(pool, attempt,
                  (SeenClue){CLUE_DEVICE, facts->last->ref, NO_TIME, facts->device_usage});
    if (facts->silence)
        emit_clue(pool, attempt,
                  (SeenClue){CLUE_MONITOR_SILENCE, facts->restart->ref, facts->silent_from,
                             (double)facts->silence});
    if (attempt->sharer)
        emit_clue(pool, attempt,
                  (SeenClue){CLUE_SHARER, attempt->sharer->run.gpus_ref, attempt->sharer_came,
                             (double)attempt->shared_for,
                             .doubt = attempt->sharing == MAY_BE_SHARED ||
                                      attempt_job(pool, attempt->sharer)->is_doubted});
    const UsageFigure *previous = facts->previous ? &facts->previous->run.figure : NULL;
    if (previous && previous->presence != UNSEEN)
        emit_clue(pool, attempt,
                  (SeenClue){CLUE_PREVIOUS_FIGURE, previous->ref, NO_TIME, value_of(previous),
                             .rounded = previous->presence == ROUNDED});
}

static void emit_job_clues(Pool *pool, const CondorJob *job, const Attempt *attempt,
                           JobTotals totals) {
    const Attempt *first = pool->attempts.items + job->first_run;
    Ref own = attempt->run.figure.ref;
    if (totals.figures > 1)
        emit_clue(pool, attempt, (SeenClue){CLUE_JOB_FIGURES, own, NO_TIME, totals.figures});
    /* The record of the run before shows that the job had several. */
    if (job->run_count > 1)
        emit_clue(pool, attempt,
                  (SeenClue){CLUE_JOB_LENGTH, attempt > first ? attempt[-1].run.figure.ref : own,
                             NO_TIME, (double)totals.length});
    if (attempt->run.number > job->run_count)
        emit_clue(pool, attempt,
                  (SeenClue){CLUE_JOB_WALL_TIME, own, NO_TIME, (double)job->wall_time});
}

/* A report brings GPUsMemoryUsage with it. An event's table has no row for an undefined one. */
static UsageFactSet facts_of_report(const UsageEmitter *emitter, const UsageFigure *figure) {
    if (figure->memory_presence >= ROUNDED)
        return FACT_BIT(FACT_REPORT_ARRIVED);
    if (figure->memory_presence == ABSENT)
        return FACT_BIT(FACT_NO_REPORT);
    return emitter->pool_reports_memory ? FACT_BIT(FACT_NO_SIGN_OF_REPORT) : 0;
}

static void emit_figure(UsageEmitter *emitter, const UsageFacts *seen) {
    Pool *pool = emitter->pool;
    const Attempt *attempt = seen->attempt;
    const RunFacts *run = &attempt->run;
    UsageFactSet facts = facts_of_report(emitter, &run->figure);
    if (run->figure.presence == ROUNDED)
        facts |= FACT_BIT(FACT_ROUNDED);
    if (run->reuse == CLAIM_FRESH)
        facts |= FACT_BIT(FACT_FRESH_CLAIM);
    if (attempt_reuses_claim(attempt))
        facts |= FACT_BIT(FACT_REUSED_CLAIM);
    if (attempt->follows_closely)
        facts |= FACT_BIT(FACT_FOLLOWS_CLOSELY);
    if (seen->slot_had_figure)
        facts |= FACT_BIT(FACT_SLOT_HAD_FIGURE);
    if (!attempt_is_last(pool, attempt))
        facts |= FACT_BIT(FACT_EARLIER_RUN);
    Event event = figure_event(pool, attempt, EVENT_USAGE, run->figure.ref);
    Detail *detail = emit_detailed(pool, event);
    detail->metric = names_add_string(pool->names, "GPUsAverageUsage");
    detail->value = value_of(&run->figure);
    detail->count = MAX(run->gpu_count, 0);
    detail->span_ms = (double)seen->duration;
    detail->facts = list_of_facts(pool, facts);
    if (attempt->before)
        detail_cite(detail, attempt->before->run.end_ref);
}

static void emit_job(UsageEmitter *emitter, const CondorJob *job) {
    const Attempt *first = emitter->pool->attempts.items + job->first_run;
    const Attempt *end = first + job->run_count;
    JobTotals totals = {0};
    for (const Attempt *attempt = first; attempt < end; attempt++) {
        totals.length += MAX(run_last_seen(&attempt->run) - attempt->run.start.time, 1);
        totals.figures += has_figure(&attempt->run);
    }
    for (const Attempt *attempt = first; attempt < end; attempt++) {
        if (!has_figure(&attempt->run)) {
            emitter->unknown += attempt->run.gpu_count > 0;
            continue;
        }
        UsageFacts facts = usage_gather(emitter->pool, attempt);
        emitter->figures++;
        emitter->uncompared += !facts.last;
        emit_run_clues(emitter->pool, &facts);
        emit_job_clues(emitter->pool, job, attempt, totals);
        emit_figure(emitter, &facts);
    }
}

static void emit_interval(Pool *pool, ClueKind kind, Duration interval) {
    Detail *detail = emit_detailed(pool, (Event){.time = UNDATED, .kind = EVENT_CLUE});
    detail->metric = names_add_string(pool->names, CLUE_NAMES[kind]);
    detail->value = (double)interval;
}

static void emit_advice(Pool *pool, UsageCause cause, uint8_t flags, Name text) {
    Detail *detail =
        emit_detailed(pool, (Event){.time = UNDATED, .kind = EVENT_ADVICE, .flags = flags});
    detail->cause = names_add_string(pool->names, USAGE_CAUSE_NAMES[cause]);
    detail->text = text;
}

/* This gives NULL where no further file can settle it. */
static const char *how_to_be_sure(const Pool *pool, UsageCause cause) {
    if (cause == USAGE_SHORT_RUN)
        return NULL;
    if (cause == USAGE_LAST_RUN_ONLY)
        return pool->given_files & WANT_EPOCH_HISTORY ? NULL : "collect epoch_history";
    return pool->given_files & WANT_START_LOG ? POLL_THE_SLOT
                                              : "collect the StartLog, and " POLL_THE_SLOT;
}

/* The stock intervals and the words for each cause hold for every figure. */
static void emit_background(Pool *pool) {
    Names *names = pool->names;
    emit_interval(pool, CLUE_REPORT_PERIOD, MONITOR_PERIOD);
    emit_interval(pool, CLUE_HANDOVER_INTERVAL, UPDATE_INTERVAL);
    for (int cause = USAGE_SOUND + 1; cause < USAGE_CAUSE_COUNT; cause++) {
        emit_advice(
            pool, cause, 0,
            names_printf(names, "%s; to avoid it, %s", CAUSES[cause].why, CAUSES[cause].remedy));
        const char *collect = how_to_be_sure(pool, cause);
        if (collect)
            emit_advice(pool, cause, EVENT_DOUBT, names_add_string(names, collect));
    }
}

static void emit_limits(const UsageEmitter *emitter) {
    Reconciler *reconciler = emitter->pool->reconciler;
    if (emitter->uncompared)
        emit_coverage(reconciler, "usage-wrong", "partial", false,
                      "%" PRIu64 " of %" PRIu64
                      " figures have no slot's value to be compared with; " POLL_THE_SLOT,
                      emitter->uncompared, emitter->figures);
    if (emitter->unknown)
        emit_coverage(reconciler, USAGE_CHECKS, emitter->figures ? "partial" : "not-checked", false,
                      "%" PRIu64 " of %" PRIu64
                      " GPU runs have no record of their usage at the end%s",
                      emitter->unknown, emitter->unknown + emitter->figures,
                      pool_advice(emitter->pool, WANT_EPOCH_HISTORY | WANT_STARTD_HISTORY, "or"));
}

void pool_emit_usage(Pool *pool) {
    UsageEmitter emitter = {pool};
    bool monitored = pool->condor->has_monitor, any_gpus = false;
    VEC_EACH (attempt, &pool->attempts) {
        const UsageFigure *figure = &attempt->run.figure;
        any_gpus = any_gpus || attempt->run.gpu_count > 0;
        monitored = monitored || figure->presence >= ROUNDED || figure->memory_presence != UNSEEN;
        emitter.pool_reports_memory |= figure->memory_presence >= ROUNDED;
    }
    if (any_gpus && !monitored)
        emit_coverage(
            pool->reconciler, USAGE_CHECKS, "not-checked", false,
            "no run has a GPUsAverageUsage, and nothing shows that the GPU monitor is on%s",
            pool_advice(pool, WANT_JOB_ADS | WANT_START_LOG, "and"));
    VEC_EACH (job, &pool->condor->jobs)
        if (monitored && job->run_count)
            emit_job(&emitter, job);
    if (emitter.figures)
        emit_background(pool);
    emit_limits(&emitter);
}
