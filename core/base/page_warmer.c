#include "core/base/page_warmer.h"

#include "core/base/memory.h"

#include <sys/mman.h>
#include <unistd.h>

enum { STEP = 8 << 20 };

/* It changes no byte, so no harm is done if the array has moved meanwhile. */
static void fault_in(void *context) {
#ifdef MADV_POPULATE_WRITE
    const PageWarmer *warmer = context;
    size_t into_page = (uintptr_t)warmer->first % (size_t)sysconf(_SC_PAGESIZE);
    madvise(warmer->first - into_page, into_page + warmer->size, MADV_POPULATE_WRITE);
#endif
}

void page_warmer_follow(PageWarmer *warmer, void *items, size_t used, size_t capacity) {
    if (used < STEP || used + STEP < warmer->reached || warmer->reached >= capacity)
        return;
    task_wait(&warmer->task);
    size_t from = MAX(warmer->reached, used);
    warmer->reached = MIN(from + STEP, capacity);
    warmer->first = (char *)items + from;
    warmer->size = warmer->reached - from;
    task_try_start(&warmer->task, fault_in, warmer);
}

void page_warmer_finish(PageWarmer *warmer) {
    task_wait(&warmer->task);
}
