/* Sorts events. Small keys are merge-sorted, so each event moves only once. */
#include "core/base/task.h"
#include "core/model/history.h"

enum { KEYS_WORTH_A_THREAD = 1 << 16 };

typedef struct SortKey {
    Time time;
    uint32_t rank; /* within an instant */
    uint32_t index;
} SortKey;

static bool comes_after(const SortKey *a, const SortKey *b) {
    return a->time != b->time ? a->time > b->time : a->rank > b->rank;
}

static void merge(SortKey *keys, size_t half, size_t count, SortKey *spare) {
    if (!comes_after(&keys[half - 1], &keys[half]))
        return;
    memcpy(spare, keys, half * sizeof *keys);
    for (size_t left = 0, right = half, out = 0; left < half; out++)
        keys[out] = right < count && comes_after(&spare[left], &keys[right]) ? keys[right++]
                                                                             : spare[left++];
}

/* Stable. `spare` has room for half of the keys. */
static void merge_sort(SortKey *keys, size_t count, SortKey *spare) {
    if (count < 2)
        return;
    size_t half = count / 2;
    merge_sort(keys, half, spare);
    merge_sort(keys + half, count - half, spare);
    merge(keys, half, count, spare);
}

typedef struct Half {
    SortKey *keys, *spare;
    size_t count;
} Half;

static void sort_half(void *context) {
    const Half *half = context;
    merge_sort(half->keys, half->count, half->spare);
}

static void merge_sort_in_halves(SortKey *keys, size_t count, SortKey *spare) {
    Half first = {keys, spare, count / 2};
    Task task;
    task_start(&task, sort_half, &first);
    merge_sort(keys + first.count, count - first.count, spare + first.count / 2);
    task_wait(&task);
    merge(keys, first.count, count, spare);
}

static bool stops_a_run(const Event *event) {
    return event->kind >= EVENT_STOP && event->kind <= EVENT_END;
}

/* Within one sorted instant, ranks last the stops of runs that also start in it. */
static void delay_instant_stops(const Events *events, SortKey *keys, size_t count, SortKey *spare,
                                NameTable *start_of_job) {
    for (size_t i = 0; i < count; i++)
        if (events->items[keys[i].index].kind == EVENT_ASSIGN)
            name_table_set(start_of_job, events->items[keys[i].index].job, keys[i].index + 1);
    for (size_t i = 0; i < count; i++) {
        const Event *stop = &events->items[keys[i].index];
        uint32_t known = stops_a_run(stop) ? name_table_get(start_of_job, stop->job) : 0;
        const Event *start = known ? &events->items[known - 1] : NULL;
        if (start && start->time == stop->time &&
            (start->run == stop->run || (!stop->run && stop->kind == EVENT_END)))
            keys[i].rank += EVENT_KIND_COUNT;
    }
    merge_sort(keys, count, spare);
}

/* In place, since fresh memory for a copy costs more than the sort. Uses up the keys. */
static void rearrange(Events *events, SortKey *keys) {
    for (size_t i = 0; i < events->count; i++)
        keys[keys[i].index].rank = (uint32_t)i; /* from here on, where that event belongs */
    /* Swapping from the front keeps both places near each other if the events are nearly sorted. */
    for (size_t i = 0; i < events->count; i++) {
        uint32_t from = keys[i].index;
        if (from == i)
            continue;
        Event displaced = events->items[i];
        events->items[i] = events->items[from];
        events->items[from] = displaced;
        keys[from].rank = keys[i].rank;
        keys[keys[i].rank].index = from;
    }
}

static void sort(Events *events, bool by_kind) {
    size_t count = events->count;
    SortKey *keys = xmalloc(count * sizeof *keys), *spare = xmalloc(count / 2 * sizeof *spare);
    for (size_t i = 0; i < count; i++)
        keys[i] =
            (SortKey){events->items[i].time, by_kind ? events->items[i].kind : 0, (uint32_t)i};
    (count < KEYS_WORTH_A_THREAD ? merge_sort : merge_sort_in_halves)(keys, count, spare);
    NameTable start_of_job = {0};
    for (size_t first = 0, end = 0; by_kind && first < count; first = end) {
        while (end < count && keys[end].time == keys[first].time)
            end++;
        if (end - first > 1)
            delay_instant_stops(events, keys + first, end - first, spare, &start_of_job);
    }
    rearrange(events, keys);
    vec_free(&start_of_job);
    free(keys);
    free(spare);
}

void events_sort_by_kind(Events *events) {
    sort(events, true);
}

void events_sort(Events *events) {
    for (size_t i = 1; i < events->count; i++)
        if (events->items[i].time < events->items[i - 1].time) {
            sort(events, false);
            break;
        }
    size_t undated = 0;
    while (undated < events->count && events->items[undated].time == UNDATED)
        undated++;
    Time first = undated < events->count ? events->items[undated].time : 0;
    for (size_t i = 0; i < undated; i++)
        events->items[i].time = first;
}
