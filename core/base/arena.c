/* An arena is a list of zeroed chunks, which double in size up to a limit. */
#include "core/base/arena.h"

/* The first is small, since each of ten thousand small files may have arenas of its own. */
enum { FIRST_CHUNK = 512, LARGEST_CHUNK = 8 << 20 };

typedef struct ArenaChunk {
    struct ArenaChunk *older;
    size_t size;
} ArenaChunk;

void arena_add_chunk(Arena *arena, size_t wanted) {
    size_t size = arena->chunks ? MIN(arena->chunks->size * 2, LARGEST_CHUNK) : FIRST_CHUNK;
    size = MAX(size, wanted);
    ArenaChunk *chunk = xcalloc(1, sizeof *chunk + size);
    *chunk = (ArenaChunk){arena->chunks, size};
    *arena = (Arena){chunk, (char *)(chunk + 1), size};
}

void *arena_copy(Arena *arena, const void *data, size_t size) {
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_string(Arena *arena, const char *text, size_t length) {
    char *copy = arena_alloc(arena, length + 1);
    return length ? memcpy(copy, text, length) : copy;
}

void arena_adopt(Arena *into, Arena *from) {
    ArenaChunk **last = &from->chunks;
    while (*last)
        last = &(*last)->older;
    *last = into->chunks;
    into->chunks = from->chunks;
    *from = (Arena){0};
}

void arena_clear(Arena *arena) {
    ArenaChunk *newest = arena->chunks;
    if (!newest)
        return;
    arena_free(&(Arena){.chunks = newest->older});
    newest->older = NULL;
    *arena = (Arena){newest, memset(newest + 1, 0, newest->size), newest->size};
}

void arena_free(Arena *arena) {
    for (ArenaChunk *chunk = arena->chunks, *older; chunk; chunk = older) {
        older = chunk->older;
        free(chunk);
    }
    *arena = (Arena){0};
}
