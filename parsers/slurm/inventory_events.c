/* Declares the nodes and their GPUs. Configuration is undated and may be newer than the history, so
 * the first dated record of anything replaces it from the beginning; later ones are changes. */
#include "parsers/slurm/reconcile.h"

typedef struct GpuView {
    Name type;
    int32_t shares;
    Ref ref;
    bool type_dated, shares_dated, guessed, from_gres_conf, present;
} GpuView;

typedef struct NodeState {
    NodeId id;
    int32_t size, cpus, mem_mb;
    bool size_dated, firm_size_dated, cpus_dated, mem_dated;
    Ref ref;
    int32_t next_size; /* The next dated record gives this. */
    int32_t firm_size; /* This is the latest that was not counted from a list of devices. */
    int32_t declared;  /* The latest event gave this count. */
    VEC(GpuView) gpus;
} NodeState;

/* Whether the value replaces what was known at the beginning. */
static bool is_opening(bool given, bool dated, bool *had_dated) {
    bool opens = given && !*had_dated;
    *had_dated = *had_dated || (given && dated);
    return opens;
}

static void open_gpu(NodeState *state, const NodeRecord *node_record, bool dated) {
    vec_extend(&state->gpus, (size_t)node_record->index + 1);
    GpuView *gpu = &state->gpus.items[node_record->index];
    bool is_worse_guess =
        node_record->guessed && gpu->type && (!gpu->guessed || gpu->from_gres_conf);
    bool usable = node_record->type && !is_worse_guess;
    if (is_opening(usable, dated, &gpu->type_dated) || !gpu->ref.source) {
        gpu->type = node_record->type;
        gpu->guessed = node_record->guessed;
        gpu->from_gres_conf = node_record->from_gres_conf;
        gpu->ref = node_record->at.ref;
    }
    if (is_opening(node_record->shares, dated, &gpu->shares_dated))
        gpu->shares = node_record->shares;
}

static void open_node(NodeState *state, const NodeRecord *node_record, bool dated) {
    bool is_firm = node_record->gpus != UNKNOWN_COUNT && !node_record->may_be_short;
    if (is_opening(is_firm, dated, &state->firm_size_dated))
        state->firm_size = node_record->gpus;
    if (is_opening(node_record->gpus != UNKNOWN_COUNT, dated, &state->size_dated)) {
        state->size = node_record->gpus;
        state->ref = node_record->at.ref;
    }
    if (is_opening(node_record->cpus, dated, &state->cpus_dated))
        state->cpus = node_record->cpus;
    if (is_opening(node_record->mem_mb, dated, &state->mem_dated)) {
        state->mem_mb = node_record->mem_mb;
        state->ref = node_record->at.ref;
    }
}

/* Only the most that the node can have had from then on proves an overcommit. It may have grown at
 * any time before the next record, and Slurm never gives one run more than the node has. */
static int32_t most_gpus_from(const Work *work, const NodeState *state, Time from) {
    const SlurmNode *node = node_at(work, state->id);
    if (state->size == UNKNOWN_COUNT)
        return 0;
    int32_t of_one_run = from <= node->most_gpus_at ? MIN(node->most_gpus, MAX_GPUS_A_NODE) : 0;
    return MAX(MAX(state->size, state->firm_size), MAX(state->next_size, of_one_run));
}

static void emit_node(Work *work, NodeState *state, Moment at) {
    Event event = event_of(EVENT_NODE, at);
    Detail *detail = event_new_detail(&event, work->reconciler->arena);
    detail->node = node_at(work, state->id)->name;
    detail->count = state->declared = most_gpus_from(work, state, at.time);
    detail->cpus = state->cpus;
    detail->mem_mb = state->mem_mb;
    emit(work->reconciler, &event);
}

static void emit_gpu(Work *work, NodeState *state, int32_t index, Moment at) {
    GpuView *gpu = &state->gpus.items[index];
    Event event = event_of(gpu->present ? EVENT_GPU : EVENT_HEALTH, at);
    const SlurmGpu *physical = slurm_physical_gpu(work, state->id, index);
    if (physical != slurm_gpu(work, state->id, index))
        return;
    event.gpu = physical->key;
    Detail *detail = event_new_detail(&event, work->reconciler->arena);
    if (gpu->present) {
        detail->type = gpu->type;
        detail->shares = gpu->shares;
    } else {
        /* A source may fail to show that it came back. */
        event.flags |= EVENT_DOUBT;
        detail->cause = names_add_string(work->names, "removed");
    }
    emit(work->reconciler, &event);
}

/* One run that had more than the configuration gives shows that it was different then. */
static void emit_opening(Work *work, NodeState *state) {
    const SlurmNode *node = node_at(work, state->id);
    if (state->size == UNKNOWN_COUNT && node->gpus.count && node->gpus.items[0].device)
        state->size = (int32_t)state->gpus.count;
    if (!state->size_dated && state->size != UNKNOWN_COUNT)
        state->size = MAX(state->size, MIN(node->most_gpus, MAX_GPUS_A_NODE));
    if (!state->mem_dated && node->most_mem_mb > state->mem_mb)
        state->mem_mb = 0;
    if (!state->ref.source && state->gpus.count)
        state->ref = state->gpus.items[state->gpus.count - 1].ref;
    emit_node(work, state, (Moment){UNDATED, .ref = state->ref});
    vec_extend(&state->gpus, (size_t)MAX(state->size, 0));
    for (int32_t i = 0; i < (int32_t)state->gpus.count; i++) {
        GpuView *gpu = &state->gpus.items[i];
        gpu->present = state->size == UNKNOWN_COUNT ? gpu->ref.source != 0 : i < state->size;
        if (gpu->present)
            emit_gpu(work, state, i,
                     (Moment){UNDATED, .ref = gpu->ref.source ? gpu->ref : state->ref});
    }
}

static void change_gpu(Work *work, NodeState *state, const NodeRecord *node_record) {
    GpuView *gpu = &state->gpus.items[node_record->index];
    bool is_worse_guess = node_record->guessed && gpu->type && !gpu->guessed;
    Name type = node_record->type && !is_worse_guess ? node_record->type : gpu->type;
    int32_t shares = node_record->shares ? node_record->shares : gpu->shares;
    if (gpu->present && type == gpu->type && shares == gpu->shares)
        return;
    gpu->type = type;
    gpu->shares = shares;
    gpu->present = true;
    emit_gpu(work, state, node_record->index, node_record->at);
}

static void change_node(Work *work, NodeState *state, const NodeRecord *node_record) {
    int32_t size = node_record->gpus == UNKNOWN_COUNT ? state->size : node_record->gpus,
            cpus = node_record->cpus ? node_record->cpus : state->cpus,
            mem_mb = node_record->mem_mb ? node_record->mem_mb : state->mem_mb;
    bool is_same = size == state->size && cpus == state->cpus && mem_mb == state->mem_mb;
    if (is_same && state->declared == most_gpus_from(work, state, node_record->at.time))
        return;
    const char *name = names_text(work->names, node_at(work, state->id)->name);
    if (size != state->size)
        emit_note(work->reconciler, event_of(EVENT_NOTE, node_record->at), NULL, "capacity-changed",
                  "%s went from %d to %d GPUs", name, state->size, size)
            ->node = node_at(work, state->id)->name;
    state->size = size;
    state->cpus = cpus;
    state->mem_mb = mem_mb;
    emit_node(work, state, node_record->at);
    vec_extend(&state->gpus, (size_t)MAX(size, 0));
    for (int32_t i = 0; size != UNKNOWN_COUNT && i < (int32_t)state->gpus.count; i++)
        if (state->gpus.items[i].present != (i < size)) {
            state->gpus.items[i].present = i < size;
            emit_gpu(work, state, i, node_record->at);
        }
}

/* A GPU that looks like the one that a job wanted may be of another type. */
static void doubt_guessed_types(Work *work, const NodeState *state) {
    VEC_EACH (gpu, &state->gpus)
        if (gpu->present && gpu->guessed && work->has_choices) {
            slurm_emit_withheld(
                work, state->id, (Moment){UNDATED, .ref = gpu->ref}, FOREVER, EVENT_DOUBT,
                "gpu-type-unknown",
                "the types of the other node's GPUs are not shown; slurmd's log lists "
                "them at its start");
            return;
        }
}

static void doubt_counted_size(Work *work, const NodeState *state) {
    if (state->firm_size || state->size <= 0)
        return;
    Event note = in_doubt(event_of(EVENT_NOTE, (Moment){UNDATED, .ref = state->ref}));
    emit_note(work->reconciler, note, "gpu-overcommit", NULL,
              "only a list of devices gives the node's size, and it may not have them all; Gres= "
              "in slurm.conf would show it")
        ->node = node_at(work, state->id)->name;
}

static bool gives_size(const NodeRecord *node_record) {
    return node_record->index == NO_GPU && node_record->gpus != UNKNOWN_COUNT;
}

static int32_t next_size(const NodeRecord *first, const NodeRecord *end) {
    for (const NodeRecord *node_record = first; node_record < end; node_record++)
        if (gives_size(node_record))
            return node_record->gpus;
    return 0;
}

static void emit_history(Work *work, NodeId id, const NodeRecord *first, const NodeRecord *end) {
    NodeState state = {.id = id, .size = UNKNOWN_COUNT};
    for (const NodeRecord *node_record = first; node_record < end; node_record++)
        (node_record->index == NO_GPU ? open_node : open_gpu)(&state, node_record,
                                                              node_record->at.time != UNDATED);
    emit_opening(work, &state);
    doubt_guessed_types(work, &state);
    doubt_counted_size(work, &state);
    for (const NodeRecord *node_record = first; node_record < end; node_record++) {
        if (node_record->at.time == UNDATED)
            continue;
        if (gives_size(node_record))
            state.next_size = next_size(node_record + 1, end);
        if (gives_size(node_record) && !node_record->may_be_short)
            state.firm_size = node_record->gpus;
        (node_record->index == NO_GPU ? change_node : change_gpu)(work, &state, node_record);
    }
    vec_free(&state.gpus);
}

static int compare_node_records(const void *a, const void *b, void *context) {
    const NodeRecord *left = a, *right = b;
    int order = COMPARE(node_at(context, left->node)->pass, node_at(context, right->node)->pass);
    order = order ? order : COMPARE(left->at.time, right->at.time);
    order = order ? order : compare_refs(left->at.ref, right->at.ref);
    return order ? order : COMPARE(left->index, right->index);
}

void slurm_inventory_emit(Work *work) {
    Site *site = work->site;
    if (!site->node_records.count)
        return;
    VEC_EACH (id, &work->node_order)
        node_at(work, *id)->pass = ++site->pass;
    qsort_r(site->node_records.items, site->node_records.count, sizeof(NodeRecord),
            compare_node_records, work);
    const NodeRecord *end = site->node_records.items + site->node_records.count;
    for (const NodeRecord *first = site->node_records.items, *next = first; first < end;
         first = next) {
        while (next < end && next->node == first->node)
            next++;
        if (first->node && node_at(work, first->node)->host == first->node)
            emit_history(work, first->node, first, next);
    }
}
