#include "core/base/time_order.h"

enum { FEW_ENOUGH_TO_INSERT = 16, RECORDS_A_SPAN = 2, SWAP_AHEAD = 8 };

/* Far beyond any real time, and leaves room for the rank. */
#define FURTHEST_TIME ((Time)1 << 54)

typedef struct Sorting {
    char *records;
    size_t count;
    TimeOrder order;
    int64_t *keys;  /* by record: its time and rank */
    int64_t first;  /* the least key of a known time */
    int shift;      /* turns the distance from `first` into the number of a span */
    uint32_t *ends; /* by span, in `from` */
    uint32_t *from; /* the records' indexes, in their order */
} Sorting;

static char *record_at(const Sorting *sorting, size_t index) {
    return sorting->records + index * sorting->order.size;
}

static void make_keys(const Sorting sorting) {
    for (size_t i = 0; i < sorting.count; i++) {
        const char *record = record_at(&sorting, i);
        Time time = *(const Time *)(record + sorting.order.time_at);
        sorting.keys[i] = MIN(MAX(time, -FURTHEST_TIME), FURTHEST_TIME) * 256 +
                          (sorting.order.rank_at ? (uint8_t)record[sorting.order.rank_at] : 0);
    }
}

static size_t span_of(const Sorting *sorting, int64_t key) {
    return ((uint64_t)MAX(key, sorting->first) - (uint64_t)sorting->first) >> sorting->shift;
}

/* Returns their number. */
static size_t choose_spans(Sorting *sorting) {
    int64_t first = INT64_MAX, last = INT64_MIN;
    for (const int64_t *key = sorting->keys; key < sorting->keys + sorting->count; key++) {
        first = *key < (1 - FURTHEST_TIME) * 256 ? first : MIN(first, *key);
        last = MAX(last, *key);
    }
    sorting->first = MIN(first, last);
    while (span_of(sorting, last) > sorting->count / RECORDS_A_SPAN)
        sorting->shift++;
    return span_of(sorting, last) + 1;
}

static void deal(const Sorting *sorting, size_t spans) {
    for (size_t i = 0; i < sorting->count; i++)
        sorting->ends[span_of(sorting, sorting->keys[i]) + 1]++;
    for (size_t span = 1; span < spans; span++)
        sorting->ends[span] += sorting->ends[span - 1];
    for (size_t i = 0; i < sorting->count; i++)
        sorting->from[sorting->ends[span_of(sorting, sorting->keys[i])]++] = (uint32_t)i;
}

static inline int compare_indexes(const void *left, const void *right, void *context) {
    const Sorting *sorting = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(sorting->keys[a], sorting->keys[b]);
    if (sorting->order.compare && !order)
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

static void sort_spans(Sorting sorting, size_t spans) {
    for (size_t span = 0; span < spans; span++) {
        size_t start = span ? sorting.ends[span - 1] : 0;
        sort_span(&sorting, sorting.from + start, sorting.ends[span] - start);
    }
}

static inline void swap_bytes(char *a, char *b, size_t size) {
    char displaced[CACHE_LINE];
    memcpy(displaced, a, size);
    memcpy(a, b, size);
    memcpy(b, displaced, size);
}

static inline void swap_records(char *a, char *b, size_t size) {
    size_t at = 0;
    for (; at + CACHE_LINE <= size; at += CACHE_LINE)
        swap_bytes(a + at, b + at, CACHE_LINE);
    for (; at < size; at += sizeof(Time))
        swap_bytes(a + at, b + at, sizeof(Time));
}

/* In place, since fresh memory for a copy costs more than the sort. Swapping from the front keeps
 * both places near each other if the records are nearly sorted. */
static void rearrange(const Sorting *sorting, uint32_t *to) {
    uint32_t *from = sorting->from;
    for (size_t i = 0; i < sorting->count; i++)
        to[from[i]] = (uint32_t)i;
    for (size_t i = 0; i < sorting->count; i++) {
        __builtin_prefetch(record_at(sorting, from[MIN(i + SWAP_AHEAD, sorting->count - 1)]));
        uint32_t other = from[i];
        if (other == i)
            continue;
        swap_records(record_at(sorting, i), record_at(sorting, other), sorting->order.size);
        to[other] = to[i];
        from[to[i]] = other;
    }
}

void sort_by_time(void *records, size_t count, const TimeOrder *order) {
    if (count < 2)
        return;
    Sorting sorting = {records, count, *order, xmalloc(count * sizeof *sorting.keys)};
    make_keys(sorting);
    size_t spans = choose_spans(&sorting);
    sorting.ends = xcalloc_table(spans + 1, sizeof *sorting.ends);
    sorting.from = xmalloc(count * sizeof *sorting.from);
    deal(&sorting, spans);
    sort_spans(sorting, spans);
    rearrange(&sorting, (uint32_t *)sorting.keys);
    free(sorting.keys);
    free(sorting.ends);
    free(sorting.from);
}
