#include "core/base/memory.h"

#include <stdio.h>

static void *or_exit(void *block) {
    if (!block) {
        fputs("leasetrace: out of memory\n", stderr);
        _Exit(2);
    }
    return block;
}

void *xmalloc(size_t size) {
    return or_exit(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size) {
    return or_exit(calloc(count ? count : 1, size ? size : 1));
}

void *xrealloc(void *block, size_t size) {
    return or_exit(realloc(block, size ? size : 1));
}

char *xstrdup(const char *text) {
    return or_exit(strdup(text));
}

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    *capacity = MAX(MAX(wanted, *capacity * 2), 4);
    return or_exit(reallocarray(items, *capacity, item_size));
}
