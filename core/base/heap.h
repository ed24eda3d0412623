/* A heap is a priority queue: the smallest key leaves first, and among equal keys the smallest
 * order. */
#pragma once

#include "core/base/memory.h"

typedef struct HeapItem {
    double key; /* a Time fits exactly */
    uint64_t order;
    uint32_t id, tag; /* the caller's */
} HeapItem;

/* All zero is empty; items[0] is the next to leave. */
typedef VEC(HeapItem) Heap;

static inline bool heap_before(const HeapItem *a, const HeapItem *b) {
    return (a->key < b->key) | ((a->key == b->key) & (a->order < b->order));
}

void heap_push(Heap *heap, HeapItem item);
HeapItem heap_pop(Heap *heap);
