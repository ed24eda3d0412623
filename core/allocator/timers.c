/* A timer that is set in firing order joins a list, and any other joins a heap. The next to fire is
 * the earlier of the two heads. */
#include "core/allocator/timers.h"

#include <assert.h>

void timers_set(Timers *timers, Time time, uint32_t id, uint32_t tag) {
    HeapItem timer = {(double)time, timers->set++, id, tag};
    size_t count = timers->in_order.count;
    if (count == 0 || timers->in_order.items[count - 1].key <= timer.key)
        vec_push(&timers->in_order, timer);
    else
        heap_push(&timers->others, timer);
}

const HeapItem *timers_next(const Timers *timers) {
    const HeapItem *listed = timers->in_order.count ? &timers->in_order.items[timers->fired] : NULL,
                   *other = timers->others.count ? timers->others.items : NULL;
    return !listed || (other && heap_before(other, listed)) ? other : listed;
}

HeapItem timers_pop(Timers *timers) {
    if (timers->others.count && timers_next(timers) == timers->others.items)
        return heap_pop(&timers->others);
    assert(timers->fired < timers->in_order.count);
    HeapItem *items = timers->in_order.items, timer = items[timers->fired++];
    if (2 * timers->fired >= timers->in_order.count) {
        timers->in_order.count -= timers->fired;
        memmove(items, items + timers->fired, timers->in_order.count * sizeof *items);
        timers->fired = 0;
    }
    return timer;
}

void timers_free(Timers *timers) {
    vec_free(&timers->in_order);
    vec_free(&timers->others);
}
