/* The controller's view of its jobs, taken once or polled: shared by scontrol and JSON. */
#pragma once

#include "parsers/slurm/values.h"

/* Set `site`; the rest starts as zero. */
typedef struct Snapshots {
    Site *site;
    Time poll;            /* 0 if the snapshot has no stamp */
    Time floor;           /* the snapshot cannot be older than this */
    VEC(uint32_t) listed; /* the records in the current snapshot */
    Map record_of_job;    /* the latest; index plus 1 */
    Map snapshot_of_job;
    uint32_t number;
} Snapshots;

/* What a snapshot shows of a job beyond its record. */
typedef struct LiveJob {
    Stamp suspend_time, preempt_time;
    Time as_of; /* the latest moment that it shows to be past, or 0 */
    int32_t restarts;
} LiveJob;

/* Ends the current snapshot; the next was taken at `poll`, or 0 if that is unknown. */
void slurm_snapshots_next(Snapshots *snapshots, Time poll);
/* The record's pieces must be the site's last. */
void slurm_snapshots_add(Snapshots *snapshots, Record *record, const LiveJob *live);
void slurm_snapshots_close(Snapshots *snapshots);
