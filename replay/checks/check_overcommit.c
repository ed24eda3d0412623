/* gpu-overcommit and memory-overcommit: a node's runs, or a shared GPU's, take more than it has.
 * They cannot see a node whose size is unknown, or a clash on a node that is only part full. */
#include "replay/checks/clash.h"

typedef struct State {
    uint64_t counted, counted_unsized;     /* stays with unnamed GPUs */
    uint64_t memory_known, memory_unknown; /* stays and shared holds */
} State;

static int64_t whole_gpus_named(const Cluster *cluster, const Stay *stay) {
    int64_t named = 0;
    /* A GPU with two holders counts once, for the first: that clash is a double allocation. */
    for (const Hold *hold = stay->run->holds; hold; hold = hold->next_in_run)
        named += cluster->gpus.items[hold->gpu].node == stay->node &&
                 cluster->gpus.items[hold->gpu].holds == hold;
    return named;
}

static int64_t gpus_of_stay(const Cluster *cluster, const Stay *stay) {
    return stay->unnamed_min + whole_gpus_named(cluster, stay);
}

static int64_t memory_of_stay(const Cluster *cluster, const Stay *stay) {
    return stay->mem_mb;
}

static Draft *begin_node_clash(Judge *judge, CheckId check, const Stay *newcomer, int64_t capacity,
                               int64_t (*amount)(const Cluster *, const Stay *)) {
    const Node *node = &judge->cluster->nodes.items[newcomer->node];
    Draft *draft = clash_begin(judge, check, newcomer->run->start.time, capacity);
    bool wanted = clash_add(judge, newcomer->run, NULL, amount(judge->cluster, newcomer));
    for (const Stay *stay = node->stays; stay && wanted; stay = stay->next_on_node)
        if (stay != newcomer && amount(judge->cluster, stay))
            wanted = clash_add(judge, stay->run, NULL, amount(judge->cluster, stay));
    draft->finding.node = node->name;
    finding_cite(draft, node->declared_ref);
    return draft;
}

static void check_gpu_count(State *state, Judge *judge, const Stay *stay) {
    const Cluster *cluster = judge->cluster;
    const Node *node = &cluster->nodes.items[stay->node];
    if (stay->unnamed_max)
        *(node->gpu_count && stay->run->gpus != UNKNOWN_COUNT ? &state->counted
                                                              : &state->counted_unsized) += 1;
    if (!node->unnamed_min || !node->gpu_count || !gpus_of_stay(cluster, stay))
        return;
    int64_t held = node->unnamed_min;
    VEC_EACH (gpu, &node->gpus)
        held += cluster->gpus.items[*gpu].holder_count > 0;
    if (held <= node->gpu_count)
        return;
    Draft *draft =
        begin_node_clash(judge, CHECK_GPU_OVERCOMMIT, stay, node->gpu_count, gpus_of_stay);
    text_printf(&draft->message, "with job %s, the runs on %s held %lld GPUs, and it has %d",
                judge_text(judge, stay->run->job->id), judge_text(judge, node->name),
                (long long)held, node->gpu_count);
    clash_open(judge);
}

static void check_host_memory(State *state, Judge *judge, const Stay *stay) {
    const Node *node = &judge->cluster->nodes.items[stay->node];
    *(node->mem_mb && stay->mem_mb ? &state->memory_known : &state->memory_unknown) += 1;
    if (!node->mem_mb || !stay->mem_mb || node->mem_taken_mb <= node->mem_mb)
        return;
    Draft *draft =
        begin_node_clash(judge, CHECK_MEMORY_OVERCOMMIT, stay, node->mem_mb, memory_of_stay);
    size_t cited = 0;
    for (const Stay *other = node->stays; other && cited++ < 4; other = other->next_on_node)
        finding_cite(draft, other->run->job->submit_ref);
    text_printf(&draft->message,
                "with job %s, the runs on %s asked for %lld MiB of memory, and it has %d",
                judge_text(judge, stay->run->job->id), judge_text(judge, node->name),
                (long long)node->mem_taken_mb, node->mem_mb);
    finding_cause(judge, stay->mem_mb > node->mem_mb ? "request-too-large" : "memory-not-reserved");
    text_add_string(&draft->explanation,
                    stay->mem_mb > node->mem_mb
                        ? "this request alone is more than the node has"
                        : "the request fits the node alone, but not beside the others");
    clash_open(judge);
}

static void check_gpu_memory(State *state, Judge *judge, const Hold *hold) {
    const Gpu *gpu = &judge->cluster->gpus.items[hold->gpu];
    if (gpu->whole_holders || !gpu->mem_mb || !hold->mem_mb)
        return;
    state->memory_known++;
    if (gpu->holder_count < 2 || gpu->mem_taken_mb <= gpu->mem_mb)
        return;
    Draft *draft = clash_begin(judge, CHECK_MEMORY_OVERCOMMIT, hold->start.time, gpu->mem_mb);
    bool wanted = clash_add(judge, hold->run, hold, hold->mem_mb);
    for (const Hold *other = gpu->holds; other && wanted; other = other->next_on_gpu)
        if (other != hold && other->mem_mb)
            wanted = clash_add(judge, other->run, other, other->mem_mb);
    finding_at_gpu(judge, hold->gpu);
    finding_cause(judge, "memory-not-reserved");
    finding_cite(draft, gpu->declared_ref);
    finding_cite(draft, hold->run->job->submit_ref);
    text_printf(&draft->message,
                "with job %s, the jobs sharing the GPU asked for %lld MiB of its %d",
                judge_text(judge, hold->run->job->id), (long long)gpu->mem_taken_mb, gpu->mem_mb);
    clash_open(judge);
}

static void after_assign(void *state, Judge *judge, const Event *event) {
    for (const Stay *stay = judge->cluster->new_stays; stay; stay = stay->next_in_run) {
        check_gpu_count(state, judge, stay);
        check_host_memory(state, judge, stay);
    }
    for (const Hold *hold = judge->cluster->new_holds; hold && hold->shares;
         hold = hold->next_in_run)
        check_gpu_memory(state, judge, hold);
}

static void finish(void *context, Judge *judge) {
    const State *state = context;
    judge_limit_by_share(judge, CHECK_GPU_OVERCOMMIT, state->counted, state->counted_unsized,
                         "placements without GPU ids lack a GPU count or the node's size; collect "
                         "accounting and the node inventory");
    judge_limit_by_share(judge, CHECK_MEMORY_OVERCOMMIT, state->memory_known, state->memory_unknown,
                         "placements lack the job's host memory or the node's; collect requests "
                         "and the node inventory");
}

const Check check_overcommit = {
    .reports = CHECK_BIT(CHECK_GPU_OVERCOMMIT) | CHECK_BIT(CHECK_MEMORY_OVERCOMMIT),
    .state_size = sizeof(State),
    .after_kinds = KIND_BIT(EVENT_ASSIGN),
    .after = after_assign,
    .finish = finish,
};
