/* A timeline shows a history as spans: who held which GPU when, and what the lease table said. */
#pragma once

#include "core/model/cluster.h"

/* A hold span is one run on one GPU, or on a node where its GPUs are only counted. */
typedef struct HoldSpan {
    Name job;
    uint32_t run;
    Name node, gpu;  /* `gpu` is its id on that node; NO_NAME where only counted */
    Name called;     /* the scheduler's name for it during the hold, which is usually `gpu` */
    int32_t count;   /* 1 for a named GPU; UNKNOWN_COUNT where the run's split is unknown */
    int32_t shares;  /* 0: the whole GPU */
    uint32_t serial; /* of the run */
    Time start, end; /* `end` is NO_TIME while it is open */
    const char *start_bound, *end_bound; /* see event_bound */
    const char *ended_by;                /* end, preempt, requeue or gap; NULL while open */
    Name status, preemptor, user;
    Name booking;      /* under which it holds a named GPU */
    bool admin_access; /* it reaches the GPU beside any job, and takes none */
    Ref start_ref, end_ref;
} HoldSpan;

/* A lease span is one job's lease on one GPU, with its renewals. */
typedef struct LeaseSpan {
    Name job, node, gpu;
    Time start, end; /* `end` is NO_TIME if it was live when the history ends */
    Time expires;
    Ref ref; /* its latest write */
} LeaseSpan;

typedef struct Timeline {
    VEC(HoldSpan) holds;   /* in order of start */
    VEC(LeaseSpan) leases; /* in order of end */
    Cluster *cluster;      /* as the history left it */
} Timeline;

/* The caller plays events into the sink that this returns, then calls timeline_end. */
EventSink timeline_begin(Timeline *timeline, Names *names);
void timeline_end(Timeline *timeline);
void timeline_free(Timeline *timeline);
