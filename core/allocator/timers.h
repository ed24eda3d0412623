/* Of the allocator's timers, the earliest fires first, and among equal ones the first that was set.
 * Nearly all are renewals, which are set in the order in which they fire and need no heap. */
#pragma once

#include "core/base/heap.h"
#include "core/base/timestamp.h"

/* All zero is empty. */
typedef struct Timers {
    VEC(HeapItem) in_order;
    size_t fired; /* of `in_order` */
    Heap others;
    uint64_t set;
} Timers;

void timers_set(Timers *timers, Time time, uint32_t id, uint32_t tag);
/* It returns NULL if there is none. */
const HeapItem *timers_next(const Timers *timers);
HeapItem timers_pop(Timers *timers);
void timers_free(Timers *timers);
