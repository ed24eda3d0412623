/* The facts: what Slurm's files say, before any of it is believed. The readers fill a Site, and
 * reconcile.h turns it into events. Throughout, zero means "not known". */
#pragma once

#include "core/base/text.h"
#include "parsers/input/format.h"

typedef enum Phase {
    PHASE_UNKNOWN,
    PHASE_PENDING,
    PHASE_RUNNING,
    PHASE_SUSPENDED,
    /* The processes left by themselves. */
    PHASE_COMPLETED,
    PHASE_FAILED,
    PHASE_OUT_OF_MEMORY,
    PHASE_RESIZED,
    /* A stop was ordered; the processes may have lived on. */
    PHASE_COMPLETING,
    PHASE_CANCELLED,
    PHASE_TIMEOUT,
    PHASE_PREEMPTED,
    PHASE_REQUEUED,
    PHASE_ABORTED,
    PHASE_NODE_FAIL,
    PHASE_LOST,
} Phase;

static inline bool phase_is_over(Phase phase) {
    return phase >= PHASE_COMPLETED;
}

static inline bool phase_is_stop(Phase phase) {
    return phase >= PHASE_COMPLETING;
}

enum { MAX_GPUS_A_NODE = 1024, NO_GPU = -1 };

/* A NodeId is an index into Site.nodes, where 0 is no node. */
typedef uint32_t NodeId;

typedef struct NodeSet {
    const NodeId *items;
    size_t count;
} NodeSet;

/* One GPU that a run got. With NO_GPU, it only counts the GPUs that the run got on that node. */
typedef struct GrantItem {
    NodeId node;
    int32_t index;
    int32_t amount; /* This counts shares if `shared`, and otherwise GPUs that have no index. */
    Name type;
    bool shared;
    uint16_t position; /* Where `node` is not known, this is its place in the run's node list. */
    bool maybe_shared; /* The Prolog could not tell a share from a whole GPU. */
} GrantItem;

/* A range of Site.grant_items, with at least one for each node that the source covers. */
typedef struct Grant {
    uint32_t first, count;
    Ref ref;
} Grant;

/* A TRES string: totals over all nodes. */
typedef struct Tres {
    int32_t cpus, mem_mb, nodes, gpus, shares;
    Name types; /* This is set only if every GPU has a type. */
} Tres;

/* A job's request, in Slurm's terms. */
typedef struct SlurmRequest {
    Name user, name, partition, qos;
    Name features, prefer, pinned, excluded;
    Name types;
    int32_t gpus, gpus_a_node, shares_a_node;
    int32_t nodes, cpus, mem_mb, mem_a_node_mb;
    int32_t time_limit_s;
    int32_t exempt_s; /* A poll shows that it cannot be preempted for this long. */
    bool knows_gpus;  /* A count of 0 then means none. */
    bool complete;    /* It is from the controller's own record, which shows every constraint. */
    bool unmodelled;  /* It has a constraint that leasetrace cannot evaluate. */
    bool knows_exempt;
    bool is_heterogeneous, in_reservation;
    bool excludes_others; /* It keeps other users or labels off its nodes. */
} SlurmRequest;

/* The most trusted comes first. */
typedef enum Origin { FROM_ACCOUNTING, FROM_SNAPSHOT, FROM_JOBCOMP, FROM_STEPS } Origin;

/* One row about a job. Polls that say the same are one record. */
typedef struct JobRecord {
    Name job, parent; /* The parent is its array or heterogeneous job. */
    Ref ref;
    Stamp submit, start, end; /* A missing one is NO_STAMP. */
    Time steps_end;           /* Its last step ended then. */
    int32_t elapsed_s; /* Where the row has no End, `end` is its Start until the join adds this. */
    /* These index Site.snapshots. The last and the latest differ if polls are out of order. */
    uint32_t first_snapshot, last_snapshot, latest_snapshot;
    Name nodes, allocated; /* These are a hostlist and a TRES string. */
    Name planned;          /* Backfill means to start this waiting job on these nodes. */
    Grant grant;
    SlurmRequest requested;
    uint8_t origin, phase;
    bool epoch;      /* Its times carry their zone. */
    bool blank_gres; /* `scontrol -d` shows it running with no GRES. */
    bool was_suspended;
    bool may_be_forecast; /* Only the zone can tell; see slurm_settle_forecast. */
} JobRecord;

/* One listing of the controller's jobs. Another always follows it, if only to close the file. */
typedef struct JobSnapshot {
    Moment poll;  /* This is unknown if it has no stamp. */
    Moment shown; /* It cannot be older than `shown_for` after this. */
    Duration shown_for;
} JobSnapshot;

typedef enum JobFactKind {
    FACT_SUBMIT,
    FACT_START,
    FACT_ALLOCATED,    /* The controller grants GPUs, and no start line follows. */
    FACT_UPDATED,      /* Its request is changed. */
    FACT_LAUNCH,       /* A node starts a step. */
    FACT_GRANT,        /* A node names a step's GPUs. */
    FACT_SIGNAL,       /* A node sends SIGTERM. */
    FACT_KILL,         /* This request may be refused, be a mere signal, or find the job pending. */
    FACT_GRACE,        /* The job was chosen as a victim, and its grace time begins. */
    FACT_STOP,         /* The controller orders the run to end. */
    FACT_COMPLETE,     /* The controller hears that the run ended by itself. */
    FACT_DONE,         /* A step's processes are gone. */
    FACT_STEP_STOPPED, /* A step is cancelled because its whole job is. */
    FACT_UNHEARD,      /* A step is over, and cannot report that. */
    FACT_UNKILLABLE,   /* A node gives up on processes that will not die. */
    FACT_EXITED,    /* The controller hears a failing exit status, so the job had been running. */
    FACT_STRAY_END, /* It hears of the end of a job that it does not know. */
    FACT_REQUEUED,
    FACT_RESUBMITTED, /* A snapshot shows that it was requeued by then. */
    FACT_LINGERING,   /* It is seen on a node after its stop. */
    FACT_ABORTED,     /* A node has a job that should not be there, and must kill it. */
    FACT_RECOVERED,   /* A restarted controller finds the job running. */
    FACT_FORGOTTEN,   /* The controller dropped its GPUs from the record. */
    FACT_SHRUNK,      /* It keeps only `nodes`, or else loses the node `other`. */
    FACT_MEMORY_CUT,  /* It keeps only the memory in `requested`. */
    FACT_SUSPEND,
    FACT_RESUME,
    FACT_REMARK,
    FACT_UNKNOWN, /* A line names the job, and its meaning is not known. */
} JobFactKind;

/* One thing that happened to a job, by a log line or a poll. */
typedef struct JobFact {
    Moment at;
    Name job, parent;
    Name nodes; /* A start has this hostlist. */
    /* This is a start's partition, a stop's preemptor, a node's step, or a remark's cause. */
    Name other;
    NodeId node;
    uint32_t requested; /* This is an index into Site.requests, plus 1. */
    Grant grant;
    uint8_t kind, phase;
    bool gres_logged; /* DebugFlags=Gres was on. */
    bool in_doubt;    /* Its `nodes` are inferred, and nothing confirms them. */
} JobFact;

static inline bool fact_is_of_node(const JobFact *fact) {
    return fact->kind == FACT_LAUNCH || fact->kind == FACT_GRANT || fact->kind == FACT_SIGNAL ||
           fact->kind == FACT_DONE || fact->kind == FACT_STEP_STOPPED ||
           fact->kind == FACT_UNHEARD || fact->kind == FACT_UNKILLABLE;
}

/* What one source says of a node, or with `index` of one of its GPUs, from some time on. */
typedef struct NodeRecord {
    Moment at; /* Configuration is UNDATED. */
    NodeId node;
    int32_t index;
    int32_t gpus, cpus, mem_mb; /* `gpus` may be UNKNOWN_COUNT. */
    Name features, host;
    Name type, device;
    int32_t shares;
    bool has_shares;     /* Gres= gives the node shards or MPS. */
    bool is_cloud;       /* Its host changes from one boot to the next. */
    bool from_gres_conf; /* Its guess is better than one from Gres=. */
    bool may_be_short;   /* `gpus` counts the lines of a log, and one may be lost. */
    bool guessed;        /* The order of the types on this node is assumed. */
} NodeRecord;

/* A time in which a node took no new jobs. */
typedef struct Outage {
    NodeId node;
    Moment from, until;
    Name reason;
    bool down; /* DOWN kills the node's jobs and clears COMPLETING; DRAIN does neither. */
    bool firm; /* Its source gives both ends, so a start in between does not end it. */
} Outage;

/* A line of the controller's log on a node's state. */
typedef struct NodeChange {
    Moment at;
    NodeId node;
    Name reason;
    bool up, down, by_hand;
} NodeChange;

/* Successive polls at which a node listed a GPU in GresUsed. */
typedef struct GresUsedSpan {
    NodeId node;
    int32_t index;
    Moment first, last;
    Moment idle; /* The node had no job from then until `last`. */
    bool saw_begin;
} GresUsedSpan;

/* Why a healthy node's idle GPUs may not be on offer. */
typedef enum WhyWithheld {
    WITHHELD_COMPLETING,
    WITHHELD_PLANNED,
    WITHHELD_RESERVED,
    WITHHELD_POWERED_DOWN,
    WITHHELD_COUNT
} WhyWithheld;

/* Successive polls that show a node withheld, and the polls on either side, if there are any. */
typedef struct WithheldSpan {
    NodeId node;
    WhyWithheld why;
    Moment before, first, last, after;
} WithheldSpan;

typedef enum ReservationNews {
    RESERVATION_SET,
    RESERVATION_LISTED,
    RESERVATION_RECOVERED,
    RESERVATION_DELETED
} ReservationNews;

/* One log line or listing about a reservation. Only the first two kinds have the details. */
typedef struct Reservation {
    Moment at;
    ReservationNews news;
    Name name, nodes;
    Moment start, end;
    bool moves; /* It repeats or floats, or its nodes are replaced. */
} Reservation;

/* A backup controller takes over, or a controller finds that another is primary too. */
typedef struct Failover {
    Moment at;
    bool two_primaries;
} Failover;

typedef struct ClusterName {
    Name name;
    Ref ref;
} ClusterName;

typedef struct Restart {
    Moment at;
    Moment quiet_since; /* This is the log's last line before it. */
    NodeId node;        /* This is set for a slurmd. */
    bool of_node;
} Restart;

typedef struct SlurmGpu {
    Name key; /* Events call it this. It is made at first use. */
    Name device, type;
    Ref ref; /* This line of gres.conf has it. */
    int32_t shares;
    bool is_instance; /* It is a MIG instance. */
    Name any_type;    /* Some source gives this type, if only as a guess. */
    bool type_varies; /* Another gives a different one. */
    bool was_granted;
    Time last_start;
} SlurmGpu;

static inline void slurm_gpu_meet_type(SlurmGpu *gpu, Name type) {
    gpu->type_varies |= type && gpu->any_type && type != gpu->any_type;
    gpu->any_type = type ? type : gpu->any_type;
}

typedef struct SlurmNode {
    Name name;
    uint32_t sized_by; /* This source last gave `size`. */
    int32_t size;
    bool described; /* slurm.conf or `scontrol show node` has it, so its features are known. */
    /* The rest is worked out once all files are read. */
    NodeId host;     /* This is the node itself, unless another name offers the same GPUs. */
    NodeId alias_of; /* This earlier name of its host offers some or all of its GPUs. */
    Name hostname, features;
    Ref hostname_ref;
    VEC(SlurmGpu) gpus;
    int32_t mem_mb;
    int32_t most_gpus, most_mem_mb; /* One run had this much here. */
    Time most_gpus_at;              /* The last such run began then. */
    Time last_start;
    Time log_first, log_last; /* Its own slurmd logs span these. */
    uint32_t first_outage, outage_count;
    bool no_gpus, has_shares, features_changed, host_changes;
    bool has_alias, alias_unsure;
    bool alias_unconfined; /* The names have their own device files, but nothing enforces that. */
    bool watched;          /* Its outages, GresUsed or own log are to be compared with its runs. */
    uint32_t pass;         /* A loop flags the nodes that it has met with its own Site.pass. */
    const struct RunOnNode *on_node; /* This is set for the run whose exits are being settled. */
} SlurmNode;

typedef struct Partition {
    Name name, nodes; /* `nodes` is a hostlist, or NO_NAME for all. */
    Name qos;
    int32_t tier;
    Duration grace;
    bool keeps_gpus; /* Preempting its jobs frees no GPU. */
    bool has_mode;
} Partition;

typedef struct Qos {
    Name name, preempts;
    double priority;
    Duration grace, exempt;
    bool keeps_gpus, has_mode;
    bool has_exempt_column, has_exempt;
    bool within; /* Its jobs may preempt each other. */
    Ref ref;
} Qos;

/* A line of gres.conf. */
typedef struct GresLine {
    Ref ref;
    Name nodes, type, files;
    int32_t count;
    bool shared;
    bool one_device; /* MultipleFiles: all the files make one GPU. */
} GresLine;

typedef enum PreemptBy { PREEMPT_UNKNOWN, PREEMPT_NONE, PREEMPT_QOS, PREEMPT_PARTITION } PreemptBy;

typedef enum Choice { CHOICE_OF_NODE, CHOICE_OF_VICTIM } Choice;

/* A setting that bears on a choice, and that leasetrace cannot follow. */
typedef struct UnmodelledSetting {
    Name text;
    Ref ref;
    Choice choice;
    bool is_include; /* `text` names a file, which matters only if it was not read. */
} UnmodelledSetting;

typedef enum Switch { SWITCH_UNKNOWN, SWITCH_OFF, SWITCH_ON } Switch;

typedef struct Config {
    Ref ref;              /* This is some line of slurm.conf, if that was read. */
    Ref memory_uncounted; /* This SelectTypeParameters leaves memory out. */
    Ref youngest_first;   /* This setting orders victims by age, and not by priority. */
    Ref loses_processes;  /* This ProctrackType cannot follow a process that detaches itself. */
    Duration kill_wait, exempt;
    bool has_epilog, has_task_cgroup, detects_gpus, within;
    Switch constrain_devices;
    PreemptBy preempt_by;
    bool keeps_gpus; /* The cluster's PreemptMode frees no GPU. */
    bool has_mode;
    bool tracks_gpus;
} Config;

/* What is known of one daemon log as a whole. */
typedef struct LogFile {
    uint32_t source, last_line;
    Time first, last;       /* Only the lines that were used count. */
    NodeId node;            /* This is set for a slurmd log. */
    uint32_t unknown_lines; /* They name a job, and their meaning is not known. */
    bool of_controller, of_node, has_jobs, logs_gres;
} LogFile;

typedef VEC(Moment) Polls;

typedef struct Site {
    Series *series; /* This is NULL once the facts are joined. */
    Names *names;
    VEC(JobRecord) records;
    VEC(JobSnapshot) snapshots;
    VEC(JobFact) job_facts;
    VEC(SlurmRequest) requests;
    VEC(GrantItem) grant_items;
    VEC(NodeRecord) node_records;
    VEC(Outage) outages;
    VEC(NodeChange) changes;
    VEC(GresUsedSpan) busy;
    VEC(WithheldSpan) withheld;
    Polls node_polls, reservation_polls;
    VEC(Reservation) reservations;
    VEC(Failover) failovers;
    VEC(ClusterName) clusters;
    VEC(UnmodelledSetting) unmodelled;
    VEC(Restart) restarts;
    VEC(SlurmNode) nodes;
    VEC(Partition) partitions;
    VEC(Qos) qos;
    VEC(GresLine) gres_lines;
    VEC(LogFile) logs; /* Once they are joined, these are by source. */
    Config config;
    bool lists_reservations, lists_outages;
    bool began_empty;    /* The controller's log opens with a start that found no jobs. */
    NameTable raw_id_of; /* This resolves ids such as 25_0 and 7+1. */
    /* These caches go from the name of a text to an index plus 1. */
    NameTable node_of, set_of, tres_of;
    Name last_job; /* Lines about one job come together, and comparing beats hashing. */
    VEC(NodeSet) sets;
    VEC(Tres) tres;
    size_t set_members;
    uint32_t pass;
    Arena arena;
} Site;

static inline JobFact *slurm_add_fact(Site *site, JobFactKind kind, Name job, Moment at) {
    vec_push(&site->job_facts, (JobFact){.at = at, .job = job, .kind = (uint8_t)kind});
    return &site->job_facts.items[site->job_facts.count - 1];
}

/* With NO_GPU, the record is of the node as a whole. */
static inline NodeRecord *slurm_add_node_record(Site *site, NodeId node, int32_t index, Moment at) {
    vec_push(&site->node_records,
             (NodeRecord){.at = at, .node = node, .index = index, .gpus = UNKNOWN_COUNT});
    return &site->node_records.items[site->node_records.count - 1];
}

static inline JobRecord record_blank(Origin origin, Ref ref) {
    return (JobRecord){.origin = (uint8_t)origin,
                       .ref = ref,
                       .submit = NO_STAMP,
                       .start = NO_STAMP,
                       .end = NO_STAMP};
}

#define GRANT_EACH(granted, site, grant)                                                           \
    for (GrantItem *granted = (grant).count ? (site)->grant_items.items + (grant).first : NULL;    \
         granted && granted < (site)->grant_items.items + (grant).first + (grant).count;           \
         granted++)

#define NODES_EACH(node, set)                                                                      \
    for (const NodeId *node = (set).items; node && node < (set).items + (set).count; node++)

extern const Format SLURM_CONTROLLER_LOG, SLURM_NODE_LOG, SLURM_PROLOG_LOG, SLURM_SACCT, SLURM_QOS,
    SLURM_EVENTS, SLURM_JOBCOMP, SLURM_SHOW_JOB, SLURM_SHOW_NODE, SLURM_JSON, SLURM_CONF,
    SLURM_GRES_CONF, SLURM_CGROUP_CONF, SLURM_SHOW_RESERVATION;
