/* The API never names a GPU that a device plugin hands out. HAMi's and Volcano's annotations, the
 * kubelet's checkpoint and dcgm-exporter's labels do. */
#include "parsers/input/fields.h"
#include "parsers/kubernetes/reconcile.h"

static Pod *pod_of_report(const Work *work, const GpuReport *report) {
    if (report->uid)
        return pod_of_uid(work, report->uid);
    Pod *pod = report->name ? pod_named(work, report->name, report->at.time) : NULL;
    /* The exporter may still label a GPU with an earlier pod of the same name. */
    bool may_be_earlier =
        pod && is_dated(report->at) &&
        report->at.time < (pod->run > 1 ? pod->started.time + MINUTE : pod->created.time);
    return may_be_earlier ? NULL : pod;
}

static void count_gpus_of_hosts(Work *work) {
    Map is_counted = {0};
    VEC_EACH (report, &work->facts->reports)
        if (report->host && (*map_slot(&is_counted, map_key(report->host, report->id)))++ == 0)
            name_table_set(&work->gpus_of_host, report->host,
                           name_table_get(&work->gpus_of_host, report->host) + 1);
    map_free(&is_counted);
}

void reports_gather(Work *work) {
    count_gpus_of_hosts(work);
    VEC_EACH (report, &work->facts->reports) {
        Pod *pod = pod_of_report(work, report);
        if (!pod || !pod->node || !report->id)
            continue;
        size_t at = 0;
        while (at < pod->reports.count && pod->reports.items[at]->id != report->id)
            at++;
        if (at == pod->reports.count)
            vec_push(&pod->reports, report);
        else if (report->resource) /* Only the checkpoint tells a time slice from a GPU. */
            pod->reports.items[at] = report;
    }
}

static void add_gpu(Work *work, const Pod *pod, NamedGpus *named, Slice id, int32_t mem_mb) {
    Name key = gpu_key(work, pod->node, id);
    Placement *placement = &named->placement;
    placement->gpus = list_with(work, placement->gpus, key);
    placement->count++;
    *map_slot(&named->mem_mb_of_key, key) += (uint32_t)MAX(mem_mb, 0);
}

/* A GPU that two containers share is listed twice, and takes the memory of both. */
static void read_shares(Work *work, const Pod *pod, NamedGpus *named) {
    Slice rest = slice_of_name(work, pod->shares), id, type, memory;
    named->placement.shares = 1;
    for (Slice entry; slice_take_field(&rest, ':', &entry);)
        if (slice_take_field(&entry, ',', &id) && slice_take_field(&entry, ',', &type) &&
            slice_take_field(&entry, ',', &memory) && id.length)
            add_gpu(work, pod, named, id, field_count(memory));
}

static void read_indexes(Work *work, const Pod *pod, NamedGpus *named) {
    named->placement.shares = pod->spec->gpu_memory > 0;
    NAME_EACH (index, names_list(work->names, pod->indexes))
        add_gpu(work, pod, named, slice_of_name(work, *index), pod->spec->gpu_memory);
}

static bool hands_out_gpus_once(const Work *work, const NodeState *state, const GpuReport *report) {
    Slice replicas;
    if (labels_find(slice_of_name(work, state->labels), SLICE("nvidia.com/gpu.replicas"),
                    &replicas))
        return slice_is(replicas, "1");
    uint32_t reported = report->host ? name_table_get(&work->gpus_of_host, report->host) : 0;
    return reported && (int64_t)reported >= node_capacity(work, state, NO_NAME);
}

/* More GPUs than the pod asked for means that it was given others after its node restarted. */
static void read_reports(Work *work, const Pod *pod, const NodeState *state, NamedGpus *named) {
    if (pod->reports.count > (size_t)pod->spec->gpus)
        return;
    VEC_EACH (each, &pod->reports) {
        const GpuReport *report = *each;
        add_gpu(work, pod, named, slice_of_name(work, report->id), 0);
        named->placement.shares |= report->is_time_slice;
        named->placement.ref = report->ref;
        named->may_be_time_slices |=
            !report->resource && !(state && hands_out_gpus_once(work, state, report));
    }
}

NamedGpus pod_counted_gpus(Work *work, const Pod *pod) {
    NamedGpus named = {0};
    if (!pod->spec || !pod->node || pod->allocations.count)
        return named;
    const NodeState *state = node_state_at(work, pod->node, pod->started.time);
    if (pod->shares)
        read_shares(work, pod, &named);
    else if (pod->indexes)
        read_indexes(work, pod, &named);
    else
        read_reports(work, pod, state, &named);
    named.least_mem_mb = named.placement.gpus ? INT32_MAX : 0;
    NAME_EACH (key, names_list(work->names, named.placement.gpus))
        named.least_mem_mb =
            MIN(named.least_mem_mb, whole_amount(map_get(&named.mem_mb_of_key, *key)));
    work->lacks_share_limits |= named.least_mem_mb && !(state && state->shared_gpus);
    return named;
}

static void declare(Work *work, Name node, const GpuReport *report, Name resource) {
    Name key = gpu_key(work, node, slice_of_name(work, report->id));
    const NodeState *state = node_state_at(work, node, 0);
    if (name_table_get(&work->key_of_uuid, report->id) == key)
        return;
    name_table_set(&work->key_of_uuid, report->id, key);
    if (state && state->shared_gpus) /* The node has declared it. */
        return;
    Event event = {.time = UNDATED, .kind = EVENT_GPU, .gpu = key, .ref = report->ref};
    Detail *detail = event_new_detail(&event, work->reconciler->arena);
    detail->node = node;
    detail->type = resource;
    emit(work->reconciler, &event);
}

/* A checkpoint is of the node that its pods are on. */
static void declare_counted_gpus(Work *work) {
    Map node_of_source = {0};
    VEC_EACH (pod, &work->pods)
        VEC_EACH (each, &pod->reports) {
            if (!pod->spec || !pod->spec->resource || pod->allocations.count || pod->shares)
                continue;
            *map_slot(&node_of_source, (*each)->ref.source) = pod->node;
            declare(work, pod->node, *each, pod->spec->resource);
        }
    VEC_EACH (report, &work->facts->reports)
        if (report->resource && map_get(&node_of_source, report->ref.source))
            declare(work, map_get(&node_of_source, report->ref.source), report, report->resource);
    map_free(&node_of_source);
}

static void emit_sample(Work *work, const GpuReport *report) {
    const Pod *pod = pod_of_report(work, report);
    Event event = event_at(EVENT_SAMPLE, report->at, report->ref);
    Detail *detail = event_new_detail(&event, work->reconciler->arena);
    event.flags = EVENT_OTHER_CLOCK;
    event.job = report->name ? report->name : report->batch_job;
    event.run = pod && pod->job == event.job ? pod->run : 0;
    event.gpu = name_table_get(&work->key_of_uuid, report->id);
    detail->node = pod && pod->node ? pod->node : report->host;
    if (!event.gpu && detail->node)
        event.gpu = gpu_key(work, detail->node,
                            slice_of_name(work, work->pods.count ? report->id : report->index));
    detail->metric = report->metric;
    detail->value = report->value;
    emit(work->reconciler, &event);
}

void reports_emit(Work *work) {
    declare_counted_gpus(work);
    VEC_EACH (report, &work->facts->reports)
        if (report->metric && is_dated(report->at))
            emit_sample(work, report);
}
