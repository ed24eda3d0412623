/* This is one event of a job event log, whichever form it was written in. */
#pragma once

#include "parsers/htcondor/condor.h"

enum {
    ULOG_SUBMIT = 0,
    ULOG_EXECUTE = 1,
    ULOG_EVICTED = 4,
    ULOG_TERMINATED = 5,
    ULOG_IMAGE_SIZE = 6,
    ULOG_SHADOW_EXCEPTION = 7,
    ULOG_GENERIC = 8,
    ULOG_ABORTED = 9,
    ULOG_SUSPENDED = 10,
    ULOG_UNSUSPENDED = 11,
    ULOG_HELD = 12,
    ULOG_RELEASED = 13,
    ULOG_NODE_EXECUTE = 14,
    ULOG_DISCONNECTED = 22,
    ULOG_RECONNECTED = 23,
    ULOG_RECONNECT_FAILED = 24,
    ULOG_JOB_AD_INFORMATION = 28,
    ULOG_DATAFLOW_SKIPPED = 46,
    /* The other types up to this one, the last of HTCondor 25, neither start nor end a run. */
    ULOG_LAST_KNOWN = 47,
    /* A startd's own event log uses these, and its ids are not those of jobs. */
    ULOG_STARTD_FIRST = 100,
    ULOG_STARTD_LAST = 199,
};

/* Begin with job_event_begin. */
typedef struct JobEvent {
    int type;
    Name id; /* This is NO_NAME if the event is about no job. */
    Stamp at;
    bool local_time;
    Ref ref;
    RunFacts run; /* In a submit event, `run.place` is the schedd's. */
    bool failed;  /* The job exited with an error status or a signal. */
    double resident_kb;
    Name title;
} JobEvent;

/* A negative cluster or proc is no job. */
void job_event_begin(Condor *condor, JobEvent *event, Reading *reading, const Civil *time,
                     const int64_t numbers[3]);
/* This takes one attribute of the slot that an execute event describes. */
void job_event_slot_attribute(Condor *condor, JobEvent *event, Slice name, Slice value, Ref ref);
/* This takes the text of a generic event, which may be a global log's header. */
void job_event_header(Condor *condor, const JobEvent *event, Slice text);
/* The code is from an eviction event or a job ad. */
Outcome outcome_of_vacate_code(int64_t code);
void job_event_add(Condor *condor, JobEvent *event);
