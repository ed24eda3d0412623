/* The kernel clears each fresh page when it is first written, which can cost as much as parsing
 * what goes into it. This has a second thread fault in the pages that a long array fills next. */
#pragma once

#include "core/base/task.h"

/* For one array, all its life. It starts as all zero. */
typedef struct PageWarmer {
    Task task;
    char *first; /* of the pages that the task has */
    size_t size;
    size_t reached; /* in bytes from the array's start, as are `used` and `capacity` */
} PageWarmer;

void page_warmer_follow(PageWarmer *warmer, void *items, size_t used, size_t capacity);
void page_warmer_finish(PageWarmer *warmer);

/* Call it often while the array grows. */
#define vec_warm(vec, warmer)                                                                      \
    page_warmer_follow(warmer, (vec)->items, (vec)->count * sizeof *(vec)->items,                  \
                       (vec)->capacity * sizeof *(vec)->items)
