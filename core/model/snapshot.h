/* A snapshot is what it takes to rebuild the cluster at a point of a history without the events
 * before it. One restores exactly what the reducer would have built, less the jobs that are over
 * and that no later event names. Its size follows the GPUs, the live runs and the queue. */
#pragma once

#include "core/base/text.h"
#include "core/model/cluster.h"
#include "core/model/history.h"

/* All zero is the start of a history. */
typedef struct Snapshot {
    size_t position; /* how many events it stands for */
    Time time;       /* of the last of them */
    Events events;   /* they rebuild the nodes, GPUs, jobs and runs; run numbers are explicit */
    /* These are the saved fields of those, in the order in which snapshot_fields.c visits it. */
    VEC(int64_t) numbers;
    VEC(Name) names;
    VEC(Ref) refs;
} Snapshot;

/* These are the first and the last event that name a job. */
typedef struct Mentions {
    size_t first, last;
} Mentions;

typedef struct Snapshots {
    VEC(Snapshot) taken;    /* in order */
    VEC(Mentions) mentions; /* by Name */
    Arena arena;
} Snapshots;

/* Two snapshots are at least this many events apart. They are further apart in a large cluster. */
enum { SNAPSHOT_SPACING = 4096 };

/* It applies all the events to a new cluster, and takes snapshots on the way. They point to the
 * events' requests and details. */
void snapshots_take(Snapshots *snapshots, const Events *events, Cluster *cluster, size_t spacing);
/* It returns the latest one that stands for no more than `position` events. */
const Snapshot *snapshots_before(const Snapshots *snapshots, size_t position);
void snapshots_free(Snapshots *snapshots);

/* `first` is SIZE_MAX if no event names the job. */
static inline Mentions snapshots_mentions(const Snapshots *snapshots, Name job) {
    return job && job < snapshots->mentions.count ? snapshots->mentions.items[job]
                                                  : (Mentions){SIZE_MAX, 0};
}

/* `cluster` is new; its observer is not called. It returns false if the snapshot does not hold
 * together. */
bool snapshot_restore(const Snapshot *snapshot, Cluster *cluster);
void snapshot_free(Snapshot *snapshot);

/* It names the saved fields in order: a stored snapshot is good only for a program that gives the
 * same. */
void snapshot_describe(Text *text);
