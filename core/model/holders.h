/* This index groups the held GPUs by their holders' priority, so that a search for victims need not
 * visit them all. */
#pragma once

#include "core/base/bitset.h"
#include "core/base/timestamp.h"

/* No victim on the GPU has a lower priority or a later start. */
typedef struct HolderBounds {
    double priority; /* NAN if there can be no victim */
    Time start;
} HolderBounds;

typedef struct HolderLevel {
    double priority;
    uint32_t count;
    Bitset gpus;
} HolderLevel;

enum { MOST_HOLDER_LEVELS = 32 };

/* All zero is empty. */
typedef struct HolderIndex {
    VEC(HolderBounds) bounds;                   /* by GPU */
    VEC(uint8_t) level_of_gpu;                  /* index + 1 */
    HolderLevel levels[MOST_HOLDER_LEVELS + 1]; /* the last is for priorities that found no room */
    size_t used;                                /* of the others */
} HolderIndex;

void holders_set(HolderIndex *holders, uint32_t gpu, HolderBounds bounds);
/* It returns the level of the next higher priority, or with NULL the lowest; NULL after the last.
 */
const HolderLevel *holders_next_level(const HolderIndex *holders, const HolderLevel *after);
/* It returns false while the priorities are too many, and the levels leave out some GPUs. */
static inline bool holders_are_levelled(const HolderIndex *holders) {
    return holders->levels[MOST_HOLDER_LEVELS].count == 0;
}
void holders_free(HolderIndex *holders);
