#include "core/base/memory.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

static void *or_exit(void *block) {
    if (!block) {
        fputs("leasetrace: out of memory\n", stderr);
        _Exit(2);
    }
    return block;
}

/* Faulting a large block in 4 KiB at a time costs more than filling it. The advice covers the whole
 * mapping, since realloc cannot move one that is split. */
static void *in_huge_pages(void *block, size_t size) {
    if (size >= 2 * (size_t)HUGE_PAGE) {
        size_t into_page = (uintptr_t)block % (size_t)sysconf(_SC_PAGESIZE);
        madvise((char *)block - into_page, into_page + malloc_usable_size(block), MADV_HUGEPAGE);
    }
    return block;
}

void *xmalloc(size_t size) {
    return in_huge_pages(or_exit(malloc(size ? size : 1)), size);
}

void *xcalloc(size_t count, size_t size) {
    return in_huge_pages(or_exit(calloc(count ? count : 1, size ? size : 1)), count * size);
}

void *xcalloc_table(size_t count, size_t size) {
    void *table = in_huge_pages(or_exit(reallocarray(NULL, count, size)), count * size);
    explicit_bzero(table, count * size); /* the compiler would turn memset back into calloc */
    return table;
}

char *xstrdup(const char *text) {
    return or_exit(strdup(text));
}

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    *capacity = MAX(MAX(wanted, *capacity * 2), 4);
    return in_huge_pages(or_exit(reallocarray(items, *capacity, item_size)), *capacity * item_size);
}

size_t lower_bound(const void *key, const void *items, size_t count, size_t size,
                   int (*compare)(const void *, const void *)) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare((const char *)items + middle * size, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
