/* The two quick orderings by time must agree with a general sort. */
#include "core/allocator/timers.h"
#include "core/base/time_order.h"
#include "tests/support/scene.h"

typedef struct Record {
    uint32_t serial;
    uint8_t rank, colour;
    Time time;
    char rest[72]; /* so that it is moved in more than one piece */
} Record;

static int compare_colours(const void *a, const void *b, void *unused) {
    return COMPARE(((const Record *)a)->colour, ((const Record *)b)->colour);
}

static int compare_fully(const void *left, const void *right) {
    const Record *a = left, *b = right;
    int order = COMPARE(a->time, b->time);
    order = order ? order : COMPARE(a->rank, b->rank);
    order = order ? order : COMPARE(a->colour, b->colour);
    return order ? order : COMPARE(a->serial, b->serial);
}

typedef enum Spread { NEARLY_SORTED, SHUFFLED, ONE_INSTANT, OUTLIERS, UNKNOWN, SPREADS } Spread;

static Time some_time(uint64_t *state, Spread spread, size_t index) {
    static const Time outliers[] = {NO_TIME, -LATEST_TIME, -1, 0, LATEST_TIME, FOREVER};
    if (spread == UNKNOWN)
        return NO_TIME;
    if (spread == OUTLIERS && random_below(state, 20) == 0)
        return outliers[random_below(state, COUNT_OF(outliers))];
    return 1772359200000 + (spread == ONE_INSTANT ? 0
                            : spread == SHUFFLED  ? random_below(state, 1 << 30)
                                                  : (Time)index + random_below(state, 300));
}

static void records_sort_as_by_qsort(void **unused) {
    static const size_t counts[] = {1, 2, 3, 17, 1000, 150000};
    uint64_t state = 1;
    for (size_t trial = 0; trial < COUNT_OF(counts) * SPREADS; trial++) {
        size_t count = counts[trial / SPREADS];
        Record *sorted = xcalloc(count, sizeof *sorted), *expected = xcalloc(count, sizeof *sorted);
        for (size_t i = 0; i < count; i++) {
            sorted[i].serial = (uint32_t)i;
            sorted[i].rank = (uint8_t)(random_below(&state, 3) * 127);
            sorted[i].colour = (uint8_t)random_below(&state, 3);
            sorted[i].time = some_time(&state, trial % SPREADS, i);
            memset(sorted[i].rest, (int)i, sizeof sorted[i].rest);
        }
        qsort(memcpy(expected, sorted, count * sizeof *sorted), count, sizeof *sorted,
              compare_fully);
        sort_by_time(sorted, count,
                     &(TimeOrder){sizeof(Record), offsetof(Record, time), compare_colours, NULL,
                                  offsetof(Record, rank)});
        assert_memory_equal(sorted, expected, count * sizeof *sorted);
        free(sorted);
        free(expected);
    }
}

static void timers_fire_as_from_a_heap(void **unused) {
    Timers timers = {0};
    Heap heap = {0};
    uint64_t state = 1;
    for (uint32_t step = 0; step < 20000 || heap.count; step++) {
        if (step < 20000 && (!heap.count || random_below(&state, 2))) {
            Time time = step / 4 + (random_below(&state, 5) ? 50 : random_below(&state, 60));
            timers_set(&timers, time, step, 0);
            heap_push(&heap, (HeapItem){(double)time, step, step});
            continue;
        }
        assert_int_equal(timers_next(&timers)->id, heap.items[0].id);
        assert_int_equal(timers_pop(&timers).id, heap_pop(&heap).id);
    }
    assert_null(timers_next(&timers));
    timers_free(&timers);
    vec_free(&heap);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_sort_as_by_qsort),
        cmocka_unit_test(timers_fire_as_from_a_heap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
