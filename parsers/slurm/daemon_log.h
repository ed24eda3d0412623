/* The logs of slurmctld and slurmd. daemon_log.c finds each line's message, and passes the few that
 * matter to controller_lines.c or node_lines.c. A stamp is converted only when a line is used. */
#pragma once

#include "parsers/slurm/values.h"

enum { MAX_BLOCKS = 32 };

/* One `gres_job_state` block of DebugFlags=Gres: one type of GPU for one job. */
typedef struct Block {
    Name type;
    int32_t per_node, per_job;
    bool shared, uncounted;
} Block;

/* A `gres_bit_alloc[n]` line. */
typedef struct BlockRow {
    uint32_t block, position;
    Name indexes;
    int32_t count, size;
    Ref ref;
} BlockRow;

/* The blocks of the job that the controller is about to accept or start. */
typedef struct Blocks {
    Name job;
    Block blocks[MAX_BLOCKS];
    size_t count, current;
    size_t asked; /* This many blocks came before `Alloc GRES`. It is 0 until that line. */
    VEC(BlockRow) rows;
    int32_t row_count; /* This is from the gres_cnt_node_alloc line before a row. */
    bool open;         /* Indented lines belong to `current`. */
    bool logged;       /* A Gres line was seen since the last start. */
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
    StepBlock steps[64];
    size_t next_step;
    int32_t listed_gpus; /* The slurmd that is starting has listed this many. */
    bool list_cut;       /* The file begins in the middle of that list. */
} DaemonLog;

/* Gives the current line's time. If it has none, the line is counted as malformed. */
Moment slurm_log_now(DaemonLog *log);
void slurm_log_malformed(DaemonLog *log, Slice message);

void slurm_controller_line(DaemonLog *log, Slice message);
void slurm_node_line(DaemonLog *log, Slice message);

/* gres_blocks.c */

/* Reads `gres:gpu(7696487) type:v100(808464758) job:2`. False for other kinds of GRES. */
bool slurm_block_header(Site *site, Slice text, Name *job, Name *type, bool *shared);
void slurm_blocks_open(DaemonLog *log, Slice header);
void slurm_blocks_line(DaemonLog *log, Slice line);
void slurm_blocks_granted(Blocks *blocks);
/* Gives a submit or start fact what the blocks before it said of its job. */
void slurm_blocks_take(DaemonLog *log, JobFact *fact);
