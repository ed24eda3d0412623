/* The daemons' own logs share a stamp, and little else. */
#pragma once

#include "parsers/htcondor/condor.h"

typedef struct SlotState {
    int32_t cpus, mem_mb, gpus;
    uint32_t running; /* its account */
    Reuse next_claim;
} SlotState;

/* All zero but the first two is the top of a file. */
typedef struct DaemonLog {
    Condor *condor;
    Reading *reading;
    Stamp at;
    uint32_t start_log;
    VEC(SlotState) slots;
    NameTable state_of_slot;
    Text common_properties;
    bool saw_start_up, monitor_has_run;
    Match pending; /* the numbers of a "Preempting" line, for the "Matched" line that follows */
} DaemonLog;

/* Each takes the words after the stamp. */
void start_log_line(DaemonLog *log, Slice text);
void negotiator_log_line(DaemonLog *log, Slice text);
