/* The GPUs that ResourceSlices publish. A device's name may change, and repeats on every node, so
 * the UUID is what makes two devices one GPU. A GPU keeps the first name that it had. */
#include "parsers/kubernetes/reconcile.h"

/* One version of a slice gave a device this path, which is DRIVER POOL DEVICE. */
typedef struct DeviceEntry {
    Name path, node;
    int64_t number;
    const SliceDevice *device;
} DeviceEntry;

typedef VEC(const SliceVersion *) SliceOrder;

Name gpu_key(Work *work, Name node, Slice id) {
    work->text.count = 0;
    text_add_field(&work->text, slice_of_name(work, node), '/');
    text_add_field(&work->text, id, '\n');
    return names_add(work->names, slice_first(text_slice(&work->text), work->text.count - 1));
}

static SliceDevice *devices_of(const Work *work, const SliceVersion *slice) {
    return work->facts->devices.items + slice->first_device;
}

static int compare_numbers(const void *left, const void *right) {
    const Version *a = &(*(const SliceVersion *const *)left)->version,
                  *b = &(*(const SliceVersion *const *)right)->version;
    return a->number != b->number ? COMPARE(a->number, b->number) : COMPARE(a, b);
}

static int compare_entries(const void *left, const void *right) {
    const DeviceEntry *a = left, *b = right;
    return a->path != b->path ? COMPARE(a->path, b->path) : COMPARE(a->number, b->number);
}

/* It gives the slice's place in the order, + 1, for each UUID's last appearance. */
static NameTable last_appearances(const Work *work, const SliceOrder *order) {
    NameTable last = {0};
    for (uint32_t place = 0; place < order->count; place++)
        for (uint32_t i = 0; i < order->items[place]->device_count; i++)
            name_table_set(&last, devices_of(work, order->items[place])[i].uuid, place + 1);
    return last;
}

typedef struct Naming {
    NameTable last_place, gpu_of_key;
    uint32_t place;
} Naming;

/* A GPU that replaces another takes its name. If that one is still there, the UUID is the name. */
static Name choose_key(Work *work, const Naming *naming, const SliceVersion *slice,
                       const SliceDevice *device) {
    Name known_key = device->uuid ? name_table_get(&work->key_of_uuid, device->uuid) : NO_NAME;
    Slice node = slice_of_name(work, known_key);
    if (slice_cut(node, "/", &node, NULL) && slice_equal(node, slice_of_name(work, slice->node)))
        return known_key;
    Name key = gpu_key(work, slice->node, slice_of_name(work, device->name));
    uint32_t slot = name_table_get(&naming->gpu_of_key, key);
    const DraGpu *other = slot ? &work->gpus.items[slot - 1] : NULL;
    if (other && other->driver != slice->driver)
        return gpu_key(
            work, slice->node,
            slice_of_name(work, names_printf(work->names, "%s@%s", text_of(work, device->name),
                                             text_of(work, slice->driver))));
    bool is_taken = other && device->uuid && other->last->uuid &&
                    name_table_get(&naming->last_place, other->last->uuid) > naming->place;
    return is_taken ? gpu_key(work, slice->node, slice_of_name(work, device->uuid)) : key;
}

static void name_device(Work *work, Naming *naming, const SliceVersion *slice,
                        SliceDevice *device) {
    device->key = choose_key(work, naming, slice, device);
    if (device->uuid)
        name_table_set(&work->key_of_uuid, device->uuid, device->key);
    if (!name_table_get(&naming->gpu_of_key, device->key)) {
        KnownNode *node = node_need(work, slice->node);
        node->has_gpus = true;
        vec_push(&node->devices, (uint32_t)work->gpus.count);
        vec_push(&work->gpus, (DraGpu){device->key, slice->driver, device});
        name_table_set(&naming->gpu_of_key, device->key, (uint32_t)work->gpus.count);
    }
    work->gpus.items[name_table_get(&naming->gpu_of_key, device->key) - 1].last = device;
    Name path = names_printf(work->names, "%s %s %s", text_of(work, slice->driver),
                             text_of(work, slice->pool), text_of(work, device->name));
    vec_push(&work->device_entries,
             (DeviceEntry){path, slice->node, slice->version.number, device});
}

static SliceOrder slices_in_order(const Work *work) {
    SliceOrder order = {0};
    VEC_EACH (slice, &work->facts->slices)
        if (slice->node)
            vec_push(&order, slice);
    vec_sort(&order, compare_numbers);
    return order;
}

void gpus_gather(Work *work) {
    Kubernetes *facts = work->facts;
    facts->slices.count =
        versions_merge(facts->slices.items, facts->slices.count, sizeof(SliceVersion), false);
    SliceOrder order = slices_in_order(work);
    Naming naming = {last_appearances(work, &order)};
    for (; naming.place < order.count; naming.place++)
        for (uint32_t i = 0; i < order.items[naming.place]->device_count; i++)
            name_device(work, &naming, order.items[naming.place],
                        &devices_of(work, order.items[naming.place])[i]);
    vec_sort(&work->device_entries, compare_entries);
    vec_free(&naming.last_place);
    vec_free(&naming.gpu_of_key);
    vec_free(&order);
}

const SliceDevice *gpu_find(const Work *work, Slice path, int64_t number, Name *node) {
    DeviceEntry key = {names_find(work->names, path), .number = number};
    size_t at = vec_lower_bound(&work->device_entries, &key, compare_entries);
    if (at > 0 && work->device_entries.items[at - 1].path == key.path)
        at--;
    if (at == work->device_entries.count || work->device_entries.items[at].path != key.path)
        return NULL;
    *node = work->device_entries.items[at].node;
    return work->device_entries.items[at].device;
}

const SliceVersion *slice_before(const Work *work, const SliceVersion *slice) {
    bool has_one = slice > work->facts->slices.items &&
                   slice[-1].version.uid == slice->version.uid &&
                   slice[-1].version.name == slice->version.name;
    return has_one ? slice - 1 : NULL;
}

static void declare(Work *work, const SliceVersion *slice, const SliceDevice *device, Moment at) {
    Event event = event_of(EVENT_GPU, at);
    event.gpu = device->key;
    Detail *detail = event_new_detail(&event, work->reconciler->arena);
    detail->node = slice->node;
    detail->type = device->product;
    detail->mem_mb = device->mem_mb;
    detail->uid = device->uuid;
    emit(work->reconciler, &event);
}

/* Where only the audit log shows it, the line on which the GPU came back may be lost. */
static void withdraw(Work *work, const Version *version, const SliceDevice *device, Moment at) {
    Event event = event_of(EVENT_HEALTH, at);
    event.flags = version->is_watched || version->last_listing ? 0 : EVENT_DOUBT;
    event.gpu = device->key;
    event_new_detail(&event, work->reconciler->arena)->text =
        names_add_string(work->names, "its driver no longer publishes it");
    emit(work->reconciler, &event);
}

/* `slices_of_key` counts the slices that publish each GPU. */
static void emit_change(Work *work, const SliceVersion *slice, NameTable *slices_of_key) {
    const SliceVersion *before = slice_before(work, slice);
    Moment at = version_change(before ? &before->version : NULL, &slice->version);
    if (!before && slice->version.created && !slice->version.received)
        at = moment_between(slice->version.created, 0, moment_latest(at), slice->version.ref);
    if (!known(at))
        return;
    for (uint32_t i = 0; !slice->version.is_removal && i < slice->device_count; i++) {
        const SliceDevice *device = &devices_of(work, slice)[i];
        uint32_t count = name_table_get(slices_of_key, device->key);
        name_table_set(slices_of_key, device->key, count + 1);
        if (!count)
            declare(work, slice, device, at);
    }
    for (uint32_t i = 0; before && !before->version.is_removal && i < before->device_count; i++) {
        const SliceDevice *device = &devices_of(work, before)[i];
        uint32_t count = name_table_get(slices_of_key, device->key);
        name_table_set(slices_of_key, device->key, count ? count - 1 : 0);
        if (count == 1)
            withdraw(work, &slice->version, device, at);
    }
}

void gpus_emit(Work *work) {
    SliceOrder order = slices_in_order(work);
    NameTable slices_of_key = {0};
    VEC_EACH (slice, &order)
        emit_change(work, *slice, &slices_of_key);
    vec_free(&slices_of_key);
    vec_free(&order);
}
