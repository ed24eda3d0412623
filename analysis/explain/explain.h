/* Explains a job: each decision about it with its candidates, each wait with what blocked it, and
 * the other events that concern it. Its decisions know nothing of fair share, backfill or limits.
 *
 * One pass explains any number of jobs: explainer_create, explainer_want for each, events into
 * explainer_sink, then explainer_finish. A decision costs a sort of the GPUs; an instant of waiting
 * costs the nodes that it touches. */
#pragma once

#include "analysis/waits/waits.h"

/* Where a GPU stood for a job. Those from STANDING_UNKNOWN on have no rank. */
typedef enum Standing {
    STANDING_FREE,
    STANDING_PREEMPTIBLE,
    STANDING_UNKNOWN, /* runs on its node do not name their GPUs */
    STANDING_HELD,    /* by a job that it may not preempt */
    STANDING_LEASED,  /* to a job that is not on it */
    STANDING_NO_ROOM, /* the node lacks CPUs or memory */
    STANDING_TOO_FEW, /* the node lacks enough such GPUs */
    STANDING_UNHEALTHY,
    STANDING_WRONG_TYPE,
    STANDING_TOO_SMALL,
    STANDING_NOT_ALLOWED,
    STANDING_COUNT
} Standing;

/* One GPU at a decision, or with no `key` a node whose GPUs are only counted. */
typedef struct Candidate {
    Name key, node, gpu; /* as in Gpu: gpu01/0, gpu01, 0 */
    Name type;
    int32_t mem_mb;
    Standing standing;
    uint32_t rank; /* from 1, over the free and then the preemptible; otherwise 0 */
    int tier;
    uint32_t holders;
    Name holder;       /* the first victim, or else the oldest holder */
    Name other_holder; /* the oldest of the rest, where the GPU is named */
    double holder_priority;
    Time held_since;
    const char *holder_state; /* "stopping", "suspended" or NULL */
    bool holder_unleased;     /* the lease table did not have that hold */
    Name leased_to;           /* of its live lease */
    bool chosen, expected;    /* by the scheduler; by the corrected allocator */
} Candidate;

typedef VEC(Name) NameVec;

typedef struct Assignment {
    NameVec gpus; /* keys */
    NameVec nodes, victims;
} Assignment;

typedef enum Agreement {
    AGREEMENT_SAME,
    AGREEMENT_EQUAL, /* another choice, which ranks the same */
    AGREEMENT_DIFFERENT,
    AGREEMENT_WOULD_WAIT,
    AGREEMENT_UNKNOWN,
} Agreement;

typedef struct Decision {
    Time time; /* of the first preemption, or else of the start */
    Ref ref;
    Name job; /* that was placed; in a victim's explanation, the preemptor */
    const Request *request;
    uint32_t run; /* 0 if no start followed */
    Time started;
    Assignment recorded, corrected;
    Agreement agreement;
    const char *because; /* completes `agreement` as a clause, or is NULL */
    const char *caveat;  /* what the table may be missing, or NULL */
    VEC(Candidate) rows; /* by standing, then best first; the chosen ones are always there */
    uint32_t tally[STANDING_COUNT]; /* with the rows that were left out */
} Decision;

typedef enum Blocker {
    BLOCKER_HELD,
    BLOCKER_LEASED,
    BLOCKER_NO_ROOM,
    BLOCKER_UNHEALTHY,
    BLOCKER_NO_SUCH_GPU,
    BLOCKER_NONE_IF_PREEMPTING,
    BLOCKER_NONE,
    BLOCKER_UNKNOWN,
    BLOCKER_COUNT
} Blocker;

/* A run that held GPUs which would have suited the waiting job. */
typedef struct WaitHolder {
    Party party;
    double priority;
    Name place; /* the first such GPU's key, or the node where they are only counted */
    uint32_t places;
    Duration overlap; /* with the wait */
} WaitHolder;

typedef struct Wait {
    Time start, end;
    bool open; /* the events end first */
    Duration blocked[BLOCKER_COUNT];
    VEC(WaitHolder) holders; /* longest first */
    uint64_t holder_count;   /* with those that were left out */
    const JobWait *reasons;  /* in Explanation.waits; NULL if there are none */
} Wait;

/* A decision, a wait, or if both are NULL the event. */
typedef struct ExplanationEntry {
    const Decision *decision;
    Wait *wait;
    Event event;
    const Request *replaced; /* by a submit for a job that was waiting or running; or NULL */
} ExplanationEntry;

typedef struct Explanation {
    Name job;
    VEC(ExplanationEntry) entries; /* in time order; none if the events never name the job */
    Waits waits;                   /* This is empty until explanations_add_reasons. */
} Explanation;

/* It points to the events' requests and details, which must outlive it. */
typedef struct Explanations {
    VEC(Explanation) jobs; /* in the order wanted */
    VEC(Decision *) decisions;
    VEC(Wait *) waits;
} Explanations;

/* Explains the jobs in one pass over the events that the case has loaded. Unless `all_rows` is set,
 * long tables keep only the first few rows of each kind. */
Explanations explain_jobs(const Case *the_case, NameList jobs, bool all_rows);

/* Gives each wait its reasons, as `waits` tells them. That costs a pass for each job. */
void explanations_add_reasons(Explanations *explanations, const Case *the_case);
/* NULL if it was not wanted. */
const Explanation *explanations_find(const Explanations *explanations, Name job);
void explanations_free(Explanations *explanations);
