#include "core/base/time_order.h"

enum { FEW_ENOUGH_TO_INSERT = 12 };

typedef struct Sorting {
    char *records;
    size_t count;
    TimeOrder order;
    Time first; /* of those that are known */
    int shift;  /* turns the time since `first` into the number of a span */
} Sorting;

static char *record_at(const Sorting *sorting, size_t index) {
    return sorting->records + index * sorting->order.size;
}

static Time time_at(const Sorting *sorting, size_t index) {
    return *(const Time *)(record_at(sorting, index) + sorting->order.time_at);
}

static size_t span_at(const Sorting *sorting, size_t index) {
    Time time = MAX(time_at(sorting, index), sorting->first);
    return ((uint64_t)time - (uint64_t)sorting->first) >> sorting->shift;
}

/* Returns their number, which is at most that of the records. */
static size_t choose_spans(Sorting *sorting) {
    Time first = FOREVER, last = NO_TIME;
    for (size_t i = 0; i < sorting->count; i++) {
        Time time = time_at(sorting, i);
        first = time == NO_TIME ? first : MIN(first, time);
        last = MAX(last, time);
    }
    sorting->first = MIN(first, last);
    uint64_t length = (uint64_t)last - (uint64_t)sorting->first;
    while (length >> sorting->shift >= sorting->count)
        sorting->shift++;
    return (length >> sorting->shift) + 1;
}

static int compare_indexes(const void *left, const void *right, void *context) {
    const Sorting *sorting = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(time_at(sorting, a), time_at(sorting, b));
    if (!order && sorting->order.compare)
        order = sorting->order.compare(record_at(sorting, a), record_at(sorting, b),
                                       sorting->order.context);
    return order ? order : COMPARE(a, b);
}

static void sort_span(Sorting *sorting, uint32_t *indexes, size_t count) {
    if (count > FEW_ENOUGH_TO_INSERT) {
        qsort_r(indexes, count, sizeof *indexes, compare_indexes, sorting);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        uint32_t index = indexes[i];
        size_t at = i;
        for (; at && compare_indexes(&indexes[at - 1], &index, sorting) > 0; at--)
            indexes[at] = indexes[at - 1];
        indexes[at] = index;
    }
}

/* Fills `from` with the records' indexes in their order. `ends` is zeroed scratch space. */
static void find_order(Sorting *sorting, uint32_t *from, uint32_t *ends) {
    size_t spans = choose_spans(sorting);
    for (size_t i = 0; i < sorting->count; i++)
        ends[span_at(sorting, i) + 1]++;
    for (size_t span = 1; span < spans; span++)
        ends[span] += ends[span - 1];
    for (size_t i = 0; i < sorting->count; i++)
        from[ends[span_at(sorting, i)]++] = (uint32_t)i;
    for (size_t span = 0, start = 0; span < spans; start = ends[span++])
        sort_span(sorting, from + start, ends[span] - start);
}

/* In place, since fresh memory for a copy costs more than the sort. Swapping from the front keeps
 * both places near each other if the records are nearly sorted. */
static void rearrange(const Sorting *sorting, uint32_t *from, uint32_t *to) {
    for (size_t i = 0; i < sorting->count; i++)
        to[from[i]] = (uint32_t)i;
    for (size_t i = 0; i < sorting->count; i++) {
        uint32_t other = from[i];
        Time *here = (Time *)record_at(sorting, i), *there = (Time *)record_at(sorting, other);
        for (size_t word = 0; word < sorting->order.size / sizeof(Time); word++) {
            Time displaced;
            memcpy(&displaced, here + word, sizeof displaced);
            memmove(here + word, there + word, sizeof displaced);
            memcpy(there + word, &displaced, sizeof displaced);
        }
        to[other] = to[i];
        from[to[i]] = other;
    }
}

void sort_by_time(void *records, size_t count, const TimeOrder *order) {
    if (count < 2)
        return;
    Sorting sorting = {records, count, *order};
    uint32_t *from = xmalloc(count * sizeof *from),
             *scratch = xcalloc_table(count + 1, sizeof *scratch);
    find_order(&sorting, from, scratch);
    rearrange(&sorting, from, scratch);
    free(from);
    free(scratch);
}
