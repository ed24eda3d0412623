/* What the two halves of the job ad reader share. */
#pragma once

#include "parsers/htcondor/condor.h"

/* JobStatus. */
enum {
    STATUS_RUNNING = 2,
    STATUS_REMOVED = 3,
    STATUS_COMPLETED = 4,
    STATUS_SENDING = 6,
    STATUS_SUSPENDED = 7
};

/* Whether an attribute that it lacks is undefined, and not just left out by a projection. */
static inline bool job_ad_is_whole(const Record *record) {
    return record_find(record, "JobUniverse") && record_find(record, "Requirements");
}

/* By the run's witness. False if the ad shows no run. */
bool job_ad_read_times(Condor *condor, RunFacts *run, const Record *record);
