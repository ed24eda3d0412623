/* The pool is every file's facts, merged into runs and then emitted as events. parser.c calls the
 * steps in the order below, and each step relies on those before it. */
#pragma once

#include "parsers/htcondor/condor.h"
#include "parsers/reconcile/run.h"

/* This says whether the startd means a run's GPUs to be shared. */
typedef enum GpuSharing { MAY_BE_SHARED, NOT_SHARED, SHARED } GpuSharing;

/* An attempt is one merged run, with what the steps learn of it from the other runs. */
typedef struct Attempt {
    RunFacts run;
    const struct Attempt *before; /* This run had the same slot until just before; or NULL. */
    const struct Attempt *sharer; /* This run overlapped on one of the GPUs; or NULL. */
    Duration shared_for;
    Time sharer_came; /* A sharer on the same startd last started then; or NO_TIME. */
    const Sample *samples;
    uint32_t sample_count;
    uint8_t sharing;
    bool follows_closely; /* One of its GPUs was in use just before. */
    bool in_preemption;   /* It is a victim or a preemptor. */
    bool preempts;
} Attempt;

typedef VEC(Attempt *) Attempts;

/* These checks need to know that some other GPU was to be had. */
#define FREE_GPU_CHECKS "preference-violation,needless-preemption,wrong-victim"

/* A span is empty if `from` is after `until`. */
typedef struct Span {
    Time from, until;
} Span;
#define NO_SPAN ((Span){FOREVER, NO_TIME})

/* These are the files that advice may ask for. */
typedef enum Wanted {
    WANT_GLOBAL_LOG = 1,
    WANT_EPOCH_HISTORY = 2,
    WANT_STARTD_HISTORY = 4,
    WANT_JOB_ADS = 8,
    WANT_SLOT_ADS = 16,
    WANT_NEGOTIATOR_LOG = 32,
    WANT_START_LOG = 64,
} Wanted;

typedef struct Preemption {
    Attempt *victim, *preemptor; /* The preemptor may be NULL. */
    Stamp at;
    const PreemptingMatch *match;
    const DaemonEvent *order; /* This is the startd's order to preempt, or NULL. */
} Preemption;

typedef struct Pool {
    Condor *condor;
    Reconciler *reconciler;
    Names *names;
    VEC(Attempt) attempts; /* These are sorted by job, then start. */
    Attempts by_start;
    VEC(Preemption) preemptions; /* These are in time order. */
    struct Matchmaker *matchmaker;
    Time last_start;
    bool several_schedds;
    bool gives_hints;     /* This is a trial, for the zone and year. */
    unsigned given_files; /* This is a set of Wanted. */
    Span unseen_runs;     /* Runs that no file places lie within this. */
    Ref unseen_run_ref;
    Ref zone_conflict;
    uint64_t zone_conflicts, zone_agreements;
    uint64_t missing_runs, unexplained_evictions;
} Pool;

/* The result is false if the files cannot be one history. */
bool pool_tell_pools_apart(Pool *pool);
void pool_merge_runs(Pool *pool);
void pool_settle_ends(Pool *pool);
void pool_find_unseen_runs(Pool *pool);
void pool_emit_inventory(Pool *pool);
void pool_find_sharers(Pool *pool);
void pool_find_preemptions(Pool *pool);
void pool_emit_jobs(Pool *pool);
void pool_emit_preemptions(Pool *pool);
void pool_emit_samples(Pool *pool);
void pool_emit_flaws(Pool *pool);
void pool_emit_usage(Pool *pool);
void pool_emit_coverage(Pool *pool);
void pool_emit_availability(Pool *pool);

/* This gives a set of Wanted. */
unsigned pool_given_files(const Pool *pool);
/* This gives "; collect A or B" for those of the set that were not given, and else "". */
const char *pool_advice(Pool *pool, unsigned wanted, const char *conjunction);
/* This removes one job's facts that a repeated block gave again, and returns how many are left.
 * They are in time order. */
size_t run_facts_drop_copies(RunFacts **run_facts, size_t count);
/* This allows for an end that was written some time after the run was over. */
void run_settle_late_end(RunFacts *run);
/* This makes a host's GPUs prove nothing in that span, for the reason that the text gives. */
void pool_doubt_host(Pool *pool, Name host, Span span, Ref ref, Name text);
/* This doubts each host for the times in which the files may lack some of its runs. */
void pool_doubt_unwitnessed_hosts(Pool *pool);

void run_facts_merge(RunFacts *run, const RunFacts *other);
/* These compare a job's local times with its absolute ones. */
void hint_zone_from_runs(Pool *pool, RunFacts *const *run_facts, size_t count);
void hint_zone_from_submissions(Pool *pool);

/* This gives what the job asked for, as it applies to that run, which may be NULL. */
Request pool_request(Pool *pool, const CondorJob *job, const Attempt *attempt);
void pool_emit_request(Pool *pool, const CondorJob *job, const Attempt *attempt,
                       const Request *request, Stamp at);
void pool_explain_placement(Pool *pool, const Attempt *attempt);
/* This says whether the setting, which may be NULL, ranks machines by how much they have free. */
bool setting_prefers_best_fit(const Pool *pool, const Setting *setting);
/* This doubts the check's findings on that run unless NEGOTIATOR_PRE_JOB_RANK is on record for that
 * time, and weighs only what the checks know of. */
void pool_doubt_pre_job_rank(Pool *pool, Event note, const char *check);
/* This gives the negotiator's setting at that time, or NULL. */
const Setting *pool_setting(const Pool *pool, Knob knob, Time time);
/* This gives the startd's first event at or after that time, or NULL. */
const DaemonEvent *daemon_event_from(const Pool *pool, const Place *place, Time time);
/* This gives the same startd's next event, or NULL. */
const DaemonEvent *daemon_event_after(const Pool *pool, const DaemonEvent *event);

/* This says how busy the slot's GPUs were between the monitor reports that two ads show; or NAN. */
double utilisation_between(const Sample *earlier, const Sample *later);

/* This makes an event about that run. */
Event attempt_event(const Pool *pool, const Attempt *attempt, EventKind kind, Stamp at, Ref ref);
/* This emits the event with an empty detail, which the caller then fills in. */
Detail *emit_detailed(Pool *pool, Event event);

/* The order is by startd, then time, then line. */
int compare_daemon_events(const void *left, const void *right);

static inline CondorJob *attempt_job(const Pool *pool, const Attempt *attempt) {
    return &pool->condor->jobs.items[attempt->run.job];
}

/* If this is false, attempt[1] is the job's next run. */
static inline bool attempt_is_last(const Pool *pool, const Attempt *attempt) {
    const CondorJob *job = attempt_job(pool, attempt);
    size_t index = (size_t)(attempt - pool->attempts.items);
    assert(index >= job->first_run && index < job->first_run + job->run_count);
    return index + 1 == job->first_run + job->run_count;
}

static inline Time attempt_end(const Attempt *attempt) {
    return is_dated(attempt->run.end) ? attempt->run.end.time : FOREVER;
}

/* This says whether the schedd began the run on a slot that it held already, with no new match. */
static inline bool attempt_reuses_claim(const Attempt *attempt) {
    const Attempt *before = attempt->before;
    if (attempt->run.reuse != REUSE_UNKNOWN)
        return attempt->run.reuse == CLAIM_REUSED;
    return before && before->run.gpus == attempt->run.gpus &&
           (before->run.outcome <= RUN_EXITED || before->run.outcome == RUN_RETRIED);
}
