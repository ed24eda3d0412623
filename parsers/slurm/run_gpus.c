/* Which GPUs a run had. Each node is taken from the best source that covers it: the controller's
 * log, then slurmd's, then a poll, then the Prolog. Where none does, the GPUs are only counted. */
#include "parsers/slurm/run.h"

static void list_nodes(Work *work, SlurmJob *job, const SlurmRun *run) {
    job->nodes.count = 0;
    NODES_EACH (node, slurm_nodes(work->site, run->nodes))
        vec_push(&job->nodes, *node);
    ON_NODES_EACH (on_node, job, run)
        if (!run->nodes)
            vec_push(&job->nodes, on_node->node);
}

/* Nodes that a better source has settled have a `pass` from `settled` up to before `current`. */
typedef struct Merge {
    uint32_t settled, current;
    Ref ref;
} Merge;

static void take_grant(Work *work, SlurmJob *job, Merge *merge, Grant grant, NodeId node) {
    GRANT_EACH (granted, work->site, grant) {
        GrantItem taken = *granted;
        taken.node = node ? node : granted->node;
        if (!taken.node && granted->position >= job->nodes.count)
            continue;
        taken.node = taken.node ? taken.node : job->nodes.items[granted->position];
        uint32_t *pass = &node_at(work, taken.node)->pass;
        if (*pass < merge->settled || (*pass > merge->settled && *pass < merge->current))
            continue;
        *pass = merge->current;
        merge->ref = merge->ref.source ? merge->ref : grant.ref;
        vec_push(&job->grant_items, taken);
    }
}

static void take_node_grants(Work *work, SlurmJob *job, const SlurmRun *run, Merge *merge,
                             bool prolog) {
    merge->current = ++work->site->pass;
    for (uint32_t entry = run->grants; entry; entry = job->grants.items[entry - 1].next) {
        const JobFact *fact = job->grants.items[entry - 1].fact;
        if ((fact->kind == FACT_LAUNCH) == prolog)
            take_grant(work, job, merge, fact->grant, fact->node);
    }
}

static int compare_grant_items(const void *a, const void *b, void *context) {
    const GrantItem *left = a, *right = b;
    const Work *work = context;
    int order = left->node == right->node
                    ? 0
                    : strverscmp(names_text(work->names, node_at(work, left->node)->name),
                                 names_text(work->names, node_at(work, right->node)->name));
    order = order ? order : COMPARE(left->index, right->index);
    return order ? order : COMPARE(left->type, right->type);
}

/* Each step's block repeats the job's GPUs. */
static void drop_repeats(Work *work, SlurmJob *job) {
    if (job->grant_items.count < 2)
        return;
    qsort_r(job->grant_items.items, job->grant_items.count, sizeof(GrantItem), compare_grant_items,
            work);
    size_t kept = 1;
    for (size_t i = 1; i < job->grant_items.count; i++) {
        const GrantItem *granted = &job->grant_items.items[i],
                        *last = &job->grant_items.items[kept - 1];
        if (granted->node != last->node || granted->index != last->index ||
            (granted->index == NO_GPU && granted->type != last->type))
            job->grant_items.items[kept++] = *granted;
    }
    job->grant_items.count = kept;
}

/* Leaves the nodes that no source covers with a `pass` of `settled`. */
static Merge gather_grant_items(Work *work, SlurmJob *job, const SlurmRun *run) {
    Merge merge = {.settled = ++work->site->pass};
    job->grant_items.count = 0;
    VEC_EACH (node, &job->nodes)
        node_at(work, *node)->pass = merge.settled;
    merge.current = ++work->site->pass;
    take_grant(work, job, &merge, run->logged_grant, 0);
    take_node_grants(work, job, run, &merge, false);
    merge.current = ++work->site->pass;
    take_grant(work, job, &merge, run->polled_grant, 0);
    take_node_grants(work, job, run, &merge, true);
    drop_repeats(work, job);
    return merge;
}

static void add_counted(Work *work, Text *list, NodeId node, int64_t count) {
    text_add_item(list, names_slice(work->names, host_name(work, node)));
    if (count == UNKNOWN_COUNT)
        return;
    text_add_char(list, ':');
    text_add_int(list, count);
}

/* A grant also shows what type the GPU was at that moment. */
static void record_gpu_type(Work *work, const GrantItem *granted, Moment at) {
    if (!granted->type)
        return;
    SlurmGpu *gpu = slurm_gpu(work, granted->node, granted->index);
    slurm_gpu_meet_type(gpu, granted->type);
    if (gpu->was_granted && !gpu->type_varies)
        return;
    gpu->was_granted = true;
    slurm_add_node_record(work->site, granted->node, granted->index, at)->type = granted->type;
}

static Name name_gpus(Work *work, const SlurmJob *job, const SlurmRun *run, RunGpus *holding) {
    Name only = NO_NAME;
    work->text.count = 0;
    VEC_EACH (granted, &job->grant_items) {
        if (granted->shared && granted->amount)
            holding->shares =
                holding->shares ? MIN(holding->shares, granted->amount) : granted->amount;
        if (granted->index == NO_GPU)
            continue;
        only = slurm_physical_gpu(work, granted->node, granted->index)->key;
        text_add_item(&work->text, names_slice(work->names, only));
        holding->count++;
        record_gpu_type(work, granted, (Moment){run->start.time, .ref = holding->ref});
    }
    return holding->count > 1 ? names_add(work->names, text_slice(&work->text)) : only;
}

/* Lists the nodes whose GPUs are counted by a grant, or that a grant gives none. */
static void list_counted(Work *work, const SlurmJob *job, RunGpus *holding) {
    for (size_t first = 0, end = 0; first < job->grant_items.count; first = end) {
        NodeId node = job->grant_items.items[first].node;
        int32_t unnamed = 0, named = 0;
        for (; end < job->grant_items.count && job->grant_items.items[end].node == node; end++) {
            const GrantItem *granted = &job->grant_items.items[end];
            named += granted->index != NO_GPU;
            unnamed += granted->index != NO_GPU ? 0
                       : granted->shared        ? granted->amount > 0
                                                : granted->amount;
            unnamed = MIN(unnamed, MAX_GPUS_A_NODE);
        }
        /* Beside named GPUs, a bare count comes from a damaged block, and may repeat them. */
        if (named)
            continue;
        add_counted(work, &work->text, node, unnamed);
        holding->count += unnamed;
    }
}

/* How many GPUs the run had in all, by accounting or else by its request. */
static int32_t counted_total(Work *work, const SlurmJob *job, const SlurmRun *run,
                             RunGpus *holding) {
    int32_t nodes = (int32_t)MAX(job->nodes.count, 1);
    if (run->allocated.gpus)
        return run->allocated.gpus;
    if (run->allocated.shares || run->requested.shares_a_node) {
        holding->shares = holding->shares         ? holding->shares
                          : run->allocated.shares ? MAX(run->allocated.shares / nodes, 1)
                                                  : run->requested.shares_a_node;
        return nodes;
    }
    if (run->accounted_no_gpus && !known(run->forgotten) && !holding->count) {
        holding->doubt = "only AllocTRES shows that the job got no GPU";
        return 0;
    }
    int32_t asked = slurm_requested_gpus(&run->requested, job->nodes.count);
    bool is_stale = (run->was_updated && !run->has_final_request) ||
                    (run->nodes && (size_t)run->requested.nodes > job->nodes.count &&
                     !run->requested.gpus_a_node);
    if (is_stale && asked > 0)
        return UNKNOWN_COUNT;
    bool untouched = run->accounted && run->allocated.cpus && work->site->config.tracks_gpus;
    return asked == UNKNOWN_COUNT && untouched ? 0 : asked;
}

static void list_uncovered(Work *work, const SlurmJob *job, const SlurmRun *run, uint32_t uncovered,
                           RunGpus *holding) {
    size_t count = 0;
    bool gpuless = true;
    VEC_EACH (id, &job->nodes) {
        count += node_at(work, *id)->pass == uncovered;
        gpuless = gpuless && (node_at(work, *id)->pass != uncovered || node_at(work, *id)->no_gpus);
    }
    if (!count && job->nodes.count)
        return;
    int32_t total = counted_total(work, job, run, holding);
    total = total == UNKNOWN_COUNT && gpuless && count ? holding->count : total;
    int64_t rest = total == UNKNOWN_COUNT ? UNKNOWN_COUNT : MAX(total - holding->count, 0);
    /* Only --gres and --gpus-per-node promise an even split. */
    bool even = rest == 0 || count == 1 || holding->shares ||
                rest == (int64_t)run->requested.gpus_a_node * (int64_t)count;
    VEC_EACH (id, &job->nodes)
        if (node_at(work, *id)->pass == uncovered)
            add_counted(work, &work->text, *id,
                        rest != UNKNOWN_COUNT && even ? rest / (int64_t)MAX(count, 1)
                                                      : UNKNOWN_COUNT);
    holding->count = total == UNKNOWN_COUNT ? UNKNOWN_COUNT : MAX(total, holding->count);
}

/* There is a block for each type of GPU, and nothing in a log shows that all of them are there. The
 * Prolog is told of only one type. */
static void allow_for_short_grant(Work *work, const SlurmJob *job, const SlurmRun *run,
                                  RunGpus *holding) {
    if (holding->shares || holding->count == UNKNOWN_COUNT)
        return;
    if (run->allocated.gpus > holding->count) {
        holding->count = run->allocated.gpus;
        work->text.count = 0;
        VEC_EACH (node, &job->nodes)
            add_counted(work, &work->text, *node, UNKNOWN_COUNT);
    } else if (!run->allocated.gpus && !run->accounted_no_gpus && !run->polled_grant.count &&
               holding->count < slurm_requested_gpus(&run->requested, job->nodes.count)) {
        holding->doubt = "the lines that show too few GPUs may not name them all";
    }
}

RunGpus slurm_run_gpus(Work *work, SlurmJob *job, const SlurmRun *run) {
    list_nodes(work, job, run);
    Merge merge = gather_grant_items(work, job, run);
    RunGpus holding = {.ref = merge.ref};
    holding.gpus = name_gpus(work, job, run, &holding);
    work->text.count = 0;
    list_counted(work, job, &holding);
    list_uncovered(work, job, run, merge.settled, &holding);
    if (job->grant_items.count)
        allow_for_short_grant(work, job, run, &holding);
    holding.nodes = names_add(work->names, text_slice(&work->text));
    return holding;
}
