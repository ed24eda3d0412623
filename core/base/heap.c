/* The heap is binary and lives in an array. No key may be NAN. */
#include "core/base/heap.h"

#include <assert.h>

void heap_push(Heap *heap, HeapItem item) {
    vec_push(heap, item);
    size_t at = heap->count - 1;
    for (; at > 0 && heap_before(&item, &heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

HeapItem heap_pop(Heap *heap) {
    assert(heap->count > 0);
    HeapItem first = heap->items[0], last = heap->items[--heap->count];
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        /* No branch and no bound: the slot past the end still holds `last`, which stops the walk.
         */
        child += heap_before(&heap->items[child + 1], &heap->items[child]);
        if (!heap_before(&heap->items[child], &last))
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = last;
    assert(!heap_before(&heap->items[0], &first));
    return first;
}
