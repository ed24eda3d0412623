/* This part of the reducer keeps the nodes, the GPUs and their health. A GPU exists from its first
 * mention. */
#include "core/model/cluster_internal.h"

uint32_t cluster_need_node(Cluster *cluster, Name name) {
    uint32_t index = cluster_node(cluster, name);
    if (index != NO_INDEX)
        return index;
    vec_push(&cluster->nodes, (Node){.name = name,
                                     .healthy = true,
                                     .free_since = NO_TIME,
                                     .unbooked_at = NO_TIME,
                                     .grown_at = NO_TIME});
    name_table_set(&cluster->node_of_name, name, (uint32_t)cluster->nodes.count);
    cluster->inventory_version++;
    return (uint32_t)cluster->nodes.count - 1;
}

static void refresh_usable(Cluster *cluster, uint32_t index) {
    const Gpu *gpu = &cluster->gpus.items[index];
    bitset_put(&cluster->usable, index, gpu->healthy && cluster->nodes.items[gpu->node].healthy);
}

static uint32_t add_gpu(Cluster *cluster, Name key, Name node_name) {
    Names *names = cluster->names;
    Name id = key;
    Slice before, after;
    if (slice_cut(names_slice(names, key), "/", &before, &after) && before.length && after.length &&
        (!node_name || slice_equal(before, names_slice(names, node_name)))) {
        node_name = names_add(names, before);
        id = names_add(names, after);
    }
    uint32_t index = (uint32_t)cluster->gpus.count, node = cluster_need_node(cluster, node_name);
    vec_push(&cluster->gpus, (Gpu){.key = key,
                                   .id = id,
                                   .node = node,
                                   .healthy = true,
                                   .listed_at = cluster->now,
                                   .free_since = NO_TIME});
    vec_push(&cluster->nodes.items[node].gpus, index);
    name_table_set(&cluster->gpu_of_name, key, index + 1);
    *map_slot(&cluster->gpu_of_hash, slice_hash(names_slice(names, key))) = index + 1;
    cluster_refresh_gpu(cluster, index);
    refresh_usable(cluster, index);
    cluster->inventory_version++;
    return index;
}

uint32_t cluster_need_gpu(Cluster *cluster, Name key) {
    uint32_t index = cluster_gpu(cluster, key);
    return index != NO_INDEX ? index : add_gpu(cluster, key, NO_NAME);
}

/* `gpu=0 node=n1` can later be named n1/0, and only so if another node took the bare id first. */
static uint32_t find_declared(Cluster *cluster, Name key, Name node) {
    Names *names = cluster->names;
    if (!node || slice_contains(names_slice(names, key), "/")) {
        uint32_t known = cluster_gpu(cluster, key);
        return known != NO_INDEX ? known : add_gpu(cluster, key, node);
    }
    Name full = names_printf(names, "%s/%s", names_text(names, node), names_text(names, key));
    uint32_t index = cluster_gpu(cluster, full), bare = cluster_gpu(cluster, key);
    if (index == NO_INDEX && bare != NO_INDEX && cluster->gpus.items[bare].node == NAMELESS_NODE)
        index = bare;
    if (index == NO_INDEX)
        index = add_gpu(cluster, bare == NO_INDEX ? key : full, node);
    if (bare != NO_INDEX && bare != index)
        cluster->gpus.items[bare].id_repeats = true;
    name_table_set(&cluster->gpu_of_name, full, index + 1);
    return index;
}

static void set_gpu_health(Cluster *cluster, uint32_t index, bool healthy, const Event *event) {
    Gpu *gpu = &cluster->gpus.items[index];
    if (healthy && !gpu->healthy)
        gpu_mark_freed(gpu, event);
    gpu->healthy = healthy;
    gpu->health = event->kind == EVENT_HEALTH ? event : NULL;
    refresh_usable(cluster, index);
}

void cluster_declare_gpus(Cluster *cluster, const Event *event) {
    const Detail *detail = event_detail(event);
    NAME_EACH (key, cluster_gpu_keys(cluster, event)) {
        uint32_t index = find_declared(cluster, *key, detail->node);
        Gpu *gpu = &cluster->gpus.items[index];
        Gpu was = *gpu;
        gpu->type = detail->type ? detail->type : gpu->type;
        gpu->mem_mb = detail->mem_mb ? detail->mem_mb : gpu->mem_mb;
        gpu->shares = detail->shares ? detail->shares : gpu->shares;
        gpu->declared = true;
        gpu->declared_ref = event->ref;
        set_gpu_health(cluster, index, true, event);
        bool has_changed = was.type != gpu->type || was.mem_mb != gpu->mem_mb;
        cluster->inventory_version += has_changed;
        if (has_changed || !was.declared || was.shares != gpu->shares)
            gpu->listed_at = event->time;
    }
}

/* It takes the next TYPE:COUNT, and skips an item of any other form. */
static bool take_counted(Slice *list, Slice *type, int32_t *count) {
    int64_t number;
    for (Slice item, digits; slice_take_field(list, ',', &item);)
        if (slice_cut_last(item, ':', type, &digits) && slice_to_int(digits, &number)) {
            *count = (int32_t)MIN(MAX(number, 0), INT32_MAX);
            return true;
        }
    return false;
}

int32_t node_counted_gpus(const Cluster *cluster, const Node *node, Name type) {
    Slice list = names_slice(cluster->names, node->counted), listed;
    for (int32_t count; take_counted(&list, &listed, &count);)
        if (slice_equal(listed, names_slice(cluster->names, type)))
            return count;
    return 0;
}

void cluster_declare_node(Cluster *cluster, const Event *event) {
    const Detail *detail = event_detail(event);
    uint32_t index = cluster_need_node(cluster, detail->node);
    Node *node = &cluster->nodes.items[index];
    bool has_other_types = detail->counted && detail->counted != node->counted;
    if (has_other_types || detail->cpus > node->cpus || detail->mem_mb > node->mem_mb)
        node->grown_at = event->time;
    node->type = detail->type ? detail->type : node->type;
    node->gpu_count = detail->count ? detail->count : node->gpu_count;
    node->cpus = detail->cpus ? detail->cpus : node->cpus;
    node->mem_mb = detail->mem_mb ? detail->mem_mb : node->mem_mb;
    node->counted = detail->counted ? detail->counted : node->counted;
    node->declared_ref = event->ref;
    Slice list = names_slice(cluster->names, detail->counted), type;
    for (int32_t count; take_counted(&list, &type, &count);)
        if (type.length)
            name_table_set(&cluster->counted_types, names_add(cluster->names, type), 1);
}

void cluster_set_health(Cluster *cluster, const Event *event) {
    const Event *kept = arena_copy(&cluster->arena, event, sizeof *event);
    bool healthy = event->flags & EVENT_HEALTHY;
    NameList keys = cluster_gpu_keys(cluster, event);
    for (size_t i = 0; i < keys.count; i++)
        set_gpu_health(cluster, cluster_need_gpu(cluster, keys.items[i]), healthy, kept);
    if (keys.count || !event_detail(event)->node)
        return;
    uint32_t index = cluster_need_node(cluster, event_detail(event)->node);
    Node *node = &cluster->nodes.items[index];
    if (healthy && !node->healthy)
        node->free_since = MAX(node->free_since, event_latest(event));
    node->healthy = healthy;
    node->health = kept;
    VEC_EACH (gpu, &node->gpus)
        refresh_usable(cluster, *gpu);
}

void cluster_withhold_node(Cluster *cluster, const Event *event) {
    uint32_t index = cluster_need_node(cluster, event_detail(event)->node);
    Node *node = &cluster->nodes.items[index];
    cluster->has_withheld_nodes = true;
    if (!node->withheld)
        node->withheld = arena_copy(&cluster->arena, &(Withheld){0}, sizeof(Withheld));
    bool in_doubt = event->flags & EVENT_DOUBT, idle_only = event->flags & EVENT_IDLE_ONLY;
    Event *latest = &node->withheld->latest[in_doubt][idle_only];
    if (latest->kind != EVENT_WITHHOLD || event->expires > latest->expires)
        *latest = *event;
}

const Event *node_withheld_since(const Node *node, Time time, bool for_idle_gpus) {
    for (int in_doubt = 0; node->withheld && in_doubt <= 1; in_doubt++)
        for (int idle_only = 0; idle_only <= for_idle_gpus; idle_only++) {
            const Event *event = &node->withheld->latest[in_doubt][idle_only];
            if (event->kind == EVENT_WITHHOLD && event->expires > time)
                return event;
        }
    return NULL;
}

void cluster_doubt_gpus(Cluster *cluster, const Event *event) {
    const Event *kept = arena_copy(&cluster->arena, event, sizeof *event);
    NAME_EACH (key, cluster_gpu_keys(cluster, event)) {
        uint32_t index = cluster_gpu(cluster, *key);
        if (index != NO_INDEX)
            cluster->gpus.items[index].doubt = kept;
    }
}

uint32_t cluster_gpu_spelled(const Cluster *cluster, Slice key) {
    uint32_t index = map_get(&cluster->gpu_of_hash, slice_hash(key)) - 1;
    if (index != NO_INDEX &&
        slice_equal(names_slice(cluster->names, cluster->gpus.items[index].key), key))
        return index;
    return cluster_gpu(cluster, names_find(cluster->names, key));
}

NameList cluster_gpu_keys(const Cluster *cluster, const Event *event) {
    if (cluster_gpu(cluster, event->gpu) != NO_INDEX)
        return (NameList){&event->gpu, 1};
    return names_list(cluster->names, event->gpu);
}

uint64_t cluster_gpu_total(const Cluster *cluster) {
    uint64_t total = 0;
    VEC_EACH (node, &cluster->nodes)
        total += MAX(node->gpus.count, (size_t)node->gpu_count);
    return total;
}
