/* A snapshot copies some fields of a cluster as they are. Only snapshot.c calls this. */
#pragma once

#include "core/model/snapshot.h"

/* `jobs` are those that the snapshot's events mention, in their order. */
void snapshot_save_fields(Snapshot *snapshot, Cluster *cluster, Job *const *jobs, size_t job_count);
bool snapshot_restore_fields(const Snapshot *snapshot, Cluster *cluster);
