/* The fields of a cluster that a snapshot copies as they are, for snapshot*.c alone. */
#pragma once

#include "core/model/snapshot.h"

/* `jobs` are those that the snapshot's events mention, in their order. */
void snapshot_save_marks(Snapshot *snapshot, Cluster *cluster, Job *const *jobs, size_t job_count);
bool snapshot_restore_marks(const Snapshot *snapshot, Cluster *cluster);
