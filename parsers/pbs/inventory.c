/* Turns pbsnodes listings into the inventory, node health and what the GPUs themselves report. */
#include "parsers/pbs/pbs.h"

/* One group of gpu_status: gpu[3]=gpu_id=...;gpu_memory_used=788 MB;... */
typedef struct GpuStatus {
    Name key, type;
    Slice state;
    double total_kb, used_kb, busy;
} GpuStatus;

/* What the events so far have said of one host. */
typedef struct HostState {
    NodeRecord size;
    const NodeRecord *down, *last_down;
    Time reported;
    bool has_gpus;
} HostState;

static Stamp time_of(const NodeRecord *node) {
    return node->at.time != NO_TIME ? node->at : node->reported;
}

static int compare_records(const void *left, const void *right, void *context) {
    const NodeRecord *a = left, *b = right;
    const Reconciler *reconciler = context;
    const Source *sources = reconciler->history->sources.items;
    int order =
        strverscmp(names_text(reconciler->names, a->host), names_text(reconciler->names, b->host));
    order = order ? order : COMPARE(time_of(a).time, time_of(b).time);
    order =
        order ? order : strcmp(sources[a->ref.source - 1].path, sources[b->ref.source - 1].path);
    order = order ? order : COMPARE(a->listing, b->listing);
    order = order ? order
                  : strcmp(names_text(reconciler->names, a->vnode),
                           names_text(reconciler->names, b->vnode));
    return order ? order : COMPARE(a->ref.line, b->ref.line);
}

static bool read_gpu(Reconciler *reconciler, Name host, Slice group, GpuStatus *gpu) {
    int64_t index;
    if (!slice_take(&group, "gpu[") || !slice_take_int(&group, &index) || !slice_take(&group, "]="))
        return false;
    *gpu = (GpuStatus){.key = names_printf(reconciler->names, "%s/%lld",
                                           names_text(reconciler->names, host), (long long)index),
                       .total_kb = NAN,
                       .used_kb = NAN,
                       .busy = NAN};
    for (Slice item; slice_take_field(&group, ';', &item);) {
        if (slice_take(&item, "gpu_product_name="))
            gpu->type = names_add(reconciler->names, item);
        else if (slice_take(&item, "gpu_memory_total="))
            gpu->total_kb = quantity_kb(item, IN_MIB);
        else if (slice_take(&item, "gpu_memory_used="))
            gpu->used_kb = quantity_kb(item, IN_MIB);
        else if (slice_take(&item, "gpu_state="))
            gpu->state = item;
        else if (slice_take(&item, "gpu_utilization=") && slice_cut(item, "%", &item, NULL))
            gpu->busy = field_number(slice_trim(item)) / 100;
    }
    return true;
}

static Detail *emit_on_gpu(Reconciler *reconciler, Event event, const NodeRecord *node,
                           const GpuStatus *gpu) {
    event.gpu = gpu->key;
    Detail *detail = event_new_detail(&event, reconciler->arena);
    detail->node = node->host;
    emit(reconciler, &event);
    return detail;
}

static void emit_sample(Reconciler *reconciler, const NodeRecord *node, const GpuStatus *gpu,
                        const char *metric, double value, double limit) {
    if (isnan(value))
        return;
    Detail *detail = emit_on_gpu(
        reconciler, event_at(EVENT_SAMPLE, node->reported, node->status_ref), node, gpu);
    detail->metric = names_add_string(reconciler->names, metric);
    detail->value = value;
    detail->reference = limit;
}

static void emit_device(Reconciler *reconciler, const NodeRecord *node, const GpuStatus *gpu) {
    emit_sample(reconciler, node, gpu, "gpu_mem_kb", gpu->used_kb, gpu->total_kb);
    emit_sample(reconciler, node, gpu, "gpu_util", gpu->busy, NAN);
    if (isnan(gpu->used_kb))
        return;
    Event event = event_at(EVENT_DEVICE, node->reported, node->status_ref);
    if (slice_is(gpu->state, "Unallocated"))
        event.status = names_add_string(reconciler->names, "unallocated");
    else if (slice_is(gpu->state, "Exclusive") || slice_is(gpu->state, "Shared"))
        event.status = names_add_string(reconciler->names, "allocated");
    Detail *detail = emit_on_gpu(reconciler, event, node, gpu);
    detail->mem_mb = mb_of_kb(gpu->used_kb);
    detail_cite(detail, node->ref);
}

/* The groups come highest index first, and the order of declaration should be the other way. */
static void emit_gpus(Reconciler *reconciler, NodeRecord node, HostState *known) {
    Slice status = names_slice(reconciler->names, node.gpu_status);
    node.reported = node.reported.time != NO_TIME ? node.reported : node.at;
    /* A node that is down repeats its last report. */
    bool fresh = node.reported.time > known->reported;
    for (Slice group; status.length;) {
        if (!slice_cut_last(status, ',', &status, &group)) {
            group = status;
            status.length = 0;
        }
        GpuStatus gpu;
        if (!read_gpu(reconciler, node.host, group, &gpu))
            continue;
        if (!known->has_gpus) {
            Event event = {.time = UNDATED, .kind = EVENT_GPU, .ref = node.status_ref};
            Detail *detail = emit_on_gpu(reconciler, event, &node, &gpu);
            detail->type = gpu.type;
            detail->mem_mb = mb_of_kb(gpu.total_kb);
        }
        if (fresh)
            emit_device(reconciler, &node, &gpu);
    }
    known->has_gpus = true;
    known->reported = MAX(known->reported, node.reported.time);
}

/* The first size holds from the start; a change is dated by its listing. */
static void emit_size(Reconciler *reconciler, const NodeRecord *node, HostState *known) {
    const NodeRecord *was = &known->size;
    if (was->host && was->gpus == node->gpus && was->cpus == node->cpus &&
        (was->mem_kb == node->mem_kb || node->mem_kb == 0))
        return;
    /* A node that grew may have done so at any time since it was last seen. */
    bool grew = node->gpus > was->gpus || node->mem_kb > was->mem_kb;
    Stamp since = was->host ? time_of(grew ? was : node) : NO_STAMP;
    Event event = event_at(EVENT_NODE, since, node->gpus ? node->gpus_ref : node->ref);
    Detail *detail = event_new_detail(&event, reconciler->arena);
    detail->node = node->host;
    detail->count = node->gpus;
    detail->cpus = node->cpus;
    detail->mem_mb = mb_of_kb(node->mem_kb);
    emit(reconciler, &event);
}

/* Between two listings the node may have been back for a while, hence the doubt. */
static void emit_health(Reconciler *reconciler, const NodeRecord *node, bool healthy,
                        int32_t late) {
    Event event = event_at(EVENT_HEALTH, time_of(node), node->state_ref);
    event.flags = EVENT_DOUBT | (healthy ? EVENT_HEALTHY : 0);
    event.late = MAX(event.late, late);
    Detail *detail = event_new_detail(&event, reconciler->arena);
    detail->node = node->host;
    detail->text = healthy ? NO_NAME : node->state;
    emit(reconciler, &event);
}

static void follow_health(Reconciler *reconciler, const NodeRecord *node, bool down,
                          HostState *known) {
    if (time_of(node).time == NO_TIME)
        return;
    if (down && !known->down)
        emit_health(reconciler, known->down = node, false, 0);
    if (down) {
        known->last_down = node;
    } else if (known->down) {
        emit_health(reconciler, known->last_down, true,
                    slack_of(time_of(node).time - time_of(known->last_down).time));
        known->down = NULL;
    }
}

/* Adds up the vnodes that one listing gives the host, and returns the record after them. */
static const NodeRecord *emit_listing(Reconciler *reconciler, const NodeRecord *first,
                                      const NodeRecord *end, HostState *known) {
    NodeRecord host = *first;
    const NodeRecord *next = first + 1;
    for (; next < end && next->host == host.host && next->listing == host.listing &&
           next->vnode != next[-1].vnode;
         next++) {
        host.gpus_ref = host.gpus ? host.gpus_ref : next->gpus_ref;
        host.gpus = MIN(host.gpus + next->gpus, MAX_COUNT);
        host.cpus = MIN(host.cpus + next->cpus, MAX_COUNT);
        host.mem_kb += next->mem_kb;
        host.out_of_service = host.out_of_service && next->out_of_service;
    }
    emit_size(reconciler, &host, known);
    known->size = host;
    follow_health(reconciler, first, host.out_of_service, known);
    if (host.gpu_status)
        emit_gpus(reconciler, host, known);
    return next;
}

void pbs_emit_nodes(Pbs *pbs, Reconciler *reconciler) {
    if (!pbs->nodes.count)
        return;
    qsort_r(pbs->nodes.items, pbs->nodes.count, sizeof(NodeRecord), compare_records, reconciler);
    const NodeRecord *node = pbs->nodes.items, *end = node + pbs->nodes.count;
    while (node < end) {
        HostState known = {.reported = NO_TIME};
        for (Name host = node->host; node < end && node->host == host;)
            node = emit_listing(reconciler, node, end, &known);
        /* Nothing shows that it stayed down for the jobs that start after its last listing. */
        if (known.down && time_of(known.last_down).time < pbs->batch->last_start)
            emit_health(reconciler, known.last_down, true, UNKNOWN_SLACK);
    }
}
