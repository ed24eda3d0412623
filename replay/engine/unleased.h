/* The GPUs without a live lease. They are the only ones that a faulty allocator, which believes its
 * lease table, can take to be free; knowing them spares it a look at all the others. */
#pragma once

#include "core/allocator/chooser.h"
#include "core/allocator/timers.h"

/* All zero is ready. */
typedef struct Unleased {
    Bitset gpus;
    uint32_t known;    /* of the cluster's GPUs */
    VEC(Name) written; /* the keys of those whose lease was written since the last call */
    Timers expiries;   /* by key too */
} Unleased;

/* For each event that the allocator emits. */
void unleased_note(Unleased *unleased, const Event *event);
MaybeFree unleased_gpus;
void unleased_free(Unleased *unleased);
