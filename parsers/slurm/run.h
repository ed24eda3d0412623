/* One job at a time: its facts are grouped into runs (runs.c and run_*.c), each run's end, GPUs
 * and request are settled (run_end.c, run_gpus.c, request.c), and the job is emitted (emit.c). */
#pragma once

#include "parsers/slurm/reconcile.h"

/* All but the last happen once for each run on a node, so a second one means a second run. */
typedef enum LaunchKind { LAUNCH_BATCH, LAUNCH_PROLOG, LAUNCH_FIRST_STEP, LAUNCH_OTHER } LaunchKind;

/* What a node itself says of a run. */
typedef struct RunOnNode {
    NodeId node;
    uint32_t next; /* This is the run's next node, as an index plus 1. */
    Moment launched;
    Time opened[LAUNCH_OTHER];
    Moment step_done;   /* The last of its steps ended then. */
    Moment script_done; /* The batch or extern step ended; they last as long as the job. */
    Moment epilog;
    bool batch_done;
    int32_t open_steps;
} RunOnNode;

/* A node's line that names a run's GPUs. */
typedef struct NodeGrant {
    const JobFact *fact;
    uint32_t next;
} NodeGrant;

typedef struct SlurmRun {
    Moment submit, start;
    Name nodes; /* This hostlist is NO_NAME if only the nodes' own logs know the run. */
    SlurmRequest requested;
    Tres allocated;
    Grant logged_grant, polled_grant;
    uint32_t on_nodes, grants; /* Each begins a chain in SlurmJob, as an index plus 1. */
    /* These facts bear on its end. A missing one is NULL. */
    const JobFact *kill, *stop, *complete, *requeued, *grace, *signal, *lingering, *aborted,
        *shrunk;
    const JobRecord *ending; /* This is the earliest record that shows it over. */
    Moment seen;             /* The controller still took it to be running then. */
    Moment forgotten;
    Time next_poll, steps_end;
    bool logged, accounted, has_records, seen_waiting, submit_logged, firm_features;
    bool failed, was_suspended, accounted_no_gpus;
} SlurmRun;

typedef struct SlurmJob {
    Name id, parent;
    VEC(const JobFact *) job_facts; /* These are in time order. */
    VEC(SlurmRun) runs;             /* These are in order of start. */
    SlurmRun waiting;               /* This has what is known of a wait after the last run. */
    VEC(RunOnNode) on_nodes;
    VEC(NodeGrant) grants;
    VEC(GrantItem) grant_items; /* This and `nodes` are of the run being emitted. */
    VEC(NodeId) nodes;
} SlurmJob;

#define ON_NODES_EACH(on_node, job, run)                                                           \
    for (RunOnNode *on_node = (run)->on_nodes ? &(job)->on_nodes.items[(run)->on_nodes - 1]        \
                                              : NULL;                                              \
         on_node; on_node = on_node->next ? &(job)->on_nodes.items[on_node->next - 1] : NULL)

/* runs.c */
void slurm_gather_runs(Work *work, SlurmJob *job, Name id);
/* Gives the last run to start by then, or NULL. */
SlurmRun *slurm_run_at(const SlurmJob *job, Time time);
/* Gives the run that a submission at that time was waiting for, or else the job's `waiting`. */
SlurmRun *slurm_run_after(SlurmJob *job, Time time);
/* Pointers to later runs become invalid. */
SlurmRun *slurm_add_run(SlurmJob *job, Moment start, Name nodes);
/* Whether the controller had ended the run before then. */
bool slurm_run_over_by(const SlurmJob *job, const SlurmRun *run, Time time);

/* run_records.c: after the starts in the log. It also adds the launches. */
void slurm_add_records(Work *work, SlurmJob *job);

/* run_nodes.c: first the launches, which may reveal runs; then the nodes' other lines. */
void slurm_add_launches(Work *work, SlurmJob *job);
void slurm_add_node_fact(Work *work, SlurmJob *job, const JobFact *fact);

/* run_gpus.c */
typedef struct RunGpus {
    Name gpus, nodes;      /* These are spelled as in an assign event. */
    int32_t count, shares; /* `count` may be UNKNOWN_COUNT. */
    Ref ref;
    const char *doubt; /* If set, this says why it may have had more GPUs. */
} RunGpus;

/* Also fills the job's `nodes` and `grant_items`. */
RunGpus slurm_run_gpus(Work *work, SlurmJob *job, const SlurmRun *run);

/* run_end.c */
typedef struct Ending {
    Moment ordered; /* The controller ended it then, if ever. */
    Moment gone;    /* Its processes had left. This is unknown while it is open. */
    Moment seen;    /* This is its last sign of life. */
    Phase phase;
    const Outage *down; /* This outage cleared COMPLETING, which keeps the next job away. */
    bool on_node_clock, exit_seen;
} Ending;

/* Call slurm_run_gpus first. */
Ending slurm_run_ending(Work *work, const SlurmJob *job, const SlurmRun *run);

/* Gives when the run had left that node, if the node says so. */
Moment slurm_left_node(const RunOnNode *on_node, const Ending *ending);

/* request.c */
/* Fills what `into` lacks. */
void slurm_merge_request(SlurmRequest *into, const SlurmRequest *from);
/* Gives UNKNOWN_COUNT if the request does not say. */
int32_t slurm_requested_gpus(const SlurmRequest *requested, size_t nodes);
/* `holding` is NULL for a job that has not started. */
Request slurm_neutral_request(Work *work, const SlurmJob *job, const SlurmRun *run,
                              const RunGpus *holding);
/* Gives how long such a job runs on after it is chosen as a victim. */
Duration slurm_grace_time(const Site *site, const SlurmRequest *requested);

/* A run with all that has been decided about it. */
typedef struct SettledRun {
    const SlurmRun *run;
    uint32_t number;
    RunGpus holding;
    Ending ending;
    const Request *request;
} SettledRun;

/* causes.c: these emit the notes that explain findings, or cast doubt on them. */
void slurm_explain_run(Work *work, const SlurmJob *job, const SettledRun *settled);
void slurm_explain_site(Work *work);

/* occupancy.c */
void slurm_record_occupancy(Work *work, const SlurmJob *job, const SettledRun *settled);

/* emit.c */
void slurm_emit_job(Work *work, SlurmJob *job);
