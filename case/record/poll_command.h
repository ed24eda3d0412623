/* Runs a command again and again, without a shell, and keeps its output in memory.
 * A poller blocks the signals that end a recording, and notices them while it waits. */
#pragma once

#include "case/clock.h"
#include "core/base/error.h"
#include "core/base/text.h"

#include <signal.h>

typedef struct Poller {
    char *const *command; /* ends with NULL */
    Duration timeout;
    bool stopped; /* by SIGINT, SIGTERM or SIGHUP */
    int signals;  /* a signalfd */
    sigset_t former_mask;
    pid_t child; /* not yet waited for, or 0 */
} Poller;

typedef enum PollResult { POLL_GOOD, POLL_FAILED, POLL_CANNOT_START } PollResult;

bool poller_open(Poller *poller, char *const *command, Duration timeout, Error *error);
void poller_close(Poller *poller);

/* Good if the command exits 0 in time. Otherwise `why` is set, and all that it started is killed.
 */
PollResult poller_run(Poller *poller, Text *output, Error *why);
/* Returns at that time of steady_now, or once stopped. */
void poller_sleep(Poller *poller, Time until);
