/* The logs of slurmctld and slurmd. daemon_log.c finds each line's message, and passes the few that
 * matter to controller_lines.c or node_lines.c. A stamp is converted only when a line is used. */
#pragma once

#include "parsers/slurm/values.h"

enum { MAX_BLOCKS = 32, MAX_NODE_BLOCKS = 256 };

/* One `gres_job_state` block of DebugFlags=Gres: one type of GPU for one job. */
typedef struct Block {
    Name type;
    int32_t per_node, per_job;
    bool shared, uncounted;
} Block;

/* The lines `gres_cnt_node_alloc[n]` and `gres_bit_alloc[n]`: what the job has on its n-th node. */
typedef struct BlockRow {
    uint32_t block, position;
    Name indexes;
    int32_t count, size;
    bool has_indexes;
    Ref ref;
} BlockRow;

/* The head of a `gres/gpu: state for` block. One is printed for each node of a job that starts. */
typedef struct NodeBlock {
    char node[64], in_use[64]; /* These are C strings, and empty if they would not fit. */
} NodeBlock;

/* The blocks of the job that the controller is about to accept or start. */
typedef struct Blocks {
    Name job;
    Block blocks[MAX_BLOCKS];
    size_t count, current;
    size_t asked; /* This many blocks came before `Alloc GRES`. It is 0 until that line. */
    VEC(BlockRow) rows;
    Moment granted;                   /* This is the time of `Alloc GRES`, once that has come. */
    bool is_recovery;                 /* The grant is of a job that was running already. */
    bool lacks_header;                /* A row after `Alloc GRES` would belong to no block. */
    bool is_damaged;                  /* The rest of this job's blocks are passed over. */
    NodeBlock nodes[MAX_NODE_BLOCKS]; /* This is a ring. */
    size_t node_count;
    size_t nodes_at_search; /* This was `node_count` when the scheduler last tried a node. */
    size_t nodes_stale;     /* This many came before the search for this job's nodes. */
    size_t nodes_before;    /* This was `node_count` at the job's first block. */
    bool node_open;         /* Indented lines belong to the latest of `nodes`. */
    bool open;              /* Indented lines belong to `current`. */
    bool logged;            /* A Gres line was seen since the last start. */
    /* The last header that was read, since a job's is printed several times. */
    Text header;
    Name header_job;
    Block header_block;
} Blocks;

/* A step whose block is being read. Each step has a process of its own, so their lines mingle. */
typedef struct StepBlock {
    Name step_id, type;
    NodeId node;
    int32_t count;
    bool shared;
} StepBlock;

typedef struct DaemonLog {
    Site *site;
    Reading *reading;
    LogFile *file;
    Ref ref;     /* This is the current line. */
    Slice stamp; /* This is its text, from the stamp on. */
    NodeId host; /* Only syslog names this. */
    Blocks blocks;
    Name reason; /* This is for the change of a node's state that follows. */
    bool has_jobs;
    bool logs_gres;      /* A Gres block has been seen since the controller started. */
    Time recovery_began; /* This is set while the controller loads its saved state. */
    StepBlock steps[64];
    size_t next_step;
    int32_t listed_gpus; /* The slurmd that is starting has listed this many. */
    bool list_has_hole;  /* Its device numbers skip one, so a line may be lost. */
    Map seen_devices;    /* This has the lines of those lists, by their hash. */
} DaemonLog;

/* Gives the current line's time. If it has none, the line is counted as malformed. */
Moment slurm_log_now(DaemonLog *log);
/* `node` and `id` may be empty. `id` begins with a job's id. */
void slurm_log_alarm(DaemonLog *log, AlarmKind kind, Slice node, Slice id);
void slurm_log_malformed(DaemonLog *log, Slice message);

void slurm_controller_line(DaemonLog *log, Slice message);
void slurm_node_line(DaemonLog *log, Slice message);

/* controller_lines.c: adds a fact on the job whose id is at the front of `rest`, and moves past it.
 */
JobFact *slurm_log_job_fact(DaemonLog *log, JobFactKind kind, Slice *rest);
/* controller_cluster.c: reads a line about nodes, reservations or the controller itself, if it is
 * one. */
bool slurm_cluster_line(DaemonLog *log, Slice message);
/* controller_unknown.c: takes a message that no rule reads. */
void slurm_other_line(DaemonLog *log, Slice message);

static inline Slice slurm_word_after(Slice text, const char *label) {
    Slice word = {0};
    if (slice_cut(text, label, NULL, &text))
        slice_take_field(&text, ' ', &word);
    return word;
}

/* gres_blocks.c */

/* Reads `gres:gpu(7696487) type:v100(808464758) job:2`. False for other kinds of GRES. */
bool slurm_block_header(Site *site, Slice text, Name *job, Name *type, bool *shared);
void slurm_blocks_open(DaemonLog *log, Slice header);
void slurm_blocks_line(DaemonLog *log, Slice line);
void slurm_blocks_granted(DaemonLog *log);
/* These take what follows `gres/gpu: state for ` and the `gres_bit_alloc:` below it. */
void slurm_blocks_open_node(Blocks *blocks, Slice node);
void slurm_blocks_node_use(Blocks *blocks, Slice indexes);
/* Ends the present job's blocks. A grant that no start line took becomes a fact of its own. */
void slurm_blocks_close(DaemonLog *log);
/* Gives a submit or start fact what the blocks before it said of its job. */
void slurm_blocks_take(DaemonLog *log, JobFact *fact);
