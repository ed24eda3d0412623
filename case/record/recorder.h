/* Polls a command into a file at a steady beat. What happens between two polls is not seen. */
#pragma once

#include "case/record/poll_command.h"
#include "case/record/poll_file.h"

typedef struct PollPlan {
    Duration every, timeout, length;
    int64_t count;
} PollPlan;

/* Set `warn` and open `file`; the rest starts as zero. */
typedef struct Recorder {
    PRINTF_LIKE(1) void (*warn)(const char *format, ...);
    PollFile file;
    Poller poller;
    Text output;
    int64_t good, failed; /* counts of polls */
} Recorder;

/* Runs until the plan is complete or a signal stops it. `command` ends with NULL. */
bool recorder_run(Recorder *recorder, char *const *command, const PollPlan *plan, Error *error);
