/* An arena cuts small objects from chunks that are freed together. All zero is an empty arena. */
#pragma once

#include "core/base/memory.h"

typedef struct Arena {
    struct ArenaChunk *chunks;
    char *next;
    size_t left;
} Arena;

/* Only arena_alloc calls this. */
void arena_add_chunk(Arena *arena, size_t wanted);

/* The block is zeroed, aligned to 8 bytes, and at a fixed address until arena_free. */
__attribute__((returns_nonnull)) static inline void *arena_alloc(Arena *arena, size_t size) {
    size = (size + 7) & ~(size_t)7;
    if (!arena->next || size > arena->left)
        arena_add_chunk(arena, size);
    void *block = arena->next;
    arena->next += size;
    arena->left -= size;
    return block;
}

void *arena_copy(Arena *arena, const void *data, size_t size);
/* It returns a NUL-terminated copy. */
char *arena_string(Arena *arena, const char *text, size_t length);
/* It moves every chunk of `from` into `into`, leaving `from` empty. */
void arena_adopt(Arena *into, Arena *from);
/* It gives up the objects, and keeps the newest chunk for the next ones. */
void arena_clear(Arena *arena);
void arena_free(Arena *arena);

#define arena_new(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
