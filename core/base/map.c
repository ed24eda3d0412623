/* The map probes linearly, and grows when it is two-thirds full. A key is never removed. */
#include "core/base/map.h"

#include <assert.h>

typedef struct MapSlot {
    uint64_t key;
    uint32_t value;
    bool used;
} MapSlot;

static MapSlot *find(const Map *map, uint64_t key) {
    assert(map->count < map->capacity); /* An unused slot ends every probe. */
    size_t at = (size_t)(((key ^ key >> 32) * 0x9e3779b97f4a7c15U) >> 32);
    for (;; at++) {
        MapSlot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->used || slot->key == key)
            return slot;
    }
}

static void grow(Map *map) {
    Map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = xcalloc_table(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].used)
            *find(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

uint32_t map_get(const Map *map, uint64_t key) {
    return map->capacity ? find(map, key)->value : 0;
}

uint32_t *map_slot(Map *map, uint64_t key) {
    if (map->count * 3 >= map->capacity * 2)
        grow(map);
    MapSlot *slot = find(map, key);
    if (!slot->used) {
        *slot = (MapSlot){.key = key, .used = true};
        map->count++;
    }
    return &slot->value;
}

void map_free(Map *map) {
    free(map->slots);
    *map = (Map){0};
}
