/* What each node is, as far as it is needed before the jobs: its devices, features and host. */
#include "parsers/slurm/reconcile.h"

SlurmGpu *slurm_gpu(Work *work, NodeId id, int32_t index) {
    SlurmNode *node = node_at(work, id);
    vec_extend(&node->gpus, (size_t)index + 1);
    return &node->gpus.items[index];
}

static int32_t index_of_device(const SlurmNode *node, Name device) {
    VEC_EACH (gpu, &node->gpus)
        if (device && gpu->device == device)
            return (int32_t)(gpu - node->gpus.items);
    return NO_GPU;
}

SlurmGpu *slurm_physical_gpu(Work *work, NodeId id, int32_t index) {
    const SlurmNode *node = node_at(work, id);
    int32_t there =
        node->twin ? index_of_device(node_at(work, node->twin), slurm_gpu(work, id, index)->device)
                   : NO_GPU;
    id = there != NO_GPU ? node->twin : node->host;
    index = there != NO_GPU ? there : index;
    SlurmGpu *gpu = slurm_gpu(work, id, index);
    if (!gpu->key)
        gpu->key = names_printf(work->names, "%s/%d",
                                names_text(work->names, node_at(work, id)->name), index);
    return gpu;
}

typedef struct Devices {
    Names *names;
    Slice folder;
    VEC(Name) files;
} Devices;

static void add_device(void *context, Slice file) {
    Devices *devices = context;
    if (devices->files.count < MAX_GPUS_A_NODE)
        vec_push(&devices->files, names_printf(devices->names, "%.*s/%.*s",
                                               SLICE_ARG(devices->folder), SLICE_ARG(file)));
}

/* /dev/nvidia[0-3],/dev/nvidia7 */
static void list_devices(Devices *devices, Slice list) {
    devices->files.count = 0;
    for (Slice item; slurm_take_item(&list, &item);)
        if (slice_cut_last(item, '/', &devices->folder, &item))
            slurm_hostlist_each(item, add_device, devices);
}

static void add_gpu_line(Work *work, NodeId node, const GresLine *line, const Devices *devices) {
    for (size_t i = 0; i < devices->files.count; i++) {
        int32_t index = (int32_t)node_at(work, node)->gpus.count;
        if (index == MAX_GPUS_A_NODE ||
            index_of_device(node_at(work, node), devices->files.items[i]) != NO_GPU)
            continue;
        slurm_gpu(work, node, index)->device = devices->files.items[i];
        slurm_sighting(work->site, node, index, (Moment){UNDATED, .ref = line->ref})->type =
            line->type;
    }
}

/* Count is spread evenly over the files, or without any over all of the node's GPUs. */
static void add_share_line(Work *work, NodeId id, const GresLine *line, const Devices *devices) {
    const SlurmNode *node = node_at(work, id);
    size_t count = devices->files.count ? devices->files.count : node->gpus.count;
    for (size_t i = 0; i < count; i++) {
        int32_t index =
            devices->files.count ? index_of_device(node, devices->files.items[i]) : (int32_t)i;
        if (index != NO_GPU)
            slurm_sighting(work->site, id, index, (Moment){UNDATED, .ref = line->ref})->shares =
                (int32_t)(((size_t)line->count + count - 1) / count);
    }
}

/* A line without NodeName is for whichever node has the file, so it is given only to nodes that
 * are known to have that many GPUs in all. */
static void read_gres_lines(Work *work, bool shared, size_t nameless_gpus) {
    Site *site = work->site;
    Devices devices = {work->names};
    VEC_EACH (line, &site->gres_lines) {
        if (line->shared != shared)
            continue;
        list_devices(&devices, names_slice(work->names, line->files));
        NodeSet nodes = line->nodes ? slurm_nodes(site, line->nodes)
                                    : (NodeSet){work->node_order.items, work->node_order.count};
        NODES_EACH(node, nodes)
        if (line->nodes || (size_t)node_at(work, *node)->size == nameless_gpus)
            (shared ? add_share_line : add_gpu_line)(work, *node, line, &devices);
    }
    vec_free(&devices.files);
}

static size_t count_nameless_gpus(Work *work) {
    Devices devices = {work->names};
    size_t count = 0;
    VEC_EACH (line, &work->site->gres_lines) {
        list_devices(&devices, names_slice(work->names, line->files));
        count += line->nodes || line->shared ? 0 : devices.files.count;
    }
    vec_free(&devices.files);
    return count ? count : SIZE_MAX;
}

static void learn_node(SlurmNode *node, const Sighting *sighting, bool first_size) {
    node->features_changed = node->features_changed || (node->features && sighting->features &&
                                                        node->features != sighting->features);
    node->features = sighting->features ? sighting->features : node->features;
    node->mem_mb = MAX(node->mem_mb, sighting->mem_mb);
    if (sighting->host && (!node->hostname || sighting->at.time == UNDATED)) {
        node->hostname = sighting->host;
        node->hostname_ref = sighting->at.ref;
    }
    if (sighting->gpus != UNKNOWN_COUNT) {
        node->size = first_size ? sighting->gpus : MAX(node->size, sighting->gpus);
        node->no_gpus = node->size == 0;
    }
}

static void learn_nodes(Work *work) {
    uint32_t sized = ++work->site->visit;
    VEC_EACH (sighting, &work->site->sightings) {
        SlurmNode *node = node_at(work, sighting->node);
        learn_node(node, sighting, node->visit != sized);
        node->visit = sighting->gpus != UNKNOWN_COUNT ? sized : node->visit;
    }
}

static void learn_gpus(Work *work) {
    VEC_EACH (sighting, &work->site->sightings) {
        if (sighting->index == NO_GPU)
            continue;
        SlurmGpu *gpu = slurm_gpu(work, sighting->node, sighting->index);
        gpu->device = sighting->device ? sighting->device : gpu->device;
        gpu->type = sighting->type && !sighting->guessed ? sighting->type : gpu->type;
    }
}

/* Two names on one host are in order if their device files differ. */
static void compare_twins(Work *work, NodeId first_id, NodeId second_id) {
    SlurmNode *first = node_at(work, first_id), *second = node_at(work, second_id);
    if (first->no_gpus || second->no_gpus)
        return;
    size_t common = 0;
    VEC_EACH (gpu, &second->gpus)
        common += index_of_device(first, gpu->device) != NO_GPU;
    bool unsure = !first->gpus.count || !first->gpus.items[0].device || !second->gpus.count ||
                  !second->gpus.items[0].device;
    if (!unsure && !common)
        return;
    second->twin = first_id;
    second->twin_unsure = unsure;
    second->host = unsure || common == second->gpus.count ? first_id : second_id;
    first->has_twin = second->has_twin = true;
}

static void find_twins(Work *work) {
    Map first_on_host = {0};
    VEC_EACH (id, &work->node_order) {
        const SlurmNode *node = node_at(work, *id);
        if (!node->hostname || node->hostname == node->name)
            *map_slot(&first_on_host, node->name) = *id;
    }
    VEC_EACH (id, &work->node_order) {
        Name host = node_at(work, *id)->hostname;
        uint32_t *first = host ? map_slot(&first_on_host, host) : NULL;
        if (first && *first && *first != *id)
            compare_twins(work, *first, *id);
        else if (first)
            *first = *id;
    }
    map_free(&first_on_host);
}

static int compare_nodes(const void *a, const void *b, void *context) {
    const Work *work = context;
    return strverscmp(names_text(work->names, node_at(work, *(const NodeId *)a)->name),
                      names_text(work->names, node_at(work, *(const NodeId *)b)->name));
}

void slurm_inventory_prepare(Work *work) {
    for (NodeId id = 1; id < work->site->nodes.count; id++)
        vec_push(&work->node_order, id);
    if (work->node_order.count)
        qsort_r(work->node_order.items, work->node_order.count, sizeof(NodeId), compare_nodes,
                work);
    learn_nodes(work);
    size_t nameless_gpus = count_nameless_gpus(work);
    read_gres_lines(work, false, nameless_gpus);
    read_gres_lines(work, true, nameless_gpus);
    learn_gpus(work);
    find_twins(work);
}
