/* The two halves of the job ad reader share these. */
#pragma once

#include "parsers/htcondor/condor.h"

/* These are values of JobStatus. */
enum {
    STATUS_RUNNING = 2,
    STATUS_REMOVED = 3,
    STATUS_COMPLETED = 4,
    STATUS_SENDING = 6,
    STATUS_SUSPENDED = 7
};

/* In a whole ad an absent attribute is undefined, and not just left out by a projection. */
static inline bool job_ad_is_whole(const Record *record) {
    return !record->may_be_cut && record_find(record, "JobUniverse") &&
           record_find(record, "Requirements");
}

/* The run's source kind says which attributes to read. The result is false if the ad shows no
 * run. */
bool job_ad_read_times(Condor *condor, RunFacts *run, const Record *record);
