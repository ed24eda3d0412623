/* Follows each node's state: what it was, and for which periods that is known. */
#include "parsers/kubernetes/reconcile.h"
#include "parsers/kubernetes/selectors.h"

KnownNode *node_need(Work *work, Name name) {
    if (!name_table_get(&work->node_of_name, name)) {
        vec_push(&work->nodes, (KnownNode){name});
        name_table_set(&work->node_of_name, name, (uint32_t)work->nodes.count);
    }
    return &work->nodes.items[name_table_get(&work->node_of_name, name) - 1];
}

const KnownNode *node_find(const Work *work, Name name) {
    uint32_t slot = name_table_get(&work->node_of_name, name);
    return slot ? &work->nodes.items[slot - 1] : NULL;
}

static int compare_span_to_time(const void *span, const void *time) {
    return ((const NodeSpan *)span)->began.time <= *(const Time *)time ? -1 : 1;
}

const NodeSpan *node_span_at(const KnownNode *node, Time time) {
    size_t after = vec_lower_bound(&node->spans, &time, compare_span_to_time);
    return node->spans.count ? &node->spans.items[MAX(after, 1) - 1] : NULL;
}

const NodeState *node_state_at(const Work *work, Name name, Time time) {
    const KnownNode *node = node_find(work, name);
    const NodeSpan *span = node ? node_span_at(node, time) : NULL;
    return span ? &span->first->state : NULL;
}

bool node_is_cut_off(const Work *work, const NodeState *state) {
    return slice_contains(slice_of_name(work, state->taints), " node.kubernetes.io/unreachable ");
}

/* It gives the words for what keeps pods off the node, or NULL. */
static const char *outage_of(const Work *work, const NodeState *state) {
    if (node_is_cut_off(work, state))
        return "unreachable";
    if (state->is_cordoned)
        return "cordoned";
    Slice rest = slice_of_name(work, state->taints), effect, key;
    for (Slice taint; slice_take_field(&rest, '\n', &taint);)
        if (slice_take_word(&taint, &effect) && slice_take_word(&taint, &key) &&
            taint_is_outage(key))
            return slice_ends(key, "unschedulable") ? "cordoned" : "not ready";
    return NULL;
}

bool node_is_out_of_service(const Work *work, const NodeState *state) {
    return outage_of(work, state);
}

bool node_slices_time(const Work *work, const NodeState *state) {
    Slice labels = slice_of_name(work, state->labels), value;
    int64_t replicas;
    return labels_find(labels, SLICE("cloud.google.com/gke-gpu-sharing-strategy"), &value) ||
           (labels_find(labels, SLICE("nvidia.com/gpu.replicas"), &value) &&
            slice_to_int(value, &replicas) && replicas > 1);
}

int32_t node_capacity(const Work *work, const NodeState *state, Name resource) {
    int64_t total = 0, count;
    Slice rest = slice_of_name(work, state->capacity), name, digits;
    for (Slice item; slice_take_field(&rest, ',', &item);)
        if (slice_cut_last(item, ':', &name, &digits) && slice_to_int(digits, &count) &&
            (!resource || slice_equal(name, slice_of_name(work, resource))))
            total += count;
    return whole_amount((double)total);
}

static bool same_state(const NodeVersion *a, const NodeVersion *b) {
    return memcmp(&a->state, &b->state, sizeof a->state) == 0;
}

/* A request that changes nothing, though it was meant to, undoes a write whose line is lost. */
static bool is_unbroken(const Work *work, const NodeVersion *before, const NodeVersion *after,
                        bool has_unread_writes) {
    if (after->version.is_watched)
        return true;
    return !has_unread_writes && !(after->changes_spec && same_state(before, after)) &&
           version_follows(work, &before->version, &after->version);
}

/* Every node is born with the not-ready taint, and loses it in a moment. */
static bool is_being_born(const Work *work, const NodeVersion *version, const NodeVersion *end) {
    return version->version.is_creation && version->version.received && version + 1 < end &&
           outage_of(work, &version->state);
}

static void list_spans(Work *work, KnownNode *node) {
    const NodeVersion *end = node->versions + node->version_count, *last = NULL;
    bool has_unread_writes = false;
    for (const NodeVersion *each = node->versions; each < end; each++)
        has_unread_writes |= each->is_unread;
    for (const NodeVersion *each = node->versions; each < end; each++) {
        const Version *version = &each->version;
        Moment began = version_change(last ? &last->version : NULL, version);
        if (each->is_unread || is_being_born(work, each, end) || !known(began))
            continue;
        NodeSpan *span = last ? &node->spans.items[node->spans.count - 1] : NULL;
        bool follows = span && is_unbroken(work, last, each, has_unread_writes);
        if (follows)
            span->known.until = MAX(span->known.until, version->from);
        if (span && version->is_watched)
            span->shown_until = span->known.until;
        if (follows && same_state(last, each) && !version->is_removal)
            span->shown_until = span->known.until = MAX(span->known.until, version->seen);
        else
            vec_push(&node->spans,
                     (NodeSpan){each, began, {version->by, version->seen}, version->seen});
        node->has_gpus |= each->state.capacity || each->state.shared_gpus;
        last = each;
    }
    if (!last || last->version.is_removal)
        return;
    NodeSpan *span = &node->spans.items[node->spans.count - 1];
    span->is_watched_on = version_ends_watch(work, &last->version);
    if (!has_unread_writes)
        span->known.until = version_followed_until(work, &last->version);
}

static int compare_names(const void *left, const void *right, void *work) {
    return strverscmp(text_of(work, ((const KnownNode *)left)->name),
                      text_of(work, ((const KnownNode *)right)->name));
}

void nodes_gather(Work *work) {
    Kubernetes *facts = work->facts;
    facts->nodes.count =
        versions_merge(facts->nodes.items, facts->nodes.count, sizeof(NodeVersion), true);
    VEC_EACH (version, &facts->nodes) {
        KnownNode *node = node_need(work, version->version.name);
        if (!node->version_count++)
            node->versions = version;
    }
    if (work->nodes.count)
        qsort_r(work->nodes.items, work->nodes.count, sizeof(KnownNode), compare_names, work);
    VEC_EACH (node, &work->nodes) {
        name_table_set(&work->node_of_name, node->name, (uint32_t)(node - work->nodes.items) + 1);
        list_spans(work, node);
        for (size_t i = 1; i < node->spans.count; i++)
            if (!same_state(node->spans.items[i - 1].first, node->spans.items[i].first))
                vec_push(&work->node_changes, node->spans.items[i].began.time);
    }
    vec_sort(&work->node_changes, time_compare);
}

size_t node_changes_until(const Work *work, Time time) {
    return vec_lower_bound(&work->node_changes, &(Time){time + 1}, time_compare);
}

static void declare_shared_gpus(Work *work, Name node, const NodeState *state, Moment at) {
    Slice rest = slice_of_name(work, state->shared_gpus), id, shares, memory;
    for (Slice line; slice_take_field(&rest, '\n', &line);) {
        if (!slice_take_field(&line, ',', &id) || !slice_take_field(&line, ',', &shares) ||
            !slice_take_field(&line, ',', &memory))
            continue;
        Event event = event_of(EVENT_GPU, at);
        event.gpu = gpu_key(work, node, id);
        Detail *detail = event_new_detail(&event, work->reconciler->arena);
        detail->node = node;
        detail->type = names_add(work->names, line);
        detail->shares = whole_amount(resource_quantity(shares));
        detail->mem_mb = whole_amount(resource_quantity(memory));
        emit(work->reconciler, &event);
    }
}

/* Where HAMi or Volcano shares the GPUs, the node's capacity counts shares, so it is left out. */
static void declare(Work *work, Name node, const NodeState *state, Moment at) {
    Event event = event_of(EVENT_NODE, at);
    Detail *detail = event_new_detail(&event, work->reconciler->arena);
    Slice product;
    detail->node = node;
    detail->cpus = state->cpus;
    detail->mem_mb = state->mem_mb;
    if (labels_find(slice_of_name(work, state->labels), SLICE("nvidia.com/gpu.product"), &product))
        detail->type = names_add(work->names, product);
    if (!state->shared_gpus) {
        detail->counted = state->capacity;
        detail->count = node_capacity(work, state, NO_NAME);
    }
    emit(work->reconciler, &event);
    declare_shared_gpus(work, node, state, at);
}

/* A node that grew is taken to have done so as early as it may have, so that no pod seems too many.
 */
static void declare_if_changed(Work *work, Name node, const NodeState *was, const NodeSpan *span) {
    const NodeState *state = &span->first->state;
    Moment at = span->began;
    if (was && was->capacity == state->capacity && was->shared_gpus == state->shared_gpus &&
        was->cpus == state->cpus && was->mem_mb == state->mem_mb)
        return;
    bool shrank = was && node_capacity(work, state, NO_NAME) < node_capacity(work, was, NO_NAME);
    if (!was && span->first->version.created)
        at.time = MIN(at.time, span->first->version.created);
    else if (shrank)
        at.time = MIN(moment_latest(at), span->first->version.seen);
    else if (moment_earliest(at))
        at.time = moment_earliest(at);
    declare(work, node, state, (Moment){at.time, 0, 0, at.ref});
}

static void emit_health(Work *work, Name node, const char *outage, Moment at) {
    Event event = event_of(EVENT_HEALTH, at);
    Detail *detail = event_new_detail(&event, work->reconciler->arena);
    event.flags = outage ? 0 : EVENT_HEALTHY;
    detail->node = node;
    detail->text = names_add_string(work->names, outage);
    emit(work->reconciler, &event);
}

void nodes_emit(Work *work) {
    VEC_EACH (node, &work->nodes) {
        const NodeState *was = NULL;
        bool was_out = false;
        for (size_t i = 0; node->has_gpus && i < node->spans.count; i++) {
            const NodeSpan *span = &node->spans.items[i];
            const NodeState *state = &span->first->state;
            const char *outage =
                span->first->version.is_removal ? "deleted" : outage_of(work, state);
            declare_if_changed(work, node->name, was, span);
            if (was_out != (outage != NULL))
                emit_health(work, node->name, outage, span->began);
            was = state;
            was_out = outage;
        }
    }
}
