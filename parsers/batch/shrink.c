/* Follows what a run holds from one record to the next, and emits what it gave back. A run that
 * grows keeps its first placement. */
#include "parsers/batch/batch_internal.h"
#include "parsers/input/fields.h"

static const Caveat PART_RELEASED = {
    "nodes-released", "it gave back some of its resources, and no record says which", FROM_THEN};
static const Caveat MEMORY_RELEASED = {"nodes-released", "it gave back some of its memory",
                                       FROM_THEN, .checks = "memory-overcommit"};

/* This is what a run has on one host, or one of its named GPUs. */
typedef struct Part {
    Name name;     /* This is the host or NODE/ID, as its record spells it. */
    Name key;      /* Sources differ in whether they give a host's domain, so this has none. */
    int32_t count; /* It counts unnamed GPUs or slots, and may be UNKNOWN_COUNT. */
    bool is_gone;
} Part;

typedef struct Parts {
    VEC(Part) list;
    Map index_of_key; /* index + 1 */
} Parts;

typedef struct Holding {
    Batch *batch;
    const MatchedRun *run;
    Stamp end;
    Parts hosts, gpus, slots;
    Time seen;                  /* The run was last shown to have these then. */
    Text hosts_left, gpus_left; /* These lists are for the next `leave`. */
    bool doubts_memory;
    const JobFact *moved;
} Holding;

static Name host_key(Names *names, Slice host) {
    slice_cut(host, ".", &host, NULL);
    return names_add(names, host);
}

/* Reads a list of NODE, NODE:COUNT or NODE/ID. */
static Parts parts_of(Names *names, Name list) {
    Parts parts = {0};
    NameList items = names_list(names, list);
    for (size_t i = 0; i < items.count; i++) {
        Slice name = names_slice(names, items.items[i]), count = {0};
        bool is_gpu = slice_contains(name, "/");
        if (!is_gpu)
            slice_cut(name, ":", &name, &count);
        Part part = {names_add(names, name), is_gpu ? items.items[i] : host_key(names, name),
                     field_count(count)};
        vec_push(&parts.list, part);
        *map_slot(&parts.index_of_key, part.key) = (uint32_t)parts.list.count;
    }
    return parts;
}

static void parts_free(Parts *parts) {
    vec_free(&parts->list);
    map_free(&parts->index_of_key);
}

static Part *parts_find(const Parts *parts, Name key) {
    uint32_t entry = map_get(&parts->index_of_key, key);
    return entry ? &parts->list.items[entry - 1] : NULL;
}

static bool has_any_outside(const Parts *these, const Parts *those) {
    VEC_EACH (part, &these->list)
        if (!parts_find(those, part->key))
            return true;
    return false;
}

static void give_back(const Holding *holding, Part *part, Text *list) {
    text_add_item(list, names_slice(holding->batch->reconciler->names, part->name));
    part->is_gone = true;
}

/* An empty list says nothing, since a run is always somewhere. */
static void give_back_unlisted(const Holding *holding, Parts *held, const Parts *kept, Text *list) {
    VEC_EACH (part, &held->list)
        if (kept->list.count && !part->is_gone && !parts_find(kept, part->key))
            give_back(holding, part, list);
}

static void give_back_unnamed_gpus(Holding *holding, const Parts *kept) {
    VEC_EACH (host, &holding->hosts.list) {
        const Part *now = parts_find(kept, host->key);
        if (host->is_gone || !now || now->count == UNKNOWN_COUNT || now->count >= host->count)
            continue;
        text_add_item(&holding->hosts_left,
                      names_slice(holding->batch->reconciler->names, host->name));
        text_printf(&holding->hosts_left, ":%d", host->count - now->count);
        host->count = now->count;
    }
}

static void emit_leave(Holding *holding, Moment at) {
    Batch *batch = holding->batch;
    Names *names = batch->reconciler->names;
    Placement part = {names_add(names, text_slice(&holding->gpus_left)),
                      names_add(names, text_slice(&holding->hosts_left))};
    holding->gpus_left.count = holding->hosts_left.count = 0;
    /* At one instant a leave comes before a start, and would find no run. */
    if (at.time <= holding->run->start.time) {
        at.time = holding->run->start.time + 1;
        at.early = MAX(at.early, 1);
    }
    bool is_after_end = is_dated(holding->end) && at.time > holding->end.time;
    if ((part.gpus || part.nodes) && !is_after_end)
        run_emit_leave(batch->reconciler, batch->job->id, batch->last_number, at, &part, 0);
}

/* Only the record of a change says when it was. Any other shows that it has happened by now. */
static Moment moment_of_change(const Holding *holding, const JobFact *fact) {
    if (fact->kind == FACT_RESIZED)
        return moment_of(fact->at, fact->ref);
    Duration since = fact_latest(fact) + REST_OF_SECOND - holding->seen;
    return (Moment){holding->seen, 0, slack_of(since), fact->ref};
}

/* A request has one figure for the memory on all of its nodes, so a leave cannot lower it. */
static void doubt_memory(Holding *holding, const JobFact *fact, Moment at) {
    const Request *first = holding->run->placed->request;
    if (holding->doubts_memory || !first || !fact->request ||
        fact->request->host_mem_mb >= first->host_mem_mb)
        return;
    holding->doubts_memory = true;
    batch_doubt_period(holding->batch, &MEMORY_RELEASED, at, FOREVER);
}

static void see_placement(Holding *holding, const JobFact *fact) {
    Names *names = holding->batch->reconciler->names;
    const Placement *placement = &fact->placement;
    Parts hosts = parts_of(names, placement->nodes), gpus = parts_of(names, placement->gpus);
    bool has_other_gpus = holding->gpus.list.count && has_any_outside(&gpus, &holding->gpus);
    bool has_other_hosts =
        has_any_outside(&hosts, &holding->hosts) && has_any_outside(&holding->hosts, &hosts);
    /* A record that names its GPUs, or lacks the request, counts none of them. */
    bool counts_gpus = !placement->gpus && (placement->count || fact->counts_by_host);
    if (has_other_gpus || has_other_hosts) {
        holding->moved = holding->moved ? holding->moved : fact;
    } else {
        give_back_unlisted(holding, &holding->gpus, &gpus, &holding->gpus_left);
        give_back_unlisted(holding, &holding->hosts, &hosts, &holding->hosts_left);
        if (counts_gpus)
            give_back_unnamed_gpus(holding, &hosts);
        if (fact->counts_by_host)
            doubt_memory(holding, fact, moment_of_change(holding, fact));
        emit_leave(holding, moment_of_change(holding, fact));
    }
    parts_free(&hosts);
    parts_free(&gpus);
}

/* A host goes with its last slot. Before that, no record says whether any GPUs went. */
static void release_slots(Holding *holding, const JobFact *fact) {
    Parts released = parts_of(holding->batch->reconciler->names, fact->slots);
    Moment at = moment_of(fact->at, fact->ref);
    VEC_EACH (part, &released.list) {
        Part *slots = parts_find(&holding->slots, part->key);
        Part *host = parts_find(&holding->hosts, part->key);
        if (slots)
            slots->count = MAX(slots->count - part->count, 0);
        if (host && slots && !slots->count)
            give_back(holding, host, &holding->hosts_left);
        else
            batch_doubt_period(holding->batch, &PART_RELEASED, at, FOREVER)->node =
                host ? host->name : NO_NAME;
    }
    emit_leave(holding, at);
    parts_free(&released);
}

static bool differs(const Placement *placement, const Placement *first) {
    return (placement->nodes && placement->nodes != first->nodes) ||
           (placement->gpus && placement->gpus != first->gpus);
}

static bool may_change(const Batch *batch, const MatchedRun *run) {
    VEC_EACH (stored, &batch->course) {
        const JobFact *fact = &(*stored)->fact;
        if (fact->kind == FACT_RESIZING || fact->kind == FACT_RESIZED ||
            fact->kind == FACT_RELEASED || differs(&fact->placement, &run->placed->placement))
            return true;
    }
    return false;
}

static void take_first_holding(Holding *holding) {
    Names *names = holding->batch->reconciler->names;
    const Placement *first = &holding->run->placed->placement;
    holding->gpus = parts_of(names, first->gpus);
    /* A message that names the GPUs may leave the hosts to the record of the start. */
    holding->hosts =
        parts_of(names, first->nodes ? first->nodes : holding->run->started->placement.nodes);
    holding->slots = parts_of(names, holding->run->started->slots);
}

static void doubt_unexplained_change(Batch *batch, const JobFact *resizing) {
    if (resizing)
        batch_doubt_period(batch, &PART_RELEASED, moment_of(resizing->at, resizing->ref), FOREVER);
}

const JobFact *matched_run_emit_leaves(Batch *batch, const MatchedRun *run, Stamp end) {
    if (!run->placed || !may_change(batch, run))
        return NULL;
    Holding holding = {batch, run, end, .seen = run->start.time};
    take_first_holding(&holding);
    const JobFact *resizing = NULL;
    VEC_EACH (stored, &batch->course) {
        const JobFact *fact = &(*stored)->fact;
        bool is_placed = fact->placement.nodes || fact->placement.gpus;
        if (fact->kind == FACT_RELEASED)
            release_slots(&holding, fact);
        else if (is_placed)
            see_placement(&holding, fact);
        /* A closing record may repeat the first placement, whatever came after. */
        if (is_placed && fact->kind != FACT_ENDED && fact->kind != FACT_REQUEUED)
            holding.seen = MAX(holding.seen, fact->seen);
        if (fact->kind == FACT_RESIZING && !resizing)
            resizing = fact;
        else if (fact->kind == FACT_RESIZED && resizing &&
                 fact->at.time - resizing->at.time <= SAME_START)
            resizing = NULL;
    }
    doubt_unexplained_change(batch, resizing);
    parts_free(&holding.hosts);
    parts_free(&holding.gpus);
    parts_free(&holding.slots);
    vec_free(&holding.hosts_left);
    vec_free(&holding.gpus_left);
    return holding.moved;
}
