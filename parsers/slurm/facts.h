/* What Slurm's files claim, before any of it is believed. The readers fill a Site; reconcile.h
 * turns it into events. Throughout, all zero means "not known". */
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

/* Index into Site.nodes; 0 is no node. */
typedef uint32_t NodeId;

typedef struct NodeSet {
    const NodeId *items;
    size_t count;
} NodeSet;

/* One GPU that a run got; or with NO_GPU, how many it got on that node without their indexes. */
typedef struct Piece {
    NodeId node;
    int32_t index;
    int32_t amount; /* shares of the GPU, where it is shared; with NO_GPU, shares or GPUs */
    Name type;
    bool shared;
} Piece;

/* A range of Site.pieces. Each node that the source speaks of has at least one. */
typedef struct Grant {
    uint32_t first, count;
    Ref ref;
} Grant;

/* A TRES string: totals over all nodes. */
typedef struct Tres {
    int32_t cpus, mem_mb, nodes, gpus, shares;
    Name types; /* if every GPU has one */
} Tres;

/* A job's request, in Slurm's terms. */
typedef struct Ask {
    Name user, name, partition, qos;
    Name features, prefer, pinned, excluded;
    Name types;
    int32_t gpus, gpus_a_node, shares_a_node;
    int32_t nodes, cpus, mem_mb, mem_a_node_mb;
    bool knows_gpus; /* so that 0 means none */
    bool complete;   /* from the controller's own record, which shows every constraint */
    bool opaque;     /* it has a constraint that we do not model */
} Ask;

/* In order of trust. */
typedef enum Origin { FROM_ACCOUNTING, FROM_SNAPSHOT, FROM_JOBCOMP, FROM_STEPS } Origin;

/* One row about a job. Polls that say the same are one record. */
typedef struct Record {
    Name job, parent; /* `parent` is its array or heterogeneous job */
    Ref ref;
    Stamp submit, start, end; /* NO_STAMP where it has none */
    Time steps_end;           /* the last of its steps' ends, or 0 */
    int32_t elapsed_s; /* Where the row has no End, `end` is its Start until the join adds this. */
    /* With FROM_SNAPSHOT, these index Site.snapshots. They differ only if polls are out of order.
     */
    uint32_t first_snapshot, last_snapshot, latest_snapshot;
    Name nodes, allocated; /* a hostlist, and a TRES string */
    Grant grant;
    Ask ask;
    uint8_t origin, phase;
    bool epoch;      /* its times carry their zone */
    bool blank_gres; /* `scontrol -d` shows it running with no GRES */
    bool was_suspended;
    bool may_be_forecast; /* Only the zone can tell; see slurm_settle_forecast. */
} Record;

/* One listing of the controller's jobs. Another always follows it, if only to close the file. */
typedef struct JobSnapshot {
    Moment poll;  /* This is unknown if it has no stamp. */
    Moment shown; /* It cannot be older than `shown_for` after this. */
    Duration shown_for;
} JobSnapshot;

typedef enum MarkKind {
    MARK_SUBMIT,
    MARK_START,
    MARK_LAUNCH, /* a node starts a step */
    MARK_GRANT,  /* a node names a step's GPUs */
    MARK_SIGNAL, /* a node sends SIGTERM */
    MARK_KILL,   /* a request: it may be refused, be a mere signal, or find the job pending */
    MARK_GRACE,
    MARK_STOP,
    MARK_COMPLETE,
    MARK_DONE, /* a step's processes are gone */
    MARK_REQUEUED,
    MARK_RESUBMITTED, /* a snapshot shows that it was requeued by then */
    MARK_LINGERING,   /* seen after its stop */
    MARK_ABORTED,     /* a node reported a job that should not be there, and is told to kill it */
    MARK_RECOVERED,
    MARK_FORGOTTEN, /* the controller dropped its GPUs */
    MARK_SHRUNK,
    MARK_SUSPEND,
    MARK_RESUME,
    MARK_REMARK,
} MarkKind;

/* One log line about a job. */
typedef struct Mark {
    Moment at;
    Name job, parent;
    Name nodes; /* start: a hostlist */
    Name other; /* start: the partition; stop: the preemptor; a node's marks: the step; remark: its
                   cause */
    NodeId node;
    uint32_t ask; /* index into Site.asks, plus 1 */
    Grant grant;
    uint8_t kind, phase;
} Mark;

static inline bool mark_is_of_node(const Mark *mark) {
    return mark->kind == MARK_LAUNCH || mark->kind == MARK_GRANT || mark->kind == MARK_SIGNAL ||
           mark->kind == MARK_DONE;
}

/* What one source says of a node, or with `index` of one of its GPUs, from some time on. */
typedef struct Sighting {
    Moment at; /* UNDATED for configuration */
    NodeId node;
    int32_t index;
    int32_t gpus, cpus, mem_mb; /* `gpus` may be UNKNOWN_COUNT */
    Name features, host;
    Name type, device;
    int32_t shares;
    bool guessed; /* the order of the types on this node is assumed */
} Sighting;

/* A time in which a node took no new jobs. */
typedef struct Outage {
    NodeId node;
    Moment from, until;
    Name reason;
    bool down; /* DOWN kills the node's jobs and clears COMPLETING; DRAIN does neither */
    bool firm; /* its source gives both ends, so a job that starts in it is worth a finding */
} Outage;

/* A line of the controller's log on a node's state. */
typedef struct NodeChange {
    Moment at;
    NodeId node;
    Name reason;
    bool up, down, by_hand;
} NodeChange;

/* Successive polls at which a node listed a GPU in GresUsed. */
typedef struct Busy {
    NodeId node;
    int32_t index;
    Moment first, last;
    Moment idle; /* since when the node has had no job, if that lasts until `last` */
    bool saw_begin;
} Busy;

typedef struct Restart {
    Moment at;
    Moment quiet_since; /* the log's last line before it */
    NodeId node;        /* of a slurmd */
    bool of_node;
} Restart;

typedef struct SlurmGpu {
    Name key; /* as events name it; made on first use */
    Name device, type;
    Time last_start;
} SlurmGpu;

typedef struct SlurmNode {
    Name name;
    uint32_t sized_by; /* the source that last gave `size` */
    int32_t size;
    bool described; /* by configuration or `scontrol show node`, so its features are known */
    /* The rest is worked out once all files are read. */
    NodeId host; /* itself, unless another name offers the same GPUs */
    NodeId twin; /* an earlier name of its host that offers some or all of its GPUs */
    Name hostname, features;
    Ref hostname_ref;
    VEC(SlurmGpu) gpus;
    int32_t mem_mb;
    int32_t most_gpus, most_mem_mb; /* that one run had here */
    Time last_start;
    Time log_first, log_last; /* of its own slurmd logs */
    uint32_t first_outage, outage_count;
    bool no_gpus, has_twin, twin_unsure, features_changed;
    bool watched;   /* its outages, GresUsed or own log are to be compared with its runs */
    uint32_t visit; /* scratch, for marking nodes within one call */
} SlurmNode;

typedef struct Partition {
    Name name, nodes; /* `nodes` is a hostlist, or NO_NAME for all */
    int32_t tier;
    Duration grace;
    bool spared; /* preempting it frees no GPU */
    bool has_mode;
} Partition;

typedef struct Qos {
    Name name, preempts;
    double priority;
    Duration grace;
    bool spared, has_mode;
} Qos;

/* A line of gres.conf. */
typedef struct GresLine {
    Ref ref;
    Name nodes, type, files;
    int32_t count;
    bool shared;
} GresLine;

typedef enum PreemptBy { PREEMPT_UNKNOWN, PREEMPT_NONE, PREEMPT_QOS, PREEMPT_PARTITION } PreemptBy;

typedef struct Config {
    Ref ref;              /* of some line, if slurm.conf was read */
    Ref memory_uncounted; /* the SelectTypeParameters that leaves memory out */
    Duration kill_wait;
    PreemptBy preempt_by;
    bool spared; /* the cluster's PreemptMode frees no GPU */
    bool has_mode;
    bool tracks_gpus;
} Config;

/* What is known of one daemon log as a whole. */
typedef struct LogFile {
    uint32_t source, last_line;
    Time first, last; /* among the lines that were used */
    NodeId node;      /* of a slurmd log */
    bool of_controller, of_node;
} LogFile;

typedef struct Site {
    Series *series; /* This is NULL once the facts are joined. */
    Names *names;
    VEC(Record) records;
    VEC(JobSnapshot) snapshots;
    VEC(Mark) marks;
    VEC(Ask) asks;
    VEC(Piece) pieces;
    VEC(Sighting) sightings;
    VEC(Outage) outages;
    VEC(NodeChange) changes;
    VEC(Busy) busy;
    VEC(Restart) restarts;
    VEC(SlurmNode) nodes;
    VEC(Partition) partitions;
    VEC(Qos) qos;
    VEC(GresLine) gres_lines;
    VEC(LogFile) logs; /* Once they are joined, these are by source. */
    Config config;
    bool began_empty;    /* the controller's log opens with a start that found no jobs */
    NameTable raw_id_of; /* 25_0 and 7+1 */
    /* Caches, by the name of the text; each holds an index plus 1. */
    NameTable node_of, set_of, tres_of;
    Name last_job; /* lines come in runs about one job, and comparing beats hashing */
    VEC(NodeSet) sets;
    VEC(Tres) tres;
    size_t set_members;
    uint32_t visit;
    Arena arena;
} Site;

static inline Mark *slurm_mark(Site *site, MarkKind kind, Name job, Moment at) {
    vec_push(&site->marks, (Mark){.at = at, .job = job, .kind = (uint8_t)kind});
    return &site->marks.items[site->marks.count - 1];
}

/* With NO_GPU, of the node as a whole. */
static inline Sighting *slurm_sighting(Site *site, NodeId node, int32_t index, Moment at) {
    vec_push(&site->sightings,
             (Sighting){.at = at, .node = node, .index = index, .gpus = UNKNOWN_COUNT});
    return &site->sightings.items[site->sightings.count - 1];
}

static inline Record record_blank(Origin origin, Ref ref) {
    return (Record){.origin = (uint8_t)origin,
                    .ref = ref,
                    .submit = NO_STAMP,
                    .start = NO_STAMP,
                    .end = NO_STAMP};
}

#define GRANT_EACH(piece, site, grant)                                                             \
    for (Piece *piece = (grant).count ? (site)->pieces.items + (grant).first : NULL;               \
         piece && piece < (site)->pieces.items + (grant).first + (grant).count; piece++)

#define NODES_EACH(node, set)                                                                      \
    for (const NodeId *node = (set).items; node && node < (set).items + (set).count; node++)

extern const Format SLURM_CONTROLLER_LOG, SLURM_NODE_LOG, SLURM_PROLOG_LOG, SLURM_SACCT, SLURM_QOS,
    SLURM_EVENTS, SLURM_JOBCOMP, SLURM_SHOW_JOB, SLURM_SHOW_NODE, SLURM_JSON, SLURM_CONF,
    SLURM_GRES_CONF;
