/* Each GPU with a possible victim is in exactly one level, that of its lowest priority. */
#include "core/model/holders.h"

#include <assert.h>
#include <math.h>

/* An empty level keeps its priority until another needs its place. */
static size_t level_for(HolderIndex *holders, double priority) {
    for (size_t i = 0; i < holders->used; i++)
        if (holders->levels[i].priority == priority)
            return i;
    size_t spare = holders->used;
    if (spare < MOST_HOLDER_LEVELS)
        holders->used++;
    else
        for (spare = 0; spare < MOST_HOLDER_LEVELS && holders->levels[spare].count;)
            spare++;
    holders->levels[spare].priority = priority;
    return spare;
}

static void count_in(HolderIndex *holders, uint32_t gpu, bool present) {
    uint8_t number = holders->level_of_gpu.items[gpu];
    if (!number)
        return;
    HolderLevel *level = &holders->levels[number - 1];
    assert(bitset_has(&level->gpus, gpu) != present && (present || level->count > 0));
    level->count += present ? 1 : -1;
    bitset_put(&level->gpus, gpu, present);
}

void holders_set(HolderIndex *holders, uint32_t gpu, HolderBounds bounds) {
    vec_extend(&holders->bounds, (size_t)gpu + 1);
    vec_extend(&holders->level_of_gpu, (size_t)gpu + 1);
    count_in(holders, gpu, false);
    holders->bounds.items[gpu] = bounds;
    holders->level_of_gpu.items[gpu] =
        isnan(bounds.priority) ? 0 : (uint8_t)(level_for(holders, bounds.priority) + 1);
    count_in(holders, gpu, true);
}

const HolderLevel *holders_next_level(const HolderIndex *holders, const HolderLevel *after) {
    const HolderLevel *next = NULL;
    for (const HolderLevel *level = holders->levels; level < holders->levels + holders->used;
         level++)
        if (level->count && (!after || level->priority > after->priority) &&
            (!next || level->priority < next->priority))
            next = level;
    return next;
}

void holders_free(HolderIndex *holders) {
    for (size_t i = 0; i < COUNT_OF(holders->levels); i++)
        vec_free(&holders->levels[i].gpus);
    vec_free(&holders->bounds);
    vec_free(&holders->level_of_gpu);
}
