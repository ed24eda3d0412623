/* The system's clocks, in milliseconds. */
#pragma once

#include "core/base/timestamp.h"

#include <time.h>

static inline Time clock_now(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

/* This clock is never set back, so it suits deadlines. */
static inline Time steady_now(void) {
    return clock_now(CLOCK_MONOTONIC);
}
