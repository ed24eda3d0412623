#include "analysis/incident/focus.h"

#include "core/base/heap.h"

#define ANY_NODE UINT32_MAX
/* On another node, the same gap counts this many times, and a minute more. */
enum { ELSEWHERE = 20 };

static int compare_anchors(const void *left, const void *right) {
    const Anchor *a = left, *b = right;
    return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->time, b->time);
}

Focus focus_create(const Incident *incident) {
    Focus focus = {0};
    VEC_EACH (group, &incident->groups)
        VEC_EACH (finding, &group->findings) {
            vec_push(&focus, (Anchor){(*finding)->node, (*finding)->start});
            vec_push(&focus, (Anchor){ANY_NODE, (*finding)->start});
        }
    if (!focus.count)
        vec_push(&focus, (Anchor){ANY_NODE, MAX(incident->checked->last_time, 0)});
    vec_sort(&focus, compare_anchors);
    return focus;
}

static double gap_to_nearest(const Focus *focus, Name node, Time start, Time end) {
    size_t low = 0, high = focus->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_anchors(&focus->items[middle], &(Anchor){node, start}) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    double gap = INFINITY;
    if (low < focus->count && focus->items[low].node == node)
        gap = end == NO_TIME ? 0 : fmax((double)focus->items[low].time - (double)end, 0);
    if (low > 0 && focus->items[low - 1].node == node)
        gap = fmin(gap, (double)start - (double)focus->items[low - 1].time);
    return gap;
}

static double distance(const Focus *focus, Name node, Time start, Time end) {
    return fmin(gap_to_nearest(focus, node, start, end),
                gap_to_nearest(focus, ANY_NODE, start, end) * ELSEWHERE + MINUTE);
}

/* `nearest` has the furthest of those kept on top. */
static void offer(Heap *nearest, size_t budget, size_t index, double how_far) {
    if (nearest->count && nearest->count == budget) {
        if (-how_far <= nearest->items[0].key)
            return;
        heap_pop(nearest);
    }
    heap_push(nearest, (HeapItem){-how_far, ~index, (uint32_t)index});
}

static Bitset kept(Heap *nearest) {
    Bitset set = {0};
    VEC_EACH (item, nearest)
        bitset_put(&set, item->id, true);
    vec_free(nearest);
    return set;
}

Bitset focus_holds(const Focus *focus, const Timeline *timeline, size_t budget) {
    Heap nearest = {0};
    VEC_EACH (hold, &timeline->holds)
        offer(&nearest, budget, (size_t)(hold - timeline->holds.items),
              distance(focus, hold->node, hold->start, hold->end));
    return kept(&nearest);
}

Bitset focus_leases(const Focus *focus, const Timeline *timeline, size_t budget) {
    Heap nearest = {0};
    VEC_EACH (lease, &timeline->leases)
        offer(&nearest, budget, (size_t)(lease - timeline->leases.items),
              distance(focus, lease->node, lease->start, lease->end));
    return kept(&nearest);
}

/* Restarts and gaps come first: they are few, and often the cause of what follows much later. */
Bitset focus_marks(const Focus *focus, const TimelineMarks *marks, size_t budget) {
    Heap nearest = {0};
    VEC_EACH (mark, marks) {
        Time start = mark->event->time, end = mark->kind == MARK_UNHEALTHY ? mark->end : start;
        offer(&nearest, budget, (size_t)(mark - marks->items),
              mark->kind <= MARK_GAP && !mark->node ? 0 : distance(focus, mark->node, start, end));
    }
    return kept(&nearest);
}
