/* Builds the table of candidates at one decision, and compares the recorded choice with the
 * corrected allocator's. */
#include "analysis/explain/explain_internal.h"

enum { SHORT_TABLE = 24, RANKED_ROWS = 5, RULED_OUT_ROWS = 2 };

typedef struct ScoredCandidate {
    Candidate row;
    Score score;
} ScoredCandidate;

/* A decision keeps every GPU until it is known which were chosen. */
typedef struct OpenDecision {
    Decision decision;
    VEC(ScoredCandidate) rated;
    size_t known_gpus; /* those that the logs had shown by then */
} OpenDecision;

const char *why_allocator_cannot_decide(const ClusterView *view, const Job *job) {
    if (job->request->gpus == UNKNOWN_COUNT)
        return "the logs do not show what the job asked for";
    if (job->request->gpus && (view->unnamed_runs || view->cluster->gpus.count == 0))
        return "the logs do not name every GPU that was held";
    return NULL;
}

static int32_t gpus_a_node(const Request *request) {
    return MAX(request->gpus / MAX(request->nodes, 1), 1);
}

static void describe_holder(Candidate *row, const Run *run) {
    row->holder = run->job->id;
    row->holder_priority = request_written_priority(run->request);
    row->held_since = run->start.time;
    if (run->stopping)
        row->holder_state = "stopping";
    else
        row->holder_state = run->suspended ? "suspended" : NULL;
}

static Standing standing_of_eligible(const ClusterView *view, const Gpu *gpu, bool available) {
    const Node *node = &view->cluster->nodes.items[gpu->node];
    if (!available)
        return gpu->holds ? STANDING_HELD : STANDING_LEASED;
    if (view->placement.victims.count)
        return STANDING_PREEMPTIBLE;
    if (!node_has_room(node, view->chooser.request, 0, 0))
        return STANDING_NO_ROOM;
    bool unplaced = view->cluster->nodes.items[NAMELESS_NODE].unnamed_max;
    return node->unnamed_max || unplaced ? STANDING_UNKNOWN : STANDING_FREE;
}

static ScoredCandidate rate_gpu(ClusterView *view, uint32_t index, Name victim) {
    static const Standing ruled_out[] = {[MISFIT_UNHEALTHY] = STANDING_UNHEALTHY,
                                         [MISFIT_TYPE] = STANDING_WRONG_TYPE,
                                         [MISFIT_MEMORY] = STANDING_TOO_SMALL,
                                         [MISFIT_PLACE] = STANDING_NOT_ALLOWED};
    const Cluster *cluster = view->cluster;
    const Gpu *gpu = &cluster->gpus.items[index];
    Chooser *chooser = &view->chooser;
    Misfit misfit = fit_gpu(&chooser->fit, chooser->request, index);
    bool available = misfit <= MAY_FIT && chooser_rate(chooser, index, &view->placement);
    Candidate row = {
        gpu->key,
        cluster->nodes.items[gpu->node].name,
        gpu->id,
        gpu->type,
        gpu->mem_mb,
        misfit > MAY_FIT ? ruled_out[misfit] : standing_of_eligible(view, gpu, available),
        .tier = tier_of(&chooser->tiers, index),
        .holders = gpu->holder_count,
        .leased_to = lease_is_live(&gpu->lease, cluster->now) ? gpu->lease.job : NO_NAME};
    const Hold *hold = row.standing == STANDING_PREEMPTIBLE
                           ? cluster_hold(cluster, gpu, view->placement.victims.items[0]->job->id)
                           : gpu->holds;
    if (cluster_hold(cluster, gpu, victim))
        hold = cluster_hold(cluster, gpu, victim);
    if (hold) {
        describe_holder(&row, hold->run);
        const Hold *other = hold == gpu->holds ? hold->next_on_gpu : gpu->holds;
        row.other_holder = other ? other->job : NO_NAME;
        row.holder_unleased = cluster->has_leases && !hold_is_leased(cluster, hold);
    }
    return (ScoredCandidate){row, available ? view->placement.score : (Score){.first_gpu = index}};
}

static Standing standing_of_counted(ClusterView *view, uint32_t index) {
    const Node *node = &view->cluster->nodes.items[index];
    const Request *request = view->chooser.request;
    int32_t wanted = gpus_a_node(request);
    if (request->types && node->type &&
        !names_list_has(view->cluster->names, request->types, node->type))
        return STANDING_WRONG_TYPE;
    if (!fit_allows_node(&view->chooser.fit, request, index))
        return STANDING_NOT_ALLOWED;
    if (!node->healthy)
        return STANDING_UNHEALTHY;
    if (node->gpu_count && node->gpu_count < wanted)
        return STANDING_TOO_FEW;
    if (node->gpu_count && node->gpu_count - node->unnamed_min < wanted)
        return STANDING_HELD;
    if (!node_has_room(node, request, 0, 0))
        return STANDING_NO_ROOM;
    return node->gpu_count - node->unnamed_max >= wanted ? STANDING_FREE : STANDING_UNKNOWN;
}

static ScoredCandidate rate_counted(ClusterView *view, uint32_t index) {
    const Node *node = &view->cluster->nodes.items[index];
    Candidate row = {.node = node->name,
                     .type = node->type,
                     .standing = standing_of_counted(view, index),
                     .tier = UNRANKED};
    for (const NodeAllocation *allocation = node->allocations; allocation;
         allocation = allocation->next_on_node)
        if (allocation->unnamed_max) {
            row.holders++;
            describe_holder(&row, allocation->run);
        }
    return (ScoredCandidate){row, {.first_gpu = (uint32_t)view->cluster->gpus.count + index}};
}

/* `rated` is still by GPU index. */
static void rule_out_small_nodes(const ClusterView *view, ScoredCandidate *rated) {
    VEC_EACH (node, &view->cluster->nodes) {
        int32_t usable = 0;
        VEC_EACH (gpu, &node->gpus)
            usable += rated[*gpu].row.standing <= STANDING_UNKNOWN;
        VEC_EACH (gpu, &node->gpus)
            if (usable < gpus_a_node(view->chooser.request) &&
                rated[*gpu].row.standing <= STANDING_UNKNOWN)
                rated[*gpu].row.standing = STANDING_TOO_FEW;
    }
}

static const Ranking *ranking_for(const Policy *policy, Standing standing) {
    return standing == STANDING_FREE ? &policy->placement : &policy->victims;
}

static int compare_rated(const void *left, const void *right, void *policy) {
    const ScoredCandidate *a = left, *b = right;
    if (a->row.standing != b->row.standing)
        return COMPARE(a->row.standing, b->row.standing);
    if (a->row.standing < STANDING_UNKNOWN)
        return score_compare(&a->score, &b->score, ranking_for(policy, a->row.standing));
    int order = COMPARE(a->row.tier, b->row.tier);
    return order ? order : COMPARE(a->score.first_gpu, b->score.first_gpu);
}

/* `victim` is the job that the scheduler preempted first, or NO_NAME. */
static void rate_all(ClusterView *view, OpenDecision *open, const Job *job, Name victim) {
    const Cluster *cluster = view->cluster;
    chooser_consider(&view->chooser, job);
    for (uint32_t gpu = 0; gpu < cluster->gpus.count; gpu++)
        vec_push(&open->rated, rate_gpu(view, gpu, victim));
    if (open->rated.count && !job->request->shares)
        rule_out_small_nodes(view, open->rated.items);
    for (uint32_t index = NAMELESS_NODE + 1; index < cluster->nodes.count; index++) {
        const Node *node = &cluster->nodes.items[index];
        if (!node->gpus.count && (node->gpu_count || node->unnamed_max))
            vec_push(&open->rated, rate_counted(view, index));
    }
    if (open->rated.count)
        qsort_r(open->rated.items, open->rated.count, sizeof(ScoredCandidate), compare_rated,
                &view->chooser.policy);
}

static void add_node(Assignment *assignment, const Cluster *cluster, uint32_t node) {
    if (node != NAMELESS_NODE)
        vec_push(&assignment->nodes, cluster->nodes.items[node].name);
}

static void ask_allocator(ClusterView *view, Decision *decision, const Job *job) {
    const Cluster *cluster = view->cluster;
    bool is_running = job->runs && !job->runs->stopping;
    decision->because =
        is_running ? "the job had started already" : why_allocator_cannot_decide(view, job);
    if (decision->because) {
        decision->agreement = AGREEMENT_UNKNOWN;
        return;
    }
    if (!chooser_place(&view->chooser, job, NULL, &view->placement)) {
        decision->agreement = AGREEMENT_WOULD_WAIT;
        return;
    }
    decision->agreement = AGREEMENT_DIFFERENT; /* compare_choices may yet find that it is not. */
    VEC_EACH (gpu, &view->placement.gpus)
        vec_push(&decision->corrected.gpus, cluster->gpus.items[*gpu].key);
    VEC_EACH (node, &view->placement.nodes)
        add_node(&decision->corrected, cluster, *node);
    VEC_EACH (victim, &view->placement.victims)
        vec_push(&decision->corrected.victims, (*victim)->job->id);
}

static const char *caveat_for(const Cluster *cluster, const Request *request, const Event *event) {
    if (request->uncertain)
        return "the job may have constraints that the logs do not show";
    if (cluster->incomplete)
        return "the logs begin mid-way or have a gap, so a GPU shown as free may have been held";
    if (event->early || event->late)
        return "the stamps are coarse, so events near this one may have come in another order";
    return NULL;
}

Decision *decision_open(ClusterView *view, const Job *job, const Event *event) {
    OpenDecision *open = xcalloc(1, sizeof *open);
    open->decision = (Decision){
        event->time,  event->ref,         job->id,
        job->request, .started = NO_TIME, .caveat = caveat_for(view->cluster, job->request, event)};
    open->known_gpus = view->cluster->gpus.count;
    if (job->request->gpus != 0)
        rate_all(view, open, job, event_is_preemption(event) ? event->job : NO_NAME);
    ask_allocator(view, &open->decision, job);
    return &open->decision;
}

static bool has_name(const NameVec *names, Name name) {
    VEC_EACH (item, names)
        if (*item == name)
            return true;
    return false;
}

static bool same_names(const NameVec *a, const NameVec *b) {
    VEC_EACH (name, a)
        if (!has_name(b, *name))
            return false;
    return a->count == b->count;
}

static bool is_assigned(const Assignment *assignment, const Candidate *row) {
    return row->key ? has_name(&assignment->gpus, row->key)
                    : has_name(&assignment->nodes, row->node);
}

/* Explains a difference by the worst GPU of each choice. */
static void compare_gpus(const Policy *policy, Decision *decision, const ScoredCandidate *actual,
                         const ScoredCandidate *expected) {
    static const char *const reasons[] = {
        [RANK_TIER] = "it suits the job's preferences better",
        [RANK_SMALLEST_MEMORY] = "it leaves the larger GPU for other jobs",
        [RANK_VICTIM_PRIORITY] = "its victim has a lower priority",
        [RANK_FEWEST_VICTIMS] = "it takes fewer victims",
        [RANK_LATEST_START] = "its victim loses less work"};
    if (decision->recorded.victims.count && !decision->corrected.victims.count) {
        decision->because = "nobody had to be preempted";
    } else if (actual->row.standing != expected->row.standing) {
        decision->because = "the job got a GPU that was still held, or ruled out";
    } else {
        Score got = actual->score, best = expected->score;
        got.keys[RANK_FEWEST_VICTIMS] = (double)decision->recorded.victims.count;
        best.keys[RANK_FEWEST_VICTIMS] = (double)decision->corrected.victims.count;
        const Ranking *ranking = ranking_for(policy, expected->row.standing);
        const RankKey *key = ranking->keys, *end = key + ranking->count;
        while (key < end && best.keys[*key] == got.keys[*key])
            key++;
        if (key == end)
            decision->agreement = AGREEMENT_EQUAL;
        else if (best.keys[*key] < got.keys[*key])
            decision->because = reasons[*key];
    }
}

static void compare_choices(const ClusterView *view, OpenDecision *open) {
    Decision *decision = &open->decision;
    const Assignment *recorded = &decision->recorded, *corrected = &decision->corrected;
    const ScoredCandidate *actual = NULL, *expected = NULL;
    VEC_EACH (rated, &open->rated) {
        actual = rated->row.chosen ? rated : actual;
        expected = rated->row.expected ? rated : expected;
    }
    bool same_victims = same_names(&recorded->victims, &corrected->victims);
    bool same_gpus = same_names(&recorded->gpus, &corrected->gpus);
    bool same_place = recorded->gpus.count || same_names(&recorded->nodes, &corrected->nodes);
    if (same_victims && !decision->run) /* The job never started, so only its victims count. */
        decision->agreement = AGREEMENT_SAME;
    else if (same_victims && same_gpus)
        decision->agreement = same_place ? AGREEMENT_SAME : AGREEMENT_EQUAL;
    else if (actual && expected && recorded->gpus.count == corrected->gpus.count)
        compare_gpus(&view->chooser.policy, decision, actual, expected);
}

static void keep_rows(const ClusterView *view, OpenDecision *open) {
    Decision *decision = &open->decision;
    bool all = view->all_rows || open->rated.count <= SHORT_TABLE;
    VEC_EACH (rated, &open->rated) {
        Candidate *row = &rated->row;
        bool ranked = row->standing < STANDING_UNKNOWN;
        row->rank = ranked && row->key ? (uint32_t)(rated - open->rated.items) + 1 : 0;
        bool is_early = decision->tally[row->standing]++ < (ranked ? RANKED_ROWS : RULED_OUT_ROWS);
        bool is_involved =
            row->chosen || row->expected || has_name(&decision->recorded.victims, row->holder);
        if (all || is_early || is_involved)
            vec_push(&decision->rows, *row);
    }
    vec_free(&open->rated);
}

/* Why the start cannot be compared with the corrected allocator's choice, or NULL. */
static const char *why_start_is_incomparable(const Cluster *cluster, const OpenDecision *open,
                                             const Run *run) {
    for (const Hold *hold = run->holds; hold; hold = hold->next_in_run) {
        if (hold->gpu >= open->known_gpus)
            return "the logs do not list the GPUs, and first show the job's at this start";
        if (hold->shares > run->shares)
            return "the job got one shared GPU more than once, which it does not model";
    }
    for (const NodeAllocation *allocation = run->allocations; allocation;
         allocation = allocation->next_in_run) {
        if (allocation->unnamed_max)
            return "the logs do not name the GPUs that the job got";
        for (const NodeAllocation *other = cluster->nodes.items[allocation->node].allocations;
             other; other = other->next_on_node)
            if (other->run->suspended && open->decision.agreement == AGREEMENT_WOULD_WAIT)
                return "a suspended job made room on the node, and it does not model suspension";
    }
    return NULL;
}

static void record_start(const Cluster *cluster, OpenDecision *open, const Run *run) {
    Decision *decision = &open->decision;
    decision->run = run->number;
    decision->started = run->start.time;
    for (const Hold *hold = run->holds; hold; hold = hold->next_in_run)
        vec_push(&decision->recorded.gpus, cluster->gpus.items[hold->gpu].key);
    for (const NodeAllocation *allocation = run->allocations; allocation;
         allocation = allocation->next_in_run)
        add_node(&decision->recorded, cluster, allocation->node);
    const char *obstacle = why_start_is_incomparable(cluster, open, run);
    if (obstacle && decision->agreement != AGREEMENT_UNKNOWN) {
        decision->agreement = AGREEMENT_UNKNOWN;
        decision->because = obstacle;
    }
}

void decision_close(const ClusterView *view, Decision *decision, const Run *run) {
    OpenDecision *open = (OpenDecision *)decision;
    if (run)
        record_start(view->cluster, open, run);
    if (decision->agreement == AGREEMENT_UNKNOWN)
        decision->corrected.gpus.count = decision->corrected.nodes.count =
            decision->corrected.victims.count = 0;
    VEC_EACH (rated, &open->rated) {
        rated->row.chosen = is_assigned(&decision->recorded, &rated->row);
        rated->row.expected = is_assigned(&decision->corrected, &rated->row);
    }
    if (decision->agreement == AGREEMENT_DIFFERENT)
        compare_choices(view, open);
    keep_rows(view, open);
}

static void assignment_free(Assignment *assignment) {
    vec_free(&assignment->gpus);
    vec_free(&assignment->nodes);
    vec_free(&assignment->victims);
}

void decision_free(Decision *decision) {
    assignment_free(&decision->recorded);
    assignment_free(&decision->corrected);
    vec_free(&decision->rows);
    free(decision);
}
