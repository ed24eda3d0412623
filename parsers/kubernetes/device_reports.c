/* The API never names a GPU that a device plugin hands out. HAMi's and Volcano's annotations, the
 * kubelet's checkpoint and dcgm-exporter's labels do. */
#include "parsers/input/fields.h"
#include "parsers/kubernetes/reconcile.h"

static Pod *pod_of_report(const Work *work, const GpuReport *report) {
    if (report->uid)
        return pod_of_uid(work, report->uid);
    Pod *pod = report->name ? pod_named(work, report->name, report->at.time) : NULL;
    /* The exporter may still label a GPU with an earlier pod of the same name. */
    bool may_be_earlier = pod && pod->run > 1 && report->at.time < pod->started.time + MINUTE;
    return may_be_earlier ? NULL : pod;
}

void reports_gather(Work *work) {
    VEC_EACH (report, &work->facts->reports) {
        Pod *pod = pod_of_report(work, report);
        if (!pod || !pod->node || !report->id)
            continue;
        bool is_known = false;
        VEC_EACH (known_report, &pod->reports)
            is_known |= (*known_report)->id == report->id;
        if (!is_known)
            vec_push(&pod->reports, report);
    }
}

/* A GPU that two containers share is listed twice, and takes the memory of both. The request has
 * one figure for all of its GPUs, so that is the least. */
static Placement read_shares(Work *work, const Pod *pod, int32_t *mem_mb) {
    Placement placement = {.shares = 1};
    Map memory_of_key = {0};
    Text list = {0};
    Slice rest = slice_of_name(work, pod->shares), id, type, memory;
    for (Slice entry; slice_take_field(&rest, ':', &entry);)
        if (slice_take_field(&entry, ',', &id) && slice_take_field(&entry, ',', &type) &&
            slice_take_field(&entry, ',', &memory) && id.length) {
            Name key = gpu_key(work, pod->node, id);
            *map_slot(&memory_of_key, key) += (uint32_t)MAX(field_count(memory), 0);
            text_add_item(&list, slice_of_name(work, key));
            placement.count++;
        }
    placement.gpus = names_add(work->names, text_slice(&list));
    *mem_mb = placement.gpus ? INT32_MAX : 0;
    NAME_EACH (key, names_list(work->names, placement.gpus))
        *mem_mb = MIN(*mem_mb, whole_amount(map_get(&memory_of_key, *key)));
    map_free(&memory_of_key);
    vec_free(&list);
    return placement;
}

static Placement read_indexes(Work *work, const Pod *pod, int32_t *mem_mb) {
    Placement placement = {.shares = pod->spec->gpu_memory > 0};
    Text list = {0};
    NAME_EACH (index, names_list(work->names, pod->indexes)) {
        text_add_item(&list,
                      slice_of_name(work, gpu_key(work, pod->node, slice_of_name(work, *index))));
        placement.count++;
    }
    placement.gpus = names_add(work->names, text_slice(&list));
    *mem_mb = pod->spec->gpu_memory;
    vec_free(&list);
    return placement;
}

/* More GPUs than the pod asked for means that it was given others after its node restarted. */
static Placement read_reports(Work *work, const Pod *pod) {
    Placement placement = {0};
    if (!pod->reports.count || pod->reports.count > (size_t)pod->spec->gpus)
        return placement;
    Text list = {0};
    VEC_EACH (each, &pod->reports) {
        Name key = gpu_key(work, pod->node, slice_of_name(work, (*each)->id));
        text_add_item(&list, slice_of_name(work, key));
        placement.shares |= (*each)->is_time_slice;
        placement.ref = (*each)->ref;
    }
    placement.gpus = names_add(work->names, text_slice(&list));
    placement.count = (int32_t)pod->reports.count;
    vec_free(&list);
    return placement;
}

Placement pod_counted_gpus(Work *work, const Pod *pod, int32_t *mem_mb) {
    *mem_mb = 0;
    if (!pod->spec || !pod->node || pod->allocations.count)
        return (Placement){0};
    if (pod->shares)
        return read_shares(work, pod, mem_mb);
    return pod->indexes ? read_indexes(work, pod, mem_mb) : read_reports(work, pod);
}

static void declare(Work *work, Name node, const GpuReport *report, Name resource) {
    Name key = gpu_key(work, node, slice_of_name(work, report->id));
    const KnownNode *known_node = node_find(work, node);
    bool is_declared_by_node =
        known_node && known_node->spans.count && known_node->spans.items->first->state.shared_gpus;
    if (name_table_get(&work->key_of_uuid, report->id) == key)
        return;
    name_table_set(&work->key_of_uuid, report->id, key);
    if (is_declared_by_node)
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
