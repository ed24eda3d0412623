/* Merges pieces by time. Where several have events in one instant, they are laid over each other as
 * strips of one text would be: what lines up is a copy, and what sticks out is new. So an instant
 * keeps the order of its lines across files, and a log's own repeated lines survive. */
#include "core/base/heap.h"
#include "parsers/input/stitch.h"

/* These keep the cost of an instant in proportion to its size. */
enum { SEARCHED = 1024, MOST_MISMATCHES = 64 };

/* Events of one instant. Only at an open end can there be more of that instant in another piece. */
typedef struct Strip {
    const Event *events;
    ptrdiff_t count;
    bool open_start, open_end;
} Strip;

typedef VEC(uint64_t) Prints;

typedef struct Merger {
    Events *merged;
    size_t start; /* of the instant, in `merged` */
    bool open_start, open_end;
    Prints prints, new_prints; /* of the instant so far, and of the strip */
    Map have;                  /* how often each print is in the instant */
    size_t counted;            /* prints that are in `have` */
    Seams *seams;
    Time reach; /* the last time of the pieces that have begun */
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
    for (size_t i = merger->seams->count; i-- && merger->seams->items[i].index > merger->start;)
        merger->seams->items[i].index += (size_t)count;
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

/* For another log, or a filtered copy: each event is kept as often as any one piece has it. */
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

static Succession succession_of(const Piece *piece) {
    return piece->begins_file ? piece->file->succession : SUCCESSION_UNKNOWN;
}

static void add_seam(Merger *merger, const Piece *piece) {
    bool hole = succession_of(piece) == SUCCESSION_HOLE;
    if (merger->merged->count && (hole || piece->events->time >= merger->reach))
        vec_push(merger->seams,
                 (Seam){merger->merged->count, hole ? piece->file->previous->last : merger->reach,
                        succession_of(piece), hole ? piece->file : NULL});
}

/* The piece's start was in a copy. If that copy began inside the hole, the hole is still there. */
static void move_hole(Merger *merger, const Piece *piece) {
    Seam *seam = merger->seams->count ? &merger->seams->items[merger->seams->count - 1] : NULL;
    if (seam && succession_of(piece) == SUCCESSION_HOLE &&
        seam->from >= piece->file->previous->last) {
        seam->succession = SUCCESSION_HOLE;
        seam->file = piece->file;
    }
}

static void add_strip(Merger *merger, const Piece *piece, const Strip *strip) {
    bool first = merger->merged->count == merger->start;
    ptrdiff_t offset;
    if (!first)
        take_prints(merger, strip);
    if (!first && find_offset(merger, strip, &offset)) {
        overlay(merger, strip, offset);
        if (strip->open_start)
            move_hole(merger, piece);
        return;
    }
    if (strip->open_start)
        add_seam(merger, piece);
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

static Time last_time(const Piece *piece) {
    return piece->events[piece->count - 1].time;
}

/* Among equals the order of reading holds, which is the oldest rotation first. */
static int compare_pieces(const void *left, const void *right) {
    const Piece *a = left, *b = right;
    int order = COMPARE(a->events->time, b->events->time);
    order = order ? order : COMPARE(last_time(a), last_time(b));
    return order ? order : COMPARE(a->events, b->events);
}

void pieces_merge(Pieces *pieces, Events *merged, Seams *seams) {
    vec_sort(pieces, compare_pieces);
    Heap next = {0}; /* `id` is the piece, and `tag` its next event */
    size_t total = 0;
    for (uint32_t i = 0; i < pieces->count; i++) {
        heap_push(&next, (HeapItem){(double)pieces->items[i].events->time, i, i, 0});
        total += pieces->items[i].count;
    }
    vec_reserve(merged, total);
    Merger merger = {.merged = merged, .seams = seams, .reach = NO_TIME};
    for (Time now = NO_TIME; next.count;) {
        HeapItem item = heap_pop(&next);
        const Piece *piece = &pieces->items[item.id];
        const Event *first = piece->events + item.tag, *end = first;
        if (first->time != now)
            begin_instant(&merger);
        now = first->time;
        while (end < piece->events + piece->count && end->time == now)
            end++;
        Strip strip = {first, end - first, item.tag == 0, end == piece->events + piece->count};
        add_strip(&merger, piece, &strip);
        merger.reach = MAX(merger.reach, last_time(piece));
        if (!strip.open_end)
            heap_push(&next, (HeapItem){(double)end->time, item.order, item.id,
                                        (uint32_t)(end - piece->events)});
    }
    vec_free(&next);
    vec_free(&merger.prints);
    vec_free(&merger.new_prints);
    map_free(&merger.have);
}
