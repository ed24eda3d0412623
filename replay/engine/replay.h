/* Runs a workload through an allocator, and checks the history that results. A replay has no
 * restarts or lost messages, so it cannot show a fault that needs one. */
#pragma once

#include "core/checks/checker.h"
#include "replay/engine/defects.h"
#include "replay/engine/workload.h"

/* An allocator as the replay sees it. It gives its decisions to `out` as events at the present
 * time, whose details must last as long as the Replay. A call that fails ends the replay. */
typedef struct AllocatorDriver {
    void *self;
    bool (*begin)(void *self, Names *names, Arena *arena, EventSink out, Error *error);
    bool (*send_event)(void *self, const Event *event, Error *error);
    /* `wake` is when to ask again even if nothing happens; it starts as FOREVER. */
    bool (*decide)(void *self, Time now, Time *wake, Error *error);
    /* Follows every `begin` that succeeded. `error` is NULL when the replay has failed already. */
    bool (*end)(void *self, Error *error);
    /* This may be NULL. While it is true, a victim keeps its GPUs until a `requeue` is sent. */
    const bool *awaits_exits;
} AllocatorDriver;

/* The user's own allocator, which runs as another process. */
typedef struct ExternalAllocator {
    const char *command; /* for `sh -c`; NULL stands for the built-in allocator */
    Duration timeout;    /* for each answer, in real time; 0 is the default */
} ExternalAllocator;

typedef struct ReplayOptions {
    CheckOptions checker;
    DefectSet defects; /* of the built-in allocator */
    ExternalAllocator external;
    EventSink tap; /* if set, is given each event of the new history */
} ReplayOptions;

/* The first instant in which the two histories start different jobs, or on different GPUs. */
typedef struct Divergence {
    Name job; /* NO_NAME if they never differ */
    Time time;
    Start recorded, replayed; /* that job's first start from then on; `job` is NO_NAME for none */
} Divergence;

typedef VEC(Name) JobList;

typedef struct Replay {
    Verdict verdict;
    const char *why;     /* unless it passed */
    CheckResult checked; /* its findings cite no lines */
    uint64_t finished;   /* of the jobs that finished in the record */
    JobList unfinished;
    JobList unplaceable; /* those of them that would not fit the cluster even if it were idle */
    Divergence divergence;
    uint64_t chances[CHECK_COUNT]; /* see chances.h */
    Arena arena;                   /* the details of the new events */
} Replay;

/* replay_free must follow, whether or not it succeeds. */
bool replay_run(Replay *replay, const Workload *workload, const ReplayOptions *options,
                Error *error);
void replay_free(Replay *replay);
/* The engine behind replay_run, for any kind of allocator. `replay` is all zero at first. */
bool replay_with_driver(Replay *replay, const Workload *workload, const ReplayOptions *options,
                        AllocatorDriver driver, Error *error);

/* It says whether a job did not finish that the cluster had room for. */
static inline bool replay_lost_a_job(const Replay *replay) {
    return replay->unfinished.count > replay->unplaceable.count;
}

/* A replayed finding remains if the record has one of the same check on the same job. */
typedef struct CheckComparison {
    uint64_t recorded, replayed, remaining;
} CheckComparison;

void replay_compare(const Replay *replay, const CheckResult *recorded,
                    CheckComparison outcomes[CHECK_COUNT]);

/* These two are steps of replay_with_driver. */
void replay_find_unplaceable(Replay *replay, const Workload *workload);
Divergence starts_diverge(const Workload *workload, const Starts *replayed);

/* "pass", "fail" or "unknown". */
const char *replay_verdict_name(Verdict verdict);
