/* Replays seeded variations of a workload, until one fails. */
#pragma once

#include "replay/engine/replay.h"
#include "replay/gate/variation.h"

typedef struct Trial {
    uint64_t seed;
    ChangeSet changes;
    Workload workload;
    Replay replay;
} Trial;

/* Set the first two fields; the rest start as zero. */
typedef struct Variations {
    uint64_t wanted, first_seed;
    uint64_t replayed;
    Trial *worst; /* the one that failed, or else the first that was unknown, or else NULL */
} Variations;

/* `as_recorded` is the replay of the workload itself. Unless that has failed, this adds the
 * variations' chances and verdict to it. variations_free must follow either way. */
bool variations_run(Variations *variations, const Workload *workload, const ReplayOptions *options,
                    Replay *as_recorded, Error *error);
void variations_free(Variations *variations);
