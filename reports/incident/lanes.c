#include "reports/incident/lanes.h"

#include "core/base/heap.h"

static void need_lane(Lanes *lanes, Lane lane) {
    uint32_t *slot = map_slot(&lanes->index_of, map_key(lane.node, lane.gpu));
    if (!*slot)
        vec_push(&lanes->list, lane);
    *slot = 1;
}

static void add_lanes(Lanes *lanes, const Timeline *timeline) {
    const Cluster *cluster = timeline->cluster;
    VEC_EACH (gpu, &cluster->gpus)
        need_lane(lanes, (Lane){cluster->nodes.items[gpu->node].name, gpu->id, gpu->type});
    VEC_EACH (node, &cluster->nodes)
        if (node->gpu_count && !node->gpus.count)
            need_lane(lanes, (Lane){node->name, NO_NAME, node->type});
    VEC_EACH (hold, &timeline->holds)
        if (!hold->gpu)
            need_lane(lanes, (Lane){hold->node});
}

static int compare_lanes(const void *left, const void *right, void *names) {
    const Lane *a = left, *b = right;
    int order = strverscmp(names_text(names, a->node), names_text(names, b->node));
    return order ? order : strverscmp(names_text(names, a->gpu), names_text(names, b->gpu));
}

Lanes lanes_create(const Timeline *first, const Timeline *second) {
    Lanes lanes = {0};
    add_lanes(&lanes, first);
    if (second)
        add_lanes(&lanes, second);
    if (lanes.list.count)
        qsort_r(lanes.list.items, lanes.list.count, sizeof(Lane), compare_lanes,
                first->cluster->names);
    uint32_t number = 0;
    VEC_EACH (lane, &lanes.list)
        *map_slot(&lanes.index_of, map_key(lane->node, lane->gpu)) = ++number;
    return lanes;
}

void lanes_free(Lanes *lanes) {
    vec_free(&lanes->list);
    map_free(&lanes->index_of);
}

typedef struct LaneRows {
    Heap taken; /* by the end of the hold */
    Heap free;  /* by row */
} LaneRows;

static uint32_t take_row(LaneRows *rows, const HoldSpan *hold) {
    while (rows->taken.count && rows->taken.items[0].key <= (double)hold->start) {
        uint32_t freed = heap_pop(&rows->taken).id;
        heap_push(&rows->free, (HeapItem){.key = freed, .id = freed});
    }
    uint32_t row = rows->free.count ? heap_pop(&rows->free).id : (uint32_t)rows->taken.count;
    heap_push(&rows->taken,
              (HeapItem){.key = hold->end == NO_TIME ? INFINITY : (double)hold->end, .id = row});
    return row;
}

uint32_t *lanes_stack(const Lanes *lanes, const Timeline *timeline) {
    uint32_t *row_of = xcalloc(timeline->holds.count, sizeof *row_of);
    LaneRows *rows = xcalloc(lanes->list.count, sizeof *rows);
    for (size_t i = 0; i < timeline->holds.count; i++) {
        const HoldSpan *hold = &timeline->holds.items[i];
        row_of[i] = take_row(&rows[lanes_find(lanes, hold->node, hold->gpu)], hold);
    }
    for (size_t lane = 0; lane < lanes->list.count; lane++) {
        vec_free(&rows[lane].taken);
        vec_free(&rows[lane].free);
    }
    free(rows);
    return row_of;
}
