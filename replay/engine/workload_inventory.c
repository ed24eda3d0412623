/* Completes, replaces or thins a workload's inventory. */
#include "replay/engine/workload.h"

/* A count beyond this is a broken record, not a machine. */
enum { MOST_UNNAMED_GPUS = 1 << 16, MOST_ON_A_NODE = 4096 };

static void declare_gpu(Workload *workload, Events *events, Time time, Name node, const Gpu *gpu) {
    Event event = {.time = time, .kind = EVENT_GPU, .gpu = gpu->key, .ref = gpu->declared_ref};
    Detail *detail = event_new_detail(&event, &workload->arena);
    detail->node = node;
    detail->type = gpu->type;
    detail->mem_mb = gpu->mem_mb;
    detail->shares = gpu->shares;
    vec_push(events, event);
}

/* It numbers them from `first`, and returns how many it declared. */
static size_t declare_unnamed(Workload *workload, Time time, const Node *node, Name type,
                              size_t first, int64_t wanted) {
    const char *name = names_text(workload->names, node->name);
    size_t count = (size_t)MIN(MAX(wanted, 0), *name ? MOST_ON_A_NODE : MOST_UNNAMED_GPUS);
    for (size_t number = first; number < first + count; number++)
        declare_gpu(
            workload, &workload->inventory, time, node->name,
            &(Gpu){.key = names_printf(workload->names, "%s%s#%zu", name, *name ? "/" : "", number),
                   .type = type});
    return count;
}

/* The scheduler counts each type apart, so the GPUs of a type are numbered on from the last. */
static void declare_counted(Workload *workload, const Cluster *cluster, Time time,
                            const Node *node) {
    size_t first = 1;
    NAME_EACH (item, names_list(workload->names, node->counted)) {
        Slice type = {0};
        slice_cut_last(names_slice(workload->names, *item), ':', &type, NULL);
        Name name = names_add(workload->names, type);
        int64_t count = node_counted_gpus(cluster, node, name);
        VEC_EACH (gpu, &node->gpus)
            count -= cluster->gpus.items[*gpu].type == name;
        first += declare_unnamed(workload, time, node, name, first, count);
    }
}

void workload_complete_inventory(Workload *workload, const Cluster *cluster, const uint32_t *peaks,
                                 Time time) {
    Events *events = &workload->inventory;
    VEC_EACH (gpu, &cluster->gpus)
        if (!gpu->declared)
            declare_gpu(workload, events, time, cluster->nodes.items[gpu->node].name, gpu);
    bool has_gpus = cluster_gpu_total(cluster) > 0;
    for (size_t i = 0; i < cluster->nodes.count; i++) {
        const Node *node = &cluster->nodes.items[i];
        if (i != NAMELESS_NODE && !node->declared_ref.source && !node->gpus.count) {
            Event event = {.time = time, .kind = EVENT_NODE};
            event_new_detail(&event, &workload->arena)->node = node->name;
            vec_push(events, event);
        }
        /* Runs on no known node say nothing about an inventory that is known. */
        int64_t total = node->gpu_count ? node->gpu_count : (int64_t)peaks[i];
        if (node->counted)
            declare_counted(workload, cluster, time, node);
        else if (i != NAMELESS_NODE || !has_gpus)
            declare_unnamed(workload, time, node, node->type, 1, total - (int64_t)node->gpus.count);
    }
    events_sort(events);
}

static void take_inventory(Workload *workload, const History *other) {
    Workload donor;
    workload_extract(&donor, other);
    workload->inventory.count = 0;
    VEC_EACH (event, &donor.inventory) {
        event->time = workload->arrivals.count ? workload->arrivals.items[0].time : 0;
        event->ref = (Ref){0};
        if (event->kind != EVENT_HEALTH)
            vec_push(&workload->inventory, *event);
    }
    arena_adopt(&workload->arena, &donor.arena);
    workload_free(&donor);
}

bool workload_load_inventory(Workload *workload, const char *path, LoadOptions options,
                             Error *error) {
    options.formats.count = 0; /* A chosen format is that of the jobs' logs. */
    Inputs inputs = {0};
    History other = {.names = workload->names};
    bool ok = inputs_add(&inputs, path, error) && history_load(&other, &inputs, &options, error);
    if (ok)
        take_inventory(workload, &other);
    arena_adopt(&workload->arena, &other.arena);
    history_free(&other);
    inputs_free(&inputs);
    return ok &&
           (workload->inventory.count || FAIL(error, "%s: no node or GPU is declared in it", path));
}

static uint64_t kind_of(const Cluster *cluster, const Node *node) {
    const Gpu *gpu = node->gpus.count ? &cluster->gpus.items[node->gpus.items[0]] : &(Gpu){0};
    const int64_t traits[] = {(int64_t)node->gpus.count, gpu->type, gpu->mem_mb, node->cpus,
                              node->mem_mb};
    return slice_hash((Slice){(const char *)traits, sizeof traits});
}

static uint32_t node_of(const Cluster *cluster, const Event *event) {
    if (event_detail(event)->node)
        return cluster_node(cluster, event_detail(event)->node);
    NameList keys = cluster_gpu_keys(cluster, event);
    uint32_t gpu = keys.count ? cluster_gpu(cluster, keys.items[0]) : NO_INDEX;
    return gpu == NO_INDEX ? NAMELESS_NODE : cluster->gpus.items[gpu].node;
}

Cluster *workload_final_cluster(const Workload *workload) {
    Cluster *cluster = cluster_create(workload->names);
    VEC_EACH (event, &workload->inventory)
        cluster_apply(cluster, event);
    return cluster;
}

void workload_add_health(Workload *workload, Time time, Name gpu, bool healthy) {
    vec_push(&workload->inventory, (Event){.time = time,
                                           .kind = EVENT_HEALTH,
                                           .gpu = gpu,
                                           .flags = healthy ? EVENT_HEALTHY : 0});
}

void workload_repair_at_end(Workload *workload) {
    Cluster *cluster = workload_final_cluster(workload);
    VEC_EACH (gpu, &cluster->gpus)
        if (!gpu->healthy)
            workload_add_health(workload, workload->last_time, gpu->key, true);
    VEC_EACH (node, &cluster->nodes) {
        if (node->healthy)
            continue;
        workload_add_health(workload, workload->last_time, NO_NAME, true);
        Event *repair = &workload->inventory.items[workload->inventory.count - 1];
        event_new_detail(repair, &workload->arena)->node = node->name;
    }
    cluster_destroy(cluster);
}

void workload_keep_nodes(Workload *workload, double fraction) {
    Cluster *cluster = workload_final_cluster(workload);
    Map seen_of_kind = {0};
    Bitset kept_nodes = {0};
    for (size_t i = 0; i < cluster->nodes.count; i++) {
        double seen =
            i == NAMELESS_NODE
                ? 0
                : (*map_slot(&seen_of_kind, kind_of(cluster, &cluster->nodes.items[i])))++;
        bitset_put(&kept_nodes, i, ceil((seen + 1) * fraction) > ceil(seen * fraction));
    }
    size_t kept = 0;
    VEC_EACH (event, &workload->inventory)
        if (bitset_has(&kept_nodes, node_of(cluster, event)))
            workload->inventory.items[kept++] = *event;
    workload->inventory.count = kept;
    vec_free(&kept_nodes);
    map_free(&seen_of_kind);
    cluster_destroy(cluster);
}
