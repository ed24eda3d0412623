/* This is the state of a daemon log that is being read. The logs share a stamp, and little else. */
#pragma once

#include "parsers/htcondor/condor.h"

typedef struct SlotState {
    int32_t cpus, mem_mb, gpus;
    uint32_t running; /* This indexes Condor.run_facts from 1, and is 0 for an idle slot. */
    Reuse next_claim;
} SlotState;

typedef enum Daemon { NO_DAEMON, STARTD, NEGOTIATOR, SCHEDD, OTHER_DAEMON } Daemon;

/* This lasts through a log's rotations. At the top of a log, only the first three fields are
 * set. */
typedef struct DaemonLog {
    Condor *condor;
    Reading *reading;
    Daemon daemon;
    Stamp at;
    uint32_t start_log;
    /* This is the same host's StartLog, before records that may be missing. */
    uint32_t older_start_log;
    VEC(SlotState) slots;
    NameTable state_of_slot;
    Text common_properties;
    bool saw_start_up, monitor_has_run;
    /* A "Preempting" line leaves its numbers here for the next "Matched" line. */
    PreemptingMatch pending;
} DaemonLog;

void daemon_log_destroy(DaemonLog *log);

/* Each takes the words after the stamp. */
void start_log_line(DaemonLog *log, Slice text);
void negotiator_log_line(DaemonLog *log, Slice text);
