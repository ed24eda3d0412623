/* A map is a hash table from 64-bit keys to 32-bit values, where 0 means absent. All zero is empty.
 */
#pragma once

#include "core/base/memory.h"

typedef struct Map {
    struct MapSlot *slots;
    size_t count, capacity;
} Map;

static inline uint64_t map_key(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}

uint32_t map_get(const Map *map, uint64_t key);
/* It returns the key's value, made 0 if it is new. The address holds until the next call. */
uint32_t *map_slot(Map *map, uint64_t key);
void map_free(Map *map);
