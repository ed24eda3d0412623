/* The daemons' own logs share a stamp, and little else. */
#pragma once

#include "parsers/htcondor/condor.h"

typedef struct SlotState {
    int32_t cpus, mem_mb, gpus;
    uint32_t running; /* its account */
    Reuse next_claim;
} SlotState;

typedef enum Daemon { NO_DAEMON, STARTD, NEGOTIATOR, SCHEDD, OTHER_DAEMON } Daemon;

/* It lasts through a log's rotations. All zero but the first three is the top of a log. */
typedef struct DaemonLog {
    Condor *condor;
    Reading *reading;
    Daemon daemon;
    Stamp at;
    uint32_t start_log;
    uint32_t older_start_log; /* the same host's, before records that may be missing */
    VEC(SlotState) slots;
    NameTable state_of_slot;
    Text common_properties;
    bool saw_start_up, monitor_has_run;
    PreemptingMatch
        pending; /* the numbers of a "Preempting" line, for the "Matched" line that follows */
} DaemonLog;

void daemon_log_destroy(DaemonLog *log);

/* Each takes the words after the stamp. */
void start_log_line(DaemonLog *log, Slice text);
void negotiator_log_line(DaemonLog *log, Slice text);
