/* Turns what the readers gathered into events. family.c calls the steps in the order below. */
#pragma once

#include "parsers/htcondor/condor.h"
#include "parsers/reconcile/run.h"

/* Whether the startd means a run's GPUs to be shared. */
typedef enum GpuSharing { MAY_BE_SHARED, NOT_SHARED, SHARED } GpuSharing;

typedef struct Attempt {
    Account run;
    const struct Attempt *before; /* on its slot, if that ended just before it began */
    const struct Attempt *sharer; /* another run on one of its GPUs */
    Duration shared_for;
    Time sharer_came; /* the last start of a sharer on its startd; or NO_TIME */
    const Glimpse *glimpses;
    uint32_t glimpse_count;
    uint8_t sharing;
    bool follows_closely; /* one of its GPUs was in use just before */
    bool in_preemption;   /* as victim or preemptor */
    bool preempts;
} Attempt;

typedef VEC(Attempt *) Attempts;

/* A time in which a host took no jobs, or may not have. */
typedef struct Absence {
    Name host;
    Time from, until;
} Absence;

typedef struct Preemption {
    Attempt *victim, *preemptor; /* the second may be NULL */
    Stamp at;
    const Match *match;
    const Incident *order; /* the startd's line */
} Preemption;

typedef struct Story {
    Condor *condor;
    Reconciler *reconciler;
    Names *names;
    VEC(Attempt) attempts; /* by job, then start */
    Attempts by_start;
    VEC(Absence) absences;
    VEC(Preemption) preemptions; /* in time order */
    struct Matchmaker *matchmaker;
    Time last_start;
    bool several_schedds;
    bool gives_hints; /* This is a trial, for the zone and year. */
    Ref zone_conflict;
    uint64_t zone_conflicts, zone_agreements;
    uint64_t missing_runs, unexplained_evictions;
} Story;

void story_reconcile(Story *story);
void story_settle_ends(Story *story);
void story_tell_pool(Story *story);
void story_find_sharers(Story *story);
void story_find_preemptions(Story *story);
void story_tell_jobs(Story *story);
void story_tell_preemptions(Story *story);
void story_tell_samples(Story *story);
void story_tell_usage(Story *story);
void story_tell_limits(Story *story);

void account_merge(Account *run, const Account *other);
/* Compares a job's local times with its absolute ones. */
void story_hint_from_runs(Story *story, const Account *const *accounts, size_t count);
void story_hint_from_submissions(Story *story);

/* What the job asked for, as it applies to that run, which may be NULL. */
Request story_request(Story *story, const CondorJob *job, const Attempt *attempt);
void story_tell_request(Story *story, const CondorJob *job, const Attempt *attempt,
                        const Request *request, Stamp at);
void story_explain_placement(Story *story, const Attempt *attempt);
/* Whether it ranks machines by how much they have free. It may be NULL. */
bool setting_prefers_best_fit(const Story *story, const Setting *setting);
/* The negotiator's setting at that time, or NULL. */
const Setting *story_setting(const Story *story, Knob knob, Time time);
/* The first incident of the run's startd at or after that time, or NULL. */
const Incident *story_incident_from(const Story *story, const Place *place, Time time);
/* The one after it, or NULL. */
const Incident *story_next_incident(const Story *story, const Incident *incident);

/* How busy the slot's devices were between the monitor reports that two ads show; or NAN. */
double glimpses_utilisation(const Glimpse *earlier, const Glimpse *later);

/* An event about that run. */
Event attempt_event(const Story *story, const Attempt *attempt, EventKind kind, Stamp at, Ref ref);
/* This emits the event with an empty detail, which the caller then fills in. */
Detail *emit_detailed(Story *story, Event event);

/* This gives the index of the first item of a sorted array that is not less than the key. */
size_t lower_bound(const void *key, const void *items, size_t count, size_t size,
                   int (*compare)(const void *, const void *));
#define vec_lower_bound(vec, key, compare)                                                         \
    lower_bound(key, (vec)->items, (vec)->count, sizeof *(vec)->items, compare)
/* The order is by startd, then time, then line. */
int compare_incidents(const void *left, const void *right);

static inline int compare_refs(Ref a, Ref b) {
    return COMPARE(map_key(a.source, a.line), map_key(b.source, b.line));
}

static inline CondorJob *attempt_job(const Story *story, const Attempt *attempt) {
    return &story->condor->jobs.items[attempt->run.job];
}

/* If it is not, attempt[1] is the job's next run. */
static inline bool attempt_is_last(const Story *story, const Attempt *attempt) {
    const CondorJob *job = attempt_job(story, attempt);
    size_t index = (size_t)(attempt - story->attempts.items);
    assert(index >= job->first_run && index < job->first_run + job->run_count);
    return index + 1 == job->first_run + job->run_count;
}

static inline Time attempt_end(const Attempt *attempt) {
    return is_dated(attempt->run.end) ? attempt->run.end.time : FOREVER;
}

static inline bool stamped_by_startd(Witness witness) {
    return witness == BY_START_LOG || witness == BY_SLOT_AD || witness == BY_STARTD_HISTORY;
}

/* Whether the schedd began the run on a slot that it held already, with no new match. */
static inline bool attempt_reuses_claim(const Attempt *attempt) {
    const Attempt *before = attempt->before;
    if (attempt->run.reuse != REUSE_UNKNOWN)
        return attempt->run.reuse == CLAIM_REUSED;
    return before && before->run.gpus == attempt->run.gpus &&
           (before->run.outcome <= RUN_EXITED || before->run.outcome == RUN_RETRIED);
}
