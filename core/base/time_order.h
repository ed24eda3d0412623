/* Sorts records of any type that have a time. The usual cost is linear, since they are first dealt
 * into short spans of time; at worst it is a merge sort's. */
#pragma once

#include "core/base/timestamp.h"

typedef struct TimeOrder {
    size_t size;    /* of a record: a multiple of 8 */
    size_t time_at; /* the offset of its Time; NO_TIME comes first */
    /* Between records of one time, or NULL. Where that gives 0 they keep their order. */
    int (*compare)(const void *a, const void *b, void *context);
    void *context;
    size_t rank_at; /* if not 0, the offset of a byte that is compared before `compare` is asked */
} TimeOrder;

void sort_by_time(void *records, size_t count, const TimeOrder *order);
