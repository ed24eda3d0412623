/* This file searches for a free placement, and has what both searches need. */
#include "core/checks/alternative.h"

bool search_begin(Search *search, Checker *checker, const Request *request, Name job,
                  const Event *decision) {
    const Policy *policy = &checker->options.policy;
    if (request->gpus <= 0 || event_earliest(decision) == NO_TIME)
        return false;
    search->checker = checker;
    search->request = request;
    search->job = job;
    search->own = NULL;
    search->free_by = event_earliest(decision);
    if (!event_is_exact(decision))
        search->free_by -=
            policy->settle + (decision->flags & EVENT_OTHER_CLOCK ? policy->clock_skew : 0);
    search->tiers = fit_tiers(&checker->fit, request);
    fit_eligible(&checker->fit, request, false, &search->eligible);
    return true;
}

void search_free(Search *search) {
    vec_free(&search->eligible);
    vec_free(&search->candidates);
    vec_free(&search->nodes);
    vec_free(&search->tier_limits);
    vec_free(&search->evictions);
}

/* Between a preemption and the preemptor's start, the GPU is idle but spoken for. */
static bool awaits_preemptor(const Search *search, const Gpu *gpu) {
    if (!gpu->cleared_for || gpu->cleared_for == search->job)
        return false;
    const Job *job = cluster_job(search->checker->cluster, gpu->cleared_for);
    return job && job->preempting && job->state == JOB_WAITING;
}

bool search_gpu_is_free(const Search *search, uint32_t index) {
    const Cluster *cluster = search->checker->cluster;
    const Gpu *gpu = &cluster->gpus.items[index];
    bool only_own = gpu->holder_count == 1 && gpu->holds->run == search->own;
    /* A lease written ahead of this start is no obstacle; one left from an earlier run is. */
    bool ahead = gpu->lease.job == search->job && gpu->lease.job_stopped_at == NO_TIME;
    bool leased = gpu->lease.present && gpu->lease.expires > search->free_by && !ahead;
    bool held = gpu->holder_count > 0 && !only_own;
    Time free_since = MAX(gpu->free_since, cluster->nodes.items[gpu->node].free_since);
    if (held || leased || free_since > search->free_by || awaits_preemptor(search, gpu))
        return false;
    if (search_node_is_withheld(search, gpu->node, true))
        return false;
    return !search->request->shares || gpu_has_room(gpu, search->request, 0, 0);
}

bool search_node_has_room(const Search *search, uint32_t node, int64_t freed_cpus,
                          int64_t freed_mem_mb) {
    LIST_EACH (allocation, search->own ? search->own->allocations : NULL, next_in_run)
        if (allocation->node == node) {
            freed_cpus += allocation->cpus;
            freed_mem_mb += allocation->mem_mb;
        }
    return node_has_room(&search->checker->cluster->nodes.items[node], search->request, freed_cpus,
                         freed_mem_mb);
}

bool search_node_is_withheld(const Search *search, uint32_t index, bool for_idle_gpus) {
    const Node *node = &search->checker->cluster->nodes.items[index];
    const Event *event = node_withheld_since(node, search->free_by, for_idle_gpus);
    return event && !(event->flags & EVENT_DOUBT);
}

void search_doubt_node(const Search *search, uint32_t index, bool for_idle_gpus,
                       Alternative *alternative) {
    const Request *request = search->request;
    const Node *node = &search->checker->cluster->nodes.items[index];
    bool cpus_are_unknown = request->cpus && (!node->cpus || node->allocations_without_cpus);
    bool memory_is_unknown =
        request->host_mem_mb && (!node->mem_mb || node->allocations_without_memory);
    alternative->doubtful |= request->uncertain || cpus_are_unknown || memory_is_unknown;
    const Event *event = node_withheld_since(node, search->free_by, for_idle_gpus);
    if (!event)
        return;
    alternative->may_be_withheld = true;
    alternative->withheld_text = event_detail(event)->text;
    alternative->withheld_ref = event->ref;
}

static int compare_tiers(const void *a, const void *b) {
    return COMPARE(*(const int *)a, *(const int *)b);
}

void search_list_nodes(Search *search) {
    search->nodes.count = search->tier_limits.count = 0;
    BITSET_EACH (gpu, &search->candidates) {
        bitset_put(&search->nodes, search->checker->cluster->gpus.items[gpu].node, true);
        int tier = tier_of(&search->tiers, gpu);
        size_t at = 0;
        while (at < search->tier_limits.count && search->tier_limits.items[at] != tier)
            at++;
        if (at == search->tier_limits.count)
            vec_push(&search->tier_limits, tier);
    }
    vec_sort(&search->tier_limits, compare_tiers);
}

/* It adds the node to `found` if it has enough free GPUs of that tier or better. */
static bool has_enough_free(const Search *search, uint32_t index, int tier, Alternative *found) {
    const Cluster *cluster = search->checker->cluster;
    const Node *node = &cluster->nodes.items[index];
    /* GPUs that are held but not named could be any of the free ones. */
    int64_t wanted = request_gpus_a_node(search->request) + node->unnamed_max, free_gpus = 0,
            seen = 0;
    uint32_t shown = NO_INDEX;
    VEC_EACH (gpu, &node->gpus) {
        if (!bitset_has(&search->candidates, *gpu) || tier_of(&search->tiers, *gpu) > tier)
            continue;
        free_gpus++;
        seen += cluster->gpus.items[*gpu].seen_in_use;
        if (shown == NO_INDEX || (seen == 1 && cluster->gpus.items[*gpu].seen_in_use))
            shown = *gpu;
        if (seen >= wanted)
            break;
    }
    if (free_gpus < wanted || !search_node_has_room(search, index, 0, 0))
        return false;
    found->gpu = found->gpu == NO_INDEX ? shown : found->gpu;
    found->assumes_silence = found->assumes_silence || seen < wanted;
    search_doubt_node(search, index, true, found);
    return true;
}

/* With `sure`, it skips the nodes that would leave the finding in doubt. */
static bool find_at_tier(const Search *search, int tier, bool sure, Alternative *best) {
    *best = (Alternative){.victim_priority = -INFINITY, .tier = tier, .gpu = NO_INDEX};
    int32_t nodes = 0;
    BITSET_EACH (node, &search->nodes) {
        Alternative with_node = *best;
        if (!has_enough_free(search, (uint32_t)node, tier, &with_node) ||
            (sure && (alternative_is_in_doubt(&with_node) || with_node.assumes_silence)))
            continue;
        *best = with_node;
        if (++nodes == request_node_count(search->request))
            return true;
    }
    return false;
}

/* The usual case, one GPU and nothing else, needs no look at nodes unless some have unnamed holds
 * or have been withheld. */
static bool find_single_gpu(const Search *search, Alternative *best) {
    const Cluster *cluster = search->checker->cluster;
    *best = (Alternative){
        .victim_priority = -INFINITY, .gpu = NO_INDEX, .doubtful = search->request->uncertain};
    int best_possible = tiers_best_bound(&search->tiers, &search->candidates);
    BITSET_EACH (gpu, &search->candidates) {
        int tier = tier_of(&search->tiers, gpu);
        bool is_better = best->gpu == NO_INDEX || tier < best->tier;
        bool is_surer =
            tier == best->tier && best->assumes_silence && cluster->gpus.items[gpu].seen_in_use;
        if (!(is_better || is_surer) || !search_gpu_is_free(search, (uint32_t)gpu))
            continue;
        best->gpu = (uint32_t)gpu;
        best->tier = tier;
        best->assumes_silence = !cluster->gpus.items[gpu].seen_in_use;
        if (tier == best_possible && !best->assumes_silence)
            break;
    }
    return best->gpu != NO_INDEX;
}

bool search_free_placement(Search *search, int tier_to_beat, Alternative *best) {
    const Cluster *cluster = search->checker->cluster;
    /* A run on an unknown node could be anywhere. */
    if (cluster->nodes.items[NAMELESS_NODE].unnamed_max)
        return false;
    Bitset *candidates = &search->candidates;
    bitset_intersect(candidates, &search->eligible, &cluster->unheld);
    LIST_EACH (hold, search->own ? search->own->holds : NULL, next_in_run)
        bitset_put(candidates, hold->gpu, bitset_has(&search->eligible, hold->gpu));
    tiers_keep_better(&search->tiers, tier_to_beat, candidates);
    if (request_is_simple(search->request) && !cluster->unnamed_max && !cluster->has_withheld_nodes)
        return find_single_gpu(search, best);
    BITSET_EACH (gpu, candidates)
        if (!search_gpu_is_free(search, (uint32_t)gpu))
            bitset_put(candidates, gpu, false);
    search_list_nodes(search);
    VEC_EACH (tier, &search->tier_limits)
        if (find_at_tier(search, *tier, true, best) || find_at_tier(search, *tier, false, best))
            return true;
    return false;
}

void alternative_cite(Checker *checker, const Alternative *alternative) {
    Draft *draft = &checker->draft;
    const Gpu *gpu = &checker->cluster->gpus.items[alternative->gpu];
    finding_cite(draft, alternative->victim_submit);
    finding_cite(draft, alternative->victim_start);
    finding_cite(draft, gpu->declared_ref);
    if (!alternative->victim)
        finding_cite(draft, gpu->freed_ref);
    draft->finding.assumes_silence = alternative->assumes_silence;
    finding_rest_on_gpu(draft, gpu, gpu->free_since);
    if (alternative->may_be_withheld) {
        finding_cite(draft, alternative->withheld_ref);
        finding_doubt(draft, alternative->withheld_text
                                 ? checker_text(checker, alternative->withheld_text)
                                 : "the other node may not have been on offer");
    }
    if (alternative->may_be_exempt)
        finding_doubt(draft, "the other victim may have been exempt from preemption");
    if (alternative->doubtful)
        finding_doubt(draft, "the logs do not show every constraint, so the other placement may "
                             "not have fitted");
}
