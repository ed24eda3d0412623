/* One job at a time: its claims are grouped into runs (runs.c and run_*.c), each run's end, GPUs
 * and request are settled (run_end.c, run_gpus.c, request.c), and the job is told (tell.c). */
#pragma once

#include "parsers/slurm/reconcile.h"

/* What starts once for each run on a node, so that a second start means a second run. */
typedef enum Opener { OPENER_BATCH, OPENER_PROLOG, OPENER_FIRST_STEP, OPENER_COUNT } Opener;

/* What a node itself says of a run. */
typedef struct NodeStay {
    NodeId node;
    uint32_t next; /* of the run; index plus 1 */
    Moment launched;
    Time opened[OPENER_COUNT];
    Moment step_done;   /* the last of any step */
    Moment script_done; /* of the batch or extern step, which last as long as the job */
    Moment epilog;
    bool batch_done;
    int32_t open_steps;
} NodeStay;

/* A node's line that names a run's GPUs. */
typedef struct NodeGrant {
    const Mark *mark;
    uint32_t next;
} NodeGrant;

typedef struct SlurmRun {
    Moment submit, start;
    Name nodes; /* a hostlist; NO_NAME if only the nodes' own logs know the run */
    Ask ask;
    Tres allocated;
    Grant logged_grant, polled_grant;
    uint32_t stays, grants; /* index plus 1 */
    /* The lines that bear on its end; NULL where there is none. */
    const Mark *kill, *stop, *complete, *requeued, *grace, *signal, *lingering, *aborted, *shrunk;
    const Record *ending; /* the earliest that shows it over */
    Moment seen;          /* the controller still took it to be running */
    Moment forgotten;
    Time next_poll, steps_end;
    bool logged, accounted, has_records, seen_waiting, submit_logged, firm_features;
    bool failed, was_suspended, accounted_no_gpus;
} SlurmRun;

typedef struct SlurmJob {
    Name id, parent;
    VEC(const Mark *) marks; /* in time order */
    VEC(SlurmRun) runs;      /* in order of start */
    SlurmRun waiting;        /* what is known of a wait after the last run */
    VEC(NodeStay) stays;
    VEC(NodeGrant) grants;
    VEC(Piece) pieces; /* of the run being told */
    VEC(NodeId) nodes; /* likewise */
} SlurmJob;

#define STAYS_EACH(stay, job, run)                                                                 \
    for (NodeStay *stay = (run)->stays ? &(job)->stays.items[(run)->stays - 1] : NULL; stay;       \
         stay = stay->next ? &(job)->stays.items[stay->next - 1] : NULL)

/* runs.c */
void slurm_gather_runs(Work *work, SlurmJob *job, Name id);
/* The last run to start by then, or NULL. */
SlurmRun *slurm_run_at(const SlurmJob *job, Time time);
/* The run that a submission at that time was waiting for, or else the job's `waiting`. */
SlurmRun *slurm_run_after(SlurmJob *job, Time time);
/* Moves the runs that follow it. */
SlurmRun *slurm_add_run(SlurmJob *job, Moment start, Name nodes);
/* Whether the controller had ended the run before then. */
bool slurm_run_over_by(const SlurmJob *job, const SlurmRun *run, Time time);

/* run_records.c: after the starts in the log. It also adds the launches. */
void slurm_add_records(Work *work, SlurmJob *job);

/* run_nodes.c: first the launches, which may reveal runs; then the nodes' other lines. */
void slurm_add_launches(Work *work, SlurmJob *job);
void slurm_add_node_mark(Work *work, SlurmJob *job, const Mark *mark);

/* run_gpus.c */
typedef struct Holding {
    Name gpus, nodes;      /* as in an assign event */
    int32_t count, shares; /* `count` may be UNKNOWN_COUNT */
    Ref ref;
    const char *doubt; /* why it may have had more GPUs than this; or NULL */
} Holding;

/* Also fills the job's `nodes` and `pieces`. */
Holding slurm_run_holding(Work *work, SlurmJob *job, const SlurmRun *run);

/* run_end.c */
typedef struct Ending {
    Moment ordered; /* when the controller ended it; unknown if it never did */
    Moment gone;    /* when its processes had left; unknown if it is still open */
    Moment seen;    /* the last sign of life */
    Phase phase;
    const Outage *down; /* that took away the guard of COMPLETING */
    bool on_node_clock, witnessed;
} Ending;

/* After slurm_run_holding. */
Ending slurm_run_ending(Work *work, const SlurmJob *job, const SlurmRun *run);

/* When that node had seen the last of the run, if it says so. */
Moment slurm_left_node(const NodeStay *stay, const Ending *ending);

/* request.c */
/* Fills what `into` lacks. */
void slurm_merge_ask(Ask *into, const Ask *from);
/* UNKNOWN_COUNT if the ask does not say. */
int32_t slurm_asked_gpus(const Ask *ask, size_t nodes);
/* `holding` is NULL for a job that has not started. */
Request slurm_request(Work *work, const SlurmJob *job, const SlurmRun *run, const Holding *holding);
/* How long a victim with this ask runs on after it is chosen. */
Duration slurm_grace_time(const Site *site, const Ask *ask);

/* causes.c: notes that explain a run's findings, or cast doubt on them. */
typedef struct Telling {
    const SlurmRun *run;
    uint32_t number;
    Holding holding;
    Ending ending;
    const Request *request;
} Telling;

void slurm_explain_run(Work *work, const SlurmJob *job, const Telling *telling);
void slurm_explain_site(Work *work);

/* presence.c */
void slurm_record_presence(Work *work, const SlurmJob *job, const Telling *telling);

/* tell.c */
void slurm_tell_job(Work *work, SlurmJob *job);
