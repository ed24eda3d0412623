#include "analysis/debug/stops.h"

#include "case/findings.h"
#include "core/model/state.h"

static uint32_t position_after(const Cursor *cursor, const Event *event) {
    return (uint32_t)(event - cursor->events->items + 1);
}

Stops stops_of_job(const Cursor *cursor, Name job) {
    Stops stops = {0};
    VEC_EACH (event, cursor->events)
        if (job && (event->job == job || event->by == job))
            vec_push(&stops, position_after(cursor, event));
    return stops;
}

Stops stops_of_kind(const Cursor *cursor, EventKind kind) {
    Stops stops = {0};
    VEC_EACH (event, cursor->events)
        if (event->kind == kind)
            vec_push(&stops, position_after(cursor, event));
    return stops;
}

typedef struct Place {
    const Cluster *cluster;
    Bitset gpus, nodes; /* those that are asked for; for a GPU, `nodes` is its node */
    bool whole_node;
} Place;

static bool names_gpu(const Place *place, const Event *event) {
    NameList keys = cluster_gpu_keys(place->cluster, event);
    for (size_t i = 0; i < keys.count; i++)
        if (bitset_has(&place->gpus, cluster_gpu(place->cluster, keys.items[i])))
            return true;
    return false;
}

static bool is_node(const Place *place, Slice name) {
    Name known = names_find(place->cluster->names, name);
    return known && bitset_has(&place->nodes, cluster_node(place->cluster, known));
}

static bool names_node(const Place *place, const Event *event) {
    const Names *names = place->cluster->names;
    const Detail *detail = event->detail;
    for (Slice list = names_slice(names, detail->nodes), item;
         place->whole_node && slice_take_field(&list, ',', &item);)
        if (is_node(place, item) ||
            (slice_cut_last(item, ':', &item, NULL) && is_node(place, item)))
            return true;
    bool concerns_gpus = event->kind == EVENT_HEALTH && !event->gpu;
    return (place->whole_node || concerns_gpus) && is_node(place, names_slice(names, detail->node));
}

static Place find_place(const Cluster *cluster, const char *node, const char *id) {
    Place place = {cluster, .whole_node = !id};
    for (uint32_t gpu = 0; gpu < cluster->gpus.count; gpu++)
        if (gpu_is_at(cluster, &cluster->gpus.items[gpu], node, id)) {
            bitset_put(&place.gpus, gpu, true);
            bitset_put(&place.nodes, cluster->gpus.items[gpu].node, true);
        }
    Name name = node ? names_find(cluster->names, slice_of(node)) : NO_NAME;
    if (name && cluster_node(cluster, name) != NO_INDEX)
        bitset_put(&place.nodes, cluster_node(cluster, name), true);
    return place;
}

Stops stops_of_place(const Cursor *cursor, const char *node, const char *gpu) {
    const uint32_t endings =
                       KIND_BIT(EVENT_PREEMPT) | KIND_BIT(EVENT_REQUEUE) | KIND_BIT(EVENT_END),
                   pauses = KIND_BIT(EVENT_STOP) | KIND_BIT(EVENT_SUSPEND) | KIND_BIT(EVENT_RESUME);
    Place place = find_place(cursor->final, node, gpu);
    Stops stops = {0};
    Bitset present = {0}; /* the jobs that run there, by Name */
    VEC_EACH (event, cursor->events) {
        bool named = (event->gpu && names_gpu(&place, event)) ||
                     (event->detail && names_node(&place, event));
        bool stopped =
            KIND_BIT(event->kind) & (endings | pauses) && bitset_has(&present, event->job);
        if (named || stopped)
            vec_push(&stops, position_after(cursor, event));
        if ((named && event->kind == EVENT_ASSIGN) || (stopped && KIND_BIT(event->kind) & endings))
            bitset_put(&present, event->job, event->kind == EVENT_ASSIGN);
    }
    vec_free(&present);
    vec_free(&place.gpus);
    vec_free(&place.nodes);
    return stops;
}

size_t finding_position(const Cursor *cursor, const Finding *finding) {
    size_t end = cursor_position_at(cursor, finding->start);
    const Event *events = cursor->events->items;
    for (size_t at = end; at && events[at - 1].time == finding->start; at--)
        if (finding_cites(finding, events[at - 1].ref))
            return at;
    /* It began between two events, as when a lease expires. */
    bool between = !end || events[end - 1].time < finding->start;
    return MIN(end + between, cursor->events->count);
}

Stops stops_of_checks(const Cursor *cursor, const CheckResult *checked, CheckSet checks) {
    Bitset positions = {0};
    VEC_EACH (finding, &checked->findings)
        if (checks & CHECK_BIT(finding->check))
            bitset_put(&positions, finding_position(cursor, finding), true);
    Stops stops = {0};
    BITSET_EACH (position, &positions)
        vec_push(&stops, (uint32_t)position);
    vec_free(&positions);
    return stops;
}

size_t stops_up_to(const Stops *stops, size_t position) {
    size_t low = 0, high = stops->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (stops->items[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t breakpoints_next(const Breakpoints *breakpoints, size_t position) {
    size_t next = SIZE_MAX;
    VEC_EACH (breakpoint, breakpoints) {
        size_t passed = stops_up_to(&breakpoint->stops, position);
        if (passed < breakpoint->stops.count)
            next = MIN(next, breakpoint->stops.items[passed]);
    }
    return next;
}

size_t breakpoints_previous(const Breakpoints *breakpoints, size_t position) {
    size_t previous = 0;
    VEC_EACH (breakpoint, breakpoints) {
        size_t passed = stops_up_to(&breakpoint->stops, MAX(position, 1) - 1);
        if (passed)
            previous = MAX(previous, breakpoint->stops.items[passed - 1]);
    }
    return previous;
}
