/* nvidia-smi names no host, and numbers GPUs by their PCI order, which need not be the scheduler's.
 * A UUID that both sides use joins a GPU for certain. Otherwise the host comes from a column or
 * from the file's name, and the GPU keeps nvidia-smi's index, marked as assumed. */
#include "parsers/nvidia/nvidia.h"

#include <ctype.h>

/* GPU- and eight hex digits: HTCondor's short form. */
enum { SHORT_UUID = 12 };
#define SEVERAL UINT32_MAX

typedef struct Join {
    Names *names;
    VEC(Name) nodes;
    NameTable is_node, seen_list;
    Map node_of_short; /* or SEVERAL, as in the maps below */
    Map key_of_uuid, node_of_key;
    Map node_of_source, node_of_uuid;
    Map index_of_name; /* by node and a UUID or bus id */
} Join;

static void map_if_unique(Map *map, uint64_t key, Name value) {
    uint32_t *slot = map_slot(map, key);
    *slot = !*slot || *slot == value ? value : SEVERAL;
}

static Name unique_value(const Map *map, uint64_t key) {
    uint32_t value = map_get(map, key);
    return value == SEVERAL ? NO_NAME : value;
}

static Slice short_name(Slice host) {
    slice_cut(host, ".", &host, NULL);
    return host;
}

static void learn_node(Join *join, Name node) {
    if (!node || name_table_get(&join->is_node, node))
        return;
    name_table_set(&join->is_node, node, 1);
    vec_push(&join->nodes, node);
    map_if_unique(&join->node_of_short,
                  names_add(join->names, short_name(names_slice(join->names, node))), node);
}

static void learn_gpu(Join *join, Name key, Name node) {
    Slice id = names_slice(join->names, key), host;
    if (slice_cut(id, "/", &host, &id))
        node = names_add(join->names, host);
    learn_node(join, node);
    if (node)
        map_if_unique(&join->node_of_key, key, node);
    if (slice_starts(id, "GPU-") && id.length >= SHORT_UUID)
        map_if_unique(&join->key_of_uuid, names_add(join->names, slice_first(id, SHORT_UUID)), key);
}

static void learn_from(Join *join, const Events *events) {
    VEC_EACH (event, events) {
        if (event->kind != EVENT_NODE && event->kind != EVENT_GPU && event->kind != EVENT_ASSIGN)
            continue;
        const Detail *detail = event_detail(event);
        learn_node(join, detail->node);
        NameList keys = names_list(join->names, event->gpu);
        if (event->kind == EVENT_GPU || !name_table_get(&join->seen_list, event->gpu))
            for (size_t i = 0; i < keys.count; i++)
                learn_gpu(join, keys.items[i], detail->node);
        name_table_set(&join->seen_list, event->gpu, 1);
        NameList places = names_list(join->names, detail->nodes);
        for (size_t i = 0; i < places.count; i++) {
            Slice host = names_slice(join->names, places.items[i]);
            slice_cut_last(host, ':', &host, NULL);
            learn_node(join, names_add(join->names, host));
        }
    }
}

static Name node_called(const Join *join, Slice host) {
    Name name = names_find(join->names, host);
    return name_table_get(&join->is_node, name)
               ? name
               : unique_value(&join->node_of_short, names_find(join->names, short_name(host)));
}

static bool has_word(Slice text, Slice word) {
    for (size_t at = 0; word.length && at + word.length <= text.length; at++) {
        size_t end = at + word.length;
        if (memcmp(text.data + at, word.data, word.length) == 0 &&
            (at == 0 || !isalnum((unsigned char)text.data[at - 1])) &&
            (end == text.length || !isalnum((unsigned char)text.data[end])))
            return true;
    }
    return false;
}

/* smi-gpu01.csv or gpu01/smi.csv. Of gpu-1 and gpu-1-2, the longer name wins. */
static Name node_in_path(const Join *join, Slice path) {
    Slice folder = {0}, file = path;
    slice_cut_last(path, '/', &folder, &file);
    slice_cut_last(folder, '/', NULL, &folder);
    Name best = NO_NAME;
    size_t longest = 0;
    VEC_EACH (node, &join->nodes) {
        Slice full = names_slice(join->names, *node);
        Slice name = has_word(file, full) ? full : short_name(full);
        if (name.length < longest || !has_word(file, name))
            continue;
        best = name.length == longest ? NO_NAME : *node;
        longest = name.length;
    }
    return longest || !folder.length ? best : node_called(join, folder);
}

static void join_by_uuid(Join *join, Device *device) {
    Slice uuid = names_slice(join->names, device->uuid), id;
    Name key =
        unique_value(&join->key_of_uuid, names_find(join->names, slice_first(uuid, SHORT_UUID)));
    id = names_slice(join->names, key);
    slice_cut(id, "/", NULL, &id);
    if (!key || !slice_equal(slice_first(uuid, id.length), id))
        return;
    device->key = key;
    device->node = unique_value(&join->node_of_key, key);
    if (device->node)
        map_if_unique(&join->node_of_source, device->source, device->node);
}

static Name find_node(Join *join, const Load *load, const Device *device) {
    if (device->host) {
        Name known = node_called(join, names_slice(join->names, device->host));
        return known ? known : device->host;
    }
    if (!map_get(&join->node_of_source, device->source)) {
        Name node =
            node_in_path(join, slice_of(load->history->sources.items[device->source - 1].path));
        *map_slot(&join->node_of_source, device->source) = node ? node : SEVERAL;
    }
    return unique_value(&join->node_of_source, device->source);
}

/* A list of processes has no index: it comes from a list of GPUs with the same UUID or bus id. */
static void name_device(Join *join, Device *device) {
    Names *names = join->names;
    if (!device->node && device->uuid)
        device->node = unique_value(&join->node_of_uuid, device->uuid);
    Name other = device->uuid ? device->uuid : device->bus;
    Name index = device->index ? device->index
                               : unique_value(&join->index_of_name, map_key(device->node, other));
    device->assumed = true;
    if (device->node)
        device->key = names_printf(names, "%s/%s", names_text(names, device->node),
                                   names_text(names, index ? index : other));
    else /* a bare index could be mistaken for one of the scheduler's */
        device->key = other ? other : names_printf(names, "index-%s", names_text(names, index));
}

void nvidia_join(Devices *devices, Load *load) {
    Join join = {.names = load->names};
    learn_from(&join, &load->history->events);
    learn_from(&join, &load->emitted);
    VEC_EACH (device, devices)
        join_by_uuid(&join, device);
    VEC_EACH (device, devices) {
        device->node = device->node ? device->node : find_node(&join, load, device);
        if (device->node && device->uuid)
            map_if_unique(&join.node_of_uuid, device->uuid, device->node);
        if (device->index && device->uuid)
            map_if_unique(&join.index_of_name, map_key(device->node, device->uuid), device->index);
        if (device->index && device->bus)
            map_if_unique(&join.index_of_name, map_key(device->node, device->bus), device->index);
    }
    VEC_EACH (device, devices)
        if (!device->key)
            name_device(&join, device);
    vec_free(&join.nodes);
    vec_free(&join.is_node);
    vec_free(&join.seen_list);
    Map *maps[] = {&join.node_of_short,  &join.key_of_uuid,  &join.node_of_key,
                   &join.node_of_source, &join.node_of_uuid, &join.index_of_name};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
}
