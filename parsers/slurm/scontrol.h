/* The output of `scontrol show job` and `show node`: once or polled, multi-line or with -o. One
 * file may hold both. */
#pragma once

#include "parsers/slurm/snapshots.h"

/* What this file last showed of a node. */
typedef struct NodeView {
    uint64_t shape; /* a hash of what it has */
    int32_t gpus;
    Moment seen;
    uint32_t outage;   /* the one it is in; index plus 1 */
    uint32_t listings; /* of GresUsed with indexes */
} NodeView;

typedef struct Scontrol {
    Site *site;
    Reading *reading;
    Snapshots snapshots;
    Moment poll;
    bool poll_has_zone;
    Text entry;          /* the lines of one job or node */
    Ref ref;             /* the first of them */
    VEC(NodeView) views; /* by node */
    Map busy_of_gpu;     /* index into Site.busy, plus 1 */
    Map listing_of_gpu;  /* the last of its node's listings to have it */
} Scontrol;

/* Puts each key's first value at the key's place in `keys`. */
void slurm_entry_values(const Scontrol *scontrol, const char *const *keys, size_t count,
                        Slice *values);
/* The line of the entry on which a value stands. */
Ref slurm_entry_ref(const Scontrol *scontrol, Slice value);

/* Each returns what is wrong with the entry, or NULL. */
const char *slurm_read_job_entry(Scontrol *scontrol);
const char *slurm_read_node_entry(Scontrol *scontrol);
