/* The parts of the explainer, for the files of this folder alone. */
#pragma once

#include "analysis/explain/explain.h"
#include "core/allocator/chooser.h"

/* The recorded cluster, as the corrected allocator sees it. */
typedef struct Scene {
    Cluster *cluster;
    Chooser chooser;
    Placement placement;
    uint64_t unnamed_runs; /* live ones that do not name all their GPUs */
    size_t declared_gpus;  /* the GPUs before this index are known to have been declared */
    bool all_rows;
} Scene;

/* Why the allocator cannot be asked about this job now, or NULL. */
const char *scene_obstacle(const Scene *scene, const Job *job);

/* Rates every GPU for the job. The cluster is as it was before `event`, which begins the decision.
 */
Decision *decision_open(Scene *scene, const Job *job, const Event *event);
/* Records what the job got; `run` is NULL if it did not start. */
void decision_close(const Scene *scene, Decision *decision, const Run *run);
void decision_free(Decision *decision);

/* A wait that is going on. */
typedef struct Vigil {
    Wait *wait; /* NULL if there is none */
    const Job *job;
    Blocker blocker;
    Time since;
    Bitset witness;  /* the nodes on which the job could start */
    Time recheck_at; /* when a lease that may be in its way expires */
} Vigil;

Wait *vigil_begin(Vigil *vigil, Scene *scene, const Job *job);
/* After an instant. `touched` is where anything changed; NULL for anywhere. */
void vigil_update(Vigil *vigil, Scene *scene, const Scope *touched);
/* For each run that ends during the wait. */
void vigil_note_run(Vigil *vigil, Scene *scene, const Run *run);
void vigil_end(Vigil *vigil, Scene *scene, Time time);
