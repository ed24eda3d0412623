/* Counts the chances that each check had to fire in a replay: the moments at which a wrong decision
 * was open to the allocator. docs/replay.md lists them. A check with none has shown nothing. One
 * with some may still not have met the circumstances that a particular bug needs. */
#pragma once

#include "core/checks/checker.h"
#include "core/model/fit.h"

typedef struct ChanceCounter {
    Checker *checker;
    uint64_t *chances; /* by CheckId */
    Fit fit;
    Bitset eligible, idle, no_worse; /* These are scratch space. */
} ChanceCounter;

/* The sink counts, and passes each event on to the checker. */
EventSink chances_begin(ChanceCounter *counter, Checker *checker, uint64_t chances[CHECK_COUNT]);
/* It follows checker_finish, and settles the counts. */
void chances_end(ChanceCounter *counter, const CheckResult *checked);
