/* Finds the first decision at which two histories part. */
#include "replay/engine/replay.h"

/* The same for any order of the list. */
static uint64_t hash_of_set(const Names *names, Name list) {
    uint64_t hash = 0;
    for (Slice rest = names_slice(names, list), item; slice_take_field(&rest, ',', &item);)
        hash += slice_hash(item);
    return hash;
}

static size_t end_of_instant(const Starts *starts, size_t first, Time time) {
    while (first < starts->count && starts->items[first].time == time)
        first++;
    return first;
}

static Start first_start(const Starts *starts, size_t from, Name job) {
    for (size_t i = from; i < starts->count; i++)
        if (starts->items[i].job == job)
            return starts->items[i];
    return (Start){0};
}

typedef struct Instant {
    const Starts *starts;
    size_t first, end;
} Instant;

/* The first job that starts in `a` and not, or not on the same GPUs, in `b`. */
static Name first_unmatched(const Names *names, const Instant *a, const Instant *b,
                            NameTable *start_of_job) {
    for (size_t i = b->first; i < b->end; i++)
        name_table_set(start_of_job, b->starts->items[i].job, (uint32_t)i + 1);
    for (size_t i = a->first; i < a->end; i++) {
        const Start *start = &a->starts->items[i];
        size_t slot = name_table_get(start_of_job, start->job);
        const Start *twin = slot > b->first && slot <= b->end ? &b->starts->items[slot - 1] : NULL;
        if (!twin || twin->job != start->job ||
            (start->gpus != twin->gpus && start->gpus && twin->gpus &&
             hash_of_set(names, start->gpus) != hash_of_set(names, twin->gpus)))
            return start->job;
    }
    return NO_NAME;
}

Divergence starts_diverge(Names *names, const Starts *recorded, const Starts *replayed,
                          Time last_time) {
    Instant was = {recorded, 0, 0}, is = {replayed, 0, 0};
    NameTable start_of_job = {0};
    Divergence divergence = {0};
    while (!divergence.job) {
        was.first = was.end;
        is.first = is.end;
        divergence.time =
            MIN(was.first < recorded->count ? recorded->items[was.first].time : FOREVER,
                is.first < replayed->count ? replayed->items[is.first].time : FOREVER);
        if (divergence.time > last_time)
            break;
        was.end = end_of_instant(recorded, was.first, divergence.time);
        is.end = end_of_instant(replayed, is.first, divergence.time);
        divergence.job = first_unmatched(names, &was, &is, &start_of_job);
        if (!divergence.job)
            divergence.job = first_unmatched(names, &is, &was, &start_of_job);
    }
    if (divergence.job) {
        divergence.recorded = first_start(recorded, was.first, divergence.job);
        divergence.replayed = first_start(replayed, is.first, divergence.job);
    }
    vec_free(&start_of_job);
    return divergence;
}
