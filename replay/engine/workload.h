/* What a history asked of its scheduler: the inventory and the jobs, without the decisions. */
#pragma once

#include "core/model/cluster.h"
#include "parsers/input/load.h"

typedef struct Arrival {
    Name job; /* an id that is used again becomes ID#2, since the two may now overlap */
    Name status;
    Time time;
    const Request *request; /* with the GPU and node counts filled in from its last run */
    Duration runtime;       /* of its last run; 0 if it never ran */
    Duration exit_delay; /* from the order to stop until its processes were gone, when preempted */
    Time withdrawn;      /* when it was ended without having run, or NO_TIME */
    bool finished;       /* it ran and ended in the record */
} Arrival;

/* One start of a job. */
typedef struct Start {
    Time time;
    Name job;
    Name gpus; /* as the event lists them; NO_NAME where they are not named */
    Ref ref;
} Start;

typedef VEC(Start) Starts;

typedef struct Workload {
    Names *names;
    Events inventory;       /* node, gpu and health, in time order */
    VEC(Arrival) arrivals;  /* in order of submission */
    Starts starts;          /* as recorded, to find where a replay first differs */
    Time last_time;         /* of the record */
    bool lacks_lease_table; /* as with Slurm, HTCondor and PBS */
    Arena arena;
} Workload;

/* The history must outlive the workload. GPUs that were used but never declared are there from the
 * start, and those that were only counted are named NODE/#1 and so on. */
void workload_extract(Workload *workload, const History *history);
/* The same, an event at a time: workload_begin, events to the listener, then workload_end. */
Listener workload_begin(Workload *workload, Names *names);
void workload_end(const Listener *listener);

/* Replaces the inventory with that of a file, all of it present and healthy from the start. */
bool workload_load_inventory(Workload *workload, const char *path, LoadOptions options,
                             Error *error);
/* Keeps that fraction of each kind of node, and at least one, so that every job still fits. */
void workload_keep_nodes(Workload *workload, double fraction);
/* The copy has the inventory and the jobs, but no recorded starts. It points into the original. */
void workload_copy(Workload *copy, const Workload *original);
/* It appends a failure or a recovery of the GPU, which may leave the inventory out of order. */
void workload_add_health(Workload *workload, Time time, Name gpu, bool healthy);
/* Every GPU and node that is still unhealthy recovers when the record ends. */
void workload_repair_at_end(Workload *workload);
/* Returns an idle cluster as the inventory leaves it, for cluster_destroy. */
Cluster *workload_final_cluster(const Workload *workload);
void workload_free(Workload *workload);

/* For workload_extract: declares, at `time`, the GPUs that the cluster used without a declaration.
 * `peaks` is, by node, the most GPUs that were held there at once. */
void workload_complete_inventory(Workload *workload, const Cluster *cluster, const uint32_t *peaks,
                                 Time time);
