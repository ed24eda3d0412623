/* The parts of the explainer, for the files of this folder alone. */
#pragma once

#include "analysis/explain/explain.h"
#include "core/allocator/chooser.h"

/* The recorded cluster, as the corrected allocator sees it. */
typedef struct ClusterView {
    Cluster *cluster;
    Chooser chooser;
    Placement placement;
    uint64_t unnamed_runs; /* live ones that do not name all their GPUs */
    size_t declared_gpus;  /* the GPUs before this index are known to have been declared */
    bool all_rows;
} ClusterView;

/* Why the allocator cannot be asked about this job now, or NULL. */
const char *why_allocator_cannot_decide(const ClusterView *view, const Job *job);

/* Rates every GPU for the job. The cluster is as it was before `event`, which begins the decision.
 */
Decision *decision_open(ClusterView *view, const Job *job, const Event *event);
/* Records what the job got; `run` is NULL if it did not start. */
void decision_close(const ClusterView *view, Decision *decision, const Run *run);
void decision_free(Decision *decision);

/* A wait that is going on. */
typedef struct WaitTracker {
    Wait *wait; /* NULL if there is none */
    const Job *job;
    Blocker blocker;
    Time since;
    Bitset possible_nodes; /* the nodes on which the job could start */
    Time recheck_at;       /* when a lease that may be in its way expires */
} WaitTracker;

Wait *wait_tracker_begin(WaitTracker *tracker, ClusterView *view, const Job *job);
/* After an instant. `touched` is where anything changed; NULL for anywhere. */
void wait_tracker_update(WaitTracker *tracker, ClusterView *view, const Scope *touched);
/* For each run that ends during the wait. */
void wait_tracker_note_run(WaitTracker *tracker, ClusterView *view, const Run *run);
void wait_tracker_end(WaitTracker *tracker, ClusterView *view, Time time);
