/* Merges segments by time. Where several have events in one instant, they are laid over each other
 * as strips of one text would be: what lines up is a copy, and what sticks out is new. So an
 * instant keeps the order of its lines across files, and a log's own repeated lines survive. */
#include "core/base/heap.h"
#include "parsers/reconcile/log_merge.h"

/* These keep the cost of an instant in proportion to its size. */
enum { SEARCHED = 1024, MOST_MISMATCHES = 64 };

/* Events of one instant. Only at an open end can there be more of that instant in another segment.
 */
typedef struct Strip {
    const Event *events;
    ptrdiff_t count;
    bool open_start, open_end;
} Strip;

typedef VEC(uint64_t) Fingerprints;

typedef struct Merger {
    Events *merged;
    size_t start; /* of the instant, in `merged` */
    bool open_start, open_end;
    Fingerprints prints, new_prints; /* of the instant so far, and of the strip */
    Map have;                        /* how often each print is in the instant */
    size_t counted;                  /* prints that are in `have` */
    FileBoundaries *boundaries;
    Time reach; /* the last time of the segments that have begun */
} Merger;

static void append(Merger *merger, const Event *events, ptrdiff_t count) {
    Events *merged = merger->merged;
    memcpy(merged->items + merged->count, events, (size_t)count * sizeof *events);
    merged->count += (size_t)count;
}

static void prepend(Merger *merger, const Event *events, ptrdiff_t count) {
    Events *merged = merger->merged;
    Event *start = merged->items + merger->start;
    memmove(start + count, start, (merged->count - merger->start) * sizeof *events);
    memcpy(start, events, (size_t)count * sizeof *events);
    merged->count += (size_t)count;
    for (size_t i = merger->boundaries->count;
         i-- && merger->boundaries->items[i].index > merger->start;)
        merger->boundaries->items[i].index += (size_t)count;
    merger->prints.count = merger->counted = 0;
    map_free(&merger->have);
}

static void take_prints(Merger *merger, const Strip *strip) {
    for (size_t i = merger->start + merger->prints.count; i < merger->merged->count; i++)
        vec_push(&merger->prints, event_fingerprint(&merger->merged->items[i]));
    merger->new_prints.count = 0;
    for (ptrdiff_t i = 0; i < strip->count; i++)
        vec_push(&merger->new_prints, event_fingerprint(&strip->events[i]));
}

/* Whether the strip agrees with the instant when its first event is put at `offset`. */
static bool lines_up(const Merger *merger, const Strip *strip, ptrdiff_t offset, int *mismatches) {
    ptrdiff_t count = (ptrdiff_t)merger->prints.count, end = offset + strip->count;
    if ((offset > 0 && !strip->open_start) || (offset < 0 && !merger->open_start) ||
        (end < count && !strip->open_end) || (end > count && !merger->open_end))
        return false;
    ptrdiff_t from = MAX(offset, 0), length = MIN(end, count) - from;
    const uint64_t *old = merger->prints.items + from,
                   *new = merger->new_prints.items + (from - offset);
    if (*old != *new || *mismatches >= MOST_MISMATCHES)
        return false;
    bool same = memcmp(old, new, (size_t)length * sizeof *old) == 0;
    *mismatches += !same;
    return same;
}

static bool find_offset(const Merger *merger, const Strip *strip, ptrdiff_t *offset) {
    ptrdiff_t count = (ptrdiff_t)merger->prints.count;
    int mismatches = 0;
    for (*offset = 0; *offset < count; *offset = MAX(*offset + 1, count - strip->count - SEARCHED))
        if (lines_up(merger, strip, *offset, &mismatches))
            return true;
    for (*offset = -1; *offset > -strip->count; --*offset)
        if (lines_up(merger, strip, *offset, &mismatches))
            return true;
    return false;
}

static void overlay(Merger *merger, const Strip *strip, ptrdiff_t offset) {
    ptrdiff_t beyond = offset + strip->count - (ptrdiff_t)merger->prints.count;
    if (beyond >= 0) {
        append(merger, strip->events + strip->count - beyond, beyond);
        merger->open_end = strip->open_end && (beyond || merger->open_end);
    }
    if (offset < 0)
        prepend(merger, strip->events, -offset);
    if (offset <= 0)
        merger->open_start = strip->open_start && (offset || merger->open_start);
}

/* For another log, or a filtered copy: each event is kept as often as any one segment has it. */
static void add_what_is_new(Merger *merger, const Strip *strip) {
    for (; merger->counted < merger->prints.count; merger->counted++)
        ++*map_slot(&merger->have, merger->prints.items[merger->counted]);
    Map seen = {0};
    for (ptrdiff_t i = 0; i < strip->count; i++) {
        uint64_t print = merger->new_prints.items[i];
        if (++*map_slot(&seen, print) > map_get(&merger->have, print))
            append(merger, &strip->events[i], 1);
    }
    map_free(&seen);
}

static Succession succession_of(const Segment *segment) {
    return segment->begins_file ? segment->file->succession : SUCCESSION_UNKNOWN;
}

static void add_boundary(Merger *merger, const Segment *segment) {
    bool hole = succession_of(segment) == SUCCESSION_HOLE;
    if (merger->merged->count && (hole || segment->events->time >= merger->reach))
        vec_push(merger->boundaries,
                 (FileBoundary){merger->merged->count,
                                hole ? segment->file->previous->last : merger->reach,
                                succession_of(segment), hole ? segment->file : NULL});
}

/* The segment's start was in a copy. If that copy began inside the hole, the hole is still there.
 */
static void move_hole(Merger *merger, const Segment *segment) {
    FileBoundary *boundary = merger->boundaries->count
                                 ? &merger->boundaries->items[merger->boundaries->count - 1]
                                 : NULL;
    if (boundary && succession_of(segment) == SUCCESSION_HOLE &&
        boundary->from >= segment->file->previous->last) {
        boundary->succession = SUCCESSION_HOLE;
        boundary->file = segment->file;
    }
}

static void add_strip(Merger *merger, const Segment *segment, const Strip *strip) {
    bool first = merger->merged->count == merger->start;
    ptrdiff_t offset;
    if (!first)
        take_prints(merger, strip);
    if (!first && find_offset(merger, strip, &offset)) {
        overlay(merger, strip, offset);
        if (strip->open_start)
            move_hole(merger, segment);
        return;
    }
    if (strip->open_start)
        add_boundary(merger, segment);
    if (first || (merger->open_end && strip->open_start)) {
        append(merger, strip->events, strip->count);
        merger->open_start = first ? strip->open_start : merger->open_start;
        merger->open_end = strip->open_end;
    } else {
        add_what_is_new(merger, strip);
    }
}

static void begin_instant(Merger *merger) {
    merger->start = merger->merged->count;
    merger->prints.count = merger->counted = 0;
    if (merger->have.count)
        map_free(&merger->have);
}

static Time last_time(const Segment *segment) {
    return segment->events[segment->count - 1].time;
}

/* Among equals the order of reading holds, which is the oldest rotation first. */
static int compare_segments(const void *left, const void *right) {
    const Segment *a = left, *b = right;
    int order = COMPARE(a->events->time, b->events->time);
    order = order ? order : COMPARE(last_time(a), last_time(b));
    return order ? order : COMPARE(a->events, b->events);
}

void segments_merge(Segments *segments, Events *merged, FileBoundaries *boundaries) {
    vec_sort(segments, compare_segments);
    Heap next = {0}; /* `id` is the segment, and `tag` its next event */
    size_t total = 0;
    for (uint32_t i = 0; i < segments->count; i++) {
        heap_push(&next, (HeapItem){(double)segments->items[i].events->time, i, i, 0});
        total += segments->items[i].count;
    }
    vec_reserve(merged, total);
    Merger merger = {.merged = merged, .boundaries = boundaries, .reach = NO_TIME};
    for (Time now = NO_TIME; next.count;) {
        HeapItem item = heap_pop(&next);
        const Segment *segment = &segments->items[item.id];
        const Event *first = segment->events + item.tag, *end = first;
        if (first->time != now)
            begin_instant(&merger);
        now = first->time;
        while (end < segment->events + segment->count && end->time == now)
            end++;
        Strip strip = {first, end - first, item.tag == 0, end == segment->events + segment->count};
        add_strip(&merger, segment, &strip);
        merger.reach = MAX(merger.reach, last_time(segment));
        if (!strip.open_end)
            heap_push(&next, (HeapItem){(double)end->time, item.order, item.id,
                                        (uint32_t)(end - segment->events)});
    }
    vec_free(&next);
    vec_free(&merger.prints);
    vec_free(&merger.new_prints);
    map_free(&merger.have);
}
