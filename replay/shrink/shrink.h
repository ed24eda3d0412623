/* Two ways to a small history that still has a finding. */
#pragma once

#include "replay/external/external.h"

/* All zero is empty. Its events also point into the history, and the workload, that it came from.
 */
typedef struct Shrunk {
    bool reproduced; /* if not, there are no events */
    Events events;
    uint64_t attempts;
    uint64_t failures; /* attempts on which the user's allocator broke down */
    Arena arena;
} Shrunk;

/* Replays ever smaller parts of the workload, down to one from which no job and no GPU can be taken
 * without losing every finding of the check. It fails only if the user's allocator does. */
bool shrink_workload(Shrunk *shrunk, const Workload *workload, const Finding *finding,
                     const ReplayOptions *options, const ExternalAllocator *allocator,
                     Error *error);

/* Drops jobs and other events from the record itself, for as long as this very finding stays and
 * none appears that `assessment`, which is the whole history's, lacks. */
void shrink_record(Shrunk *shrunk, const History *history, const CheckResult *checked,
                   const Finding *finding, const CheckOptions *options);

void shrunk_free(Shrunk *shrunk);
