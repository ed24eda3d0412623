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
    search->victim = event_is_preemption(decision)
                         ? cluster_run(checker->cluster, decision->job, decision->run)
                         : NULL;
    search->own = NULL;
    search->is_sustained = false;
    search->counts_gpus = name_table_get(&checker->cluster->counted_types, request->types);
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

/* A lease written ahead of this start is no obstacle; one left from an earlier run is. */
static bool is_leased(const Search *search, const Gpu *gpu) {
    for (size_t i = 0; i < gpu_lease_count(gpu); i++) {
        const Lease *lease = gpu_lease_at(gpu, i);
        bool is_ahead = lease->job == search->job && lease->job_stopped_at == NO_TIME;
        if (lease->expires > search->free_by && !is_ahead)
            return true;
    }
    return false;
}

bool search_gpu_is_free(const Search *search, uint32_t index) {
    const Cluster *cluster = search->checker->cluster;
    const Gpu *gpu = &cluster->gpus.items[index];
    bool only_own = gpu->holder_count == 1 && gpu->holds->run == search->own;
    bool held = (gpu->holder_count > 0 && !only_own) || gpu->booking_count;
    const Node *node = &cluster->nodes.items[gpu->node];
    Time free_since = MAX(gpu->free_since, MAX(node->free_since, node->unbooked_at));
    if (search->is_sustained)
        free_since = MAX(free_since, gpu->listed_at);
    if (held || free_since > search->free_by || is_leased(search, gpu) ||
        awaits_preemptor(search, gpu))
        return false;
    if (search_node_is_withheld(search, gpu->node, true))
        return false;
    return !search->request->shares || gpu_has_room(gpu, search->request, 0, 0);
}

static bool has_grown_lately(const Search *search, const Node *node) {
    bool needs_room = search->counts_gpus || search->request->cpus || search->request->host_mem_mb;
    return needs_room && node->grown_at > search->free_by;
}

bool search_node_has_room(const Search *search, uint32_t index, int64_t freed_cpus,
                          int64_t freed_mem_mb) {
    const Cluster *cluster = search->checker->cluster;
    const Node *node = &cluster->nodes.items[index];
    if (search->is_sustained && has_grown_lately(search, node))
        return false;
    if (cluster->has_bookings) { /* The scheduler goes by these, whatever runs. */
        NodeRoom booked = node_booked_room(node, NO_NAME, search->job);
        return node_has_room(node, search->request, freed_cpus + node->cpus_taken - booked.cpus,
                             freed_mem_mb + node->mem_taken_mb - booked.mem_mb);
    }
    LIST_EACH (allocation, search->own ? search->own->allocations : NULL, next_in_run)
        if (allocation->node == index) {
            freed_cpus += allocation->cpus;
            freed_mem_mb += allocation->mem_mb;
        }
    return node_has_room(node, search->request, freed_cpus, freed_mem_mb);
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
    /* A booking that names no CPUs or memory takes none. */
    bool goes_by_runs = !search->checker->cluster->has_bookings;
    bool cpus_are_unknown =
        request->cpus && (!node->cpus || (goes_by_runs && node->allocations_without_cpus));
    bool memory_is_unknown = request->host_mem_mb &&
                             (!node->mem_mb || (goes_by_runs && node->allocations_without_memory));
    alternative->doubtful |= request->uncertain || cpus_are_unknown || memory_is_unknown;
    const Event *event = node_withheld_since(node, search->free_by, for_idle_gpus);
    if (!event)
        return;
    alternative->may_be_withheld = true;
    alternative->withheld_text = event_detail(event)->text;
    alternative->withheld_ref = event->ref;
}

void search_add_node(Search *search, uint32_t index, int tier) {
    bitset_put(&search->nodes, index, true);
    size_t at = 0;
    while (at < search->tier_limits.count && search->tier_limits.items[at] < tier)
        at++;
    if (at < search->tier_limits.count && search->tier_limits.items[at] == tier)
        return;
    vec_push(&search->tier_limits, tier);
    int *limits = search->tier_limits.items;
    memmove(limits + at + 1, limits + at, (search->tier_limits.count - 1 - at) * sizeof *limits);
    limits[at] = tier;
}

void search_list_nodes(Search *search) {
    search->nodes.count = search->tier_limits.count = 0;
    BITSET_EACH (gpu, &search->candidates)
        search_add_node(search, search->checker->cluster->gpus.items[gpu].node,
                        tier_of(&search->tiers, gpu));
}

static bool has_enough_counted(const Search *search, uint32_t index, int tier, Alternative *found) {
    if (search_node_tier(search, index) > tier || search_node_is_withheld(search, index, true) ||
        search_counted_free(search, index) < request_gpus_a_node(search->request) ||
        !search_node_has_room(search, index, 0, 0))
        return false;
    found->node = index;
    search_doubt_node(search, index, true, found);
    return true;
}

/* It adds the node to `found` if it has enough free GPUs of that tier or better. */
static bool has_enough_free(const Search *search, uint32_t index, int tier, Alternative *found) {
    if (search->counts_gpus)
        return has_enough_counted(search, index, tier, found);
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
    if (found->gpu == NO_INDEX) {
        found->node = index;
        found->gpu = shown;
    }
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
        best->node = cluster->gpus.items[gpu].node;
        best->tier = tier;
        best->assumes_silence = !cluster->gpus.items[gpu].seen_in_use;
        if (tier == best_possible && !best->assumes_silence)
            break;
    }
    return best->gpu != NO_INDEX;
}

static bool find_on_listed_nodes(const Search *search, Alternative *best) {
    VEC_EACH (tier, &search->tier_limits)
        if (find_at_tier(search, *tier, true, best) || find_at_tier(search, *tier, false, best))
            return true;
    return false;
}

bool search_free_placement(Search *search, int tier_to_beat, Alternative *best) {
    const Cluster *cluster = search->checker->cluster;
    if (search->counts_gpus) {
        search_list_counted_nodes(search, tier_to_beat);
        return find_on_listed_nodes(search, best);
    }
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
    return find_on_listed_nodes(search, best);
}

static void cite_place(Checker *checker, const Alternative *alternative) {
    Draft *draft = &checker->draft;
    if (alternative->gpu == NO_INDEX) {
        finding_cite(draft, checker->cluster->nodes.items[alternative->node].declared_ref);
        return;
    }
    const Gpu *gpu = &checker->cluster->gpus.items[alternative->gpu];
    finding_cite(draft, gpu->declared_ref);
    if (!alternative->victim)
        finding_cite(draft, gpu->freed_ref);
    finding_rest_on_gpu(draft, gpu, gpu->free_since);
}

void alternative_cite(Checker *checker, const Alternative *alternative) {
    Draft *draft = &checker->draft;
    finding_cite(draft, alternative->victim_submit);
    finding_cite(draft, alternative->victim_start);
    cite_place(checker, alternative);
    draft->finding.assumes_silence = alternative->assumes_silence;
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
