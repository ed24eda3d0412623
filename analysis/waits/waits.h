/* Why jobs waited, and which GPUs stood idle meanwhile. It works from events alone: the scheduler's
 * own reason wins where a note gives a specific one, and the rest is worked out from the cluster's
 * state. It cannot see a limit, a hold or a constraint that no event shows.
 *
 *     waits_find, then wait_spans for any of its waits, then waits_free
 *
 * Waiting jobs that ask for the same thing are followed as one group, so a change to the cluster
 * costs the groups in the queue, and not its jobs. Hundreds of groups are judged only at intervals.
 */
#pragma once

#include "analysis/waits/reasons.h"
#include "case/case.h"
#include "case/selection.h"

/* A job's time in the queue, from its submission or requeue until it started, was booked on a node
 * or was cancelled. */
typedef struct JobWait {
    Name job, user, account;
    uint32_t run;    /* that it led to; 0 if it led to none */
    int32_t gpus;    /* may be UNKNOWN_COUNT */
    Time start, end; /* `end` is NO_TIME if the job still waits where the logs or the period end */
    Time until;      /* Its spans reach this far. They begin no sooner than the period. */
    Ref ref;
    WaitReason reason;                    /* of its longest span */
    uint32_t first_segment, last_segment; /* These are private; index + 1. */
} JobWait;

enum { MOST_SPAN_EVIDENCE = 6 };

/* A part of a wait that had one reason. The other fields describe the moment at which it began. */
typedef struct WaitSpan {
    Time start, end;
    WaitReason reason;
    Name own_reason;   /* the scheduler's word, or NO_NAME */
    int32_t idle_gpus; /* that would have suited the job; may be UNKNOWN_COUNT */
    const char *message;
    uint32_t evidence_count;
    Ref evidence[MOST_SPAN_EVIDENCE];
    bool is_tentative; /* A preemption within the grace time would change its message. */
} WaitSpan;

typedef VEC(WaitSpan) WaitSpans;

/* GPU time that stood idle while jobs waited. An idle GPU counts for one waiting job at a time, and
 * a job counts for no more GPUs than it asked for. */
typedef struct IdleTime {
    Name name; /* of the node, or of the user who waited */
    double hours, hours_by_reason[REASON_COUNT];
} IdleTime;

typedef VEC(IdleTime) IdleTimes;

typedef struct ReasonTotal {
    uint64_t waits; /* that have it as their reason */
    double waited_hours;
} ReasonTotal;

typedef struct Waits {
    VEC(JobWait) waits; /* in order of start */
    ReasonTotal totals[REASON_COUNT];
    IdleTime idle;
    IdleTimes idle_by_node, idle_by_user; /* the most first */
    uint64_t left_out; /* waits of jobs that need no GPU and can use no node that has one */

    /* The rest is for this folder alone. */
    Duration grace;
    VEC(struct Segment) segments;
    Arena arena;
    VEC(struct Group *) groups;
} Waits;

typedef struct WaitOptions {
    Selection selection; /* Every job takes part in the queue, but only these are listed. */
    Name job;            /* If this is set, only its waits are listed. */
    bool all_jobs;       /* None is left out for having nothing to do with GPUs. */
} WaitOptions;

/* It reads the events that the case has loaded. */
Waits waits_find(const Case *the_case, const WaitOptions *options);
void waits_free(Waits *waits);

/* It replaces `spans` with the wait's, of which there is at least one. */
void wait_spans(const Waits *waits, const JobWait *wait, WaitSpans *spans);
const WaitSpan *wait_longest_span(const WaitSpans *spans);
/* It returns the reason with the most hours. */
WaitReason idle_main_reason(const IdleTime *idle);

/* This is CaseOptions.write_waits. */
void waits_write_table(const Case *the_case, Database *database);
