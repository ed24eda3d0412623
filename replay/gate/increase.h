/* Limits on how much worse than the record a replay may be, in its waits and its preemptions. */
#pragma once

#include "replay/engine/replay.h"

typedef enum Measure {
    MEASURE_MEAN_WAIT,
    MEASURE_LONGEST_WAIT,
    MEASURE_PREEMPTIONS,
    MEASURE_GPU_HOURS_LOST,
    MEASURE_COUNT
} Measure;

/* All zero sets no limit. */
typedef struct IncreaseLimits {
    struct {
        bool is_set;
        double fraction, amount; /* One of them is 0. A wait's amount is in milliseconds. */
    } of[MEASURE_COUNT];
} IncreaseLimits;

const char *measure_name(Measure measure);
/* It adds a comma-separated list such as mean-wait=10%,longest-wait=5m,preemptions=0. */
bool increase_limits_parse(Slice list, IncreaseLimits *limits, Error *error);
/* It fails the replay if a limit is exceeded, and returns a bit for each Measure that is. */
uint32_t increase_limits_apply(const IncreaseLimits *limits, const Totals *recorded,
                               Replay *replay);
