/* The state of one pass over the events. It is for this folder alone. */
#pragma once

#include "analysis/waits/limits.h"
#include "analysis/waits/places.h"
#include "analysis/waits/waits.h"

/* Jobs with equal keys have the same reason at every moment. */
typedef struct GroupKey {
    Request request;           /* less what only tells one job from another */
    Name own_reason, own_text; /* from the scheduler's note */
    uint8_t cause;             /* of that note, or NO_REASON */
    bool is_fallback;          /* The cause holds only while the state shows nothing in the way. */
    bool start_is_unseen;
} GroupKey;

typedef VEC(const WaitSpan *) SpanList;

typedef struct Group {
    GroupKey key;
    ShapeKey shape_key;
    Shape *shape;               /* NULL while it is empty, or if its request is unknown */
    uint32_t count, head, tail; /* Its waiters are in order of submission; index + 1. */
    bool is_listed;             /* in Tracker.queue */
    bool has_newcomer;

    WaitReason by_state; /* by the places alone */
    WaitReason reason;
    Time since;                   /* when `reason` began */
    const struct Group *kept_for; /* With backfill, it would have delayed this group. */
    uint32_t kept_place;

    /* Each span lasts until the next. A waiter's own segments say which of them it saw. */
    SpanList changes;
    const WaitSpan *latest; /* It describes this instant, if the group has a newcomer. */
} Group;

/* A part of a wait that was spent in one group. */
typedef struct Segment {
    Time start;
    const Group *group;
    const WaitSpan *opening;
    uint32_t first_change, end_change; /* the group's changes that followed the opening */
    const Event *note;                 /* or NULL */
    uint32_t next;                     /* index + 1 */
} Segment;

/* What is known of a job that waits, or has a note or a booking. */
typedef struct Waiter {
    Name job;
    const Event *note;
    uint32_t booked_node; /* index + 1 */
    uint32_t runs_before; /* its present wait */
    uint32_t wait;        /* index + 1; 0 if its present wait is not listed */
    bool is_waiting, is_touched;
    Group *group;
    uint32_t previous, next; /* in its group; index + 1 */
} Waiter;

/* Some idle GPUs of a place, counted for a group until the next instant. */
typedef struct Charge {
    const Group *group;
    WaitReason reason;
    uint32_t node;
    double gpus;
} Charge;

typedef struct IdleLedger {
    VEC(Charge) charges;
    Time since;
    VEC(int32_t) charged; /* by place */
    Bitset used, spent;   /* Some, or all, of their idle GPUs are charged. */
    Bitset candidates;
    Map row_of_node, row_of_user; /* index + 1 */
} IdleLedger;

typedef struct Tracker {
    const History *history;
    const WaitOptions *options;
    Cluster *cluster;
    Places places;
    Limits limits;
    Waits result;
    IdleLedger idle;

    VEC(Waiter) waiters;
    NameTable waiter_of_job;    /* index + 1 */
    VEC(uint32_t) touched;      /* waiters that this instant names */
    Bitset ran_unseen;          /* by job */
    VEC(Group *) queue;         /* the groups that have waiters, oldest first */
    VEC(const Group *) blocked; /* those that lack room */
    Map group_of_hash;
    Map reaches_gpus; /* by inventory and `only`: 1 for no, 2 for yes */
    Bitset open_places;
    Time wake_at;    /* A reason may change then, without any event. */
    Time next_round; /* All groups are next judged no sooner than this. */
    bool has_changed;
    Text message;
} Tracker;

static inline const Job *group_head(const Tracker *tracker, const Group *group) {
    return cluster_job(tracker->cluster, tracker->waiters.items[group->head - 1].job);
}

static inline Waiter *tracker_waiter(const Tracker *tracker, Name job) {
    uint32_t slot = name_table_get(&tracker->waiter_of_job, job);
    return slot ? &tracker->waiters.items[slot - 1] : NULL;
}

/* queue.c: it opens and closes the touched jobs' waits, and moves them between groups. */
void queue_update(Tracker *tracker);
/* It gives the newcomers their first spans, once the groups are judged. */
void queue_welcome(Tracker *tracker);
void queue_close(Tracker *tracker);

/* judge.c: it gives each group its reason, and records the changes. */
void judge_groups(Tracker *tracker);
/* It judges only the groups with a newcomer, and that of the one job that is wanted. */
void judge_newcomers(Tracker *tracker);
/* It returns the standing of the places that the reason is about, or PLACE_FITS. */
PlaceStanding standing_of_reason(WaitReason reason);
/* It counts the idle GPUs that the reason is about. */
int64_t shape_idle_gpus(const Shape *shape, WaitReason reason);
/* It returns the job's own reservation if that has not begun, or else NULL. */
const Reservation *reservation_awaited(const Tracker *tracker, const Request *request);

/* describe.c: it gives the group's reason as a span that begins now, in the result's arena. */
WaitSpan *describe_group(Tracker *tracker, const Group *group);
void span_cite(WaitSpan *span, Ref ref);

/* idle.c: the first counts the time since the last instant, and the second begins the next. */
void idle_count(Tracker *tracker);
void idle_charge(Tracker *tracker);
void idle_finish(Tracker *tracker);
