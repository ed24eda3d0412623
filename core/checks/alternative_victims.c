/* This file searches for a better set of victims. It counts only GPUs that are free, or have one
 * holder under a live lease in its own name. */
#include "core/checks/alternative.h"

#include <limits.h>

/* Evicting one run would free this many GPUs on a node. */
typedef struct Eviction {
    const NodeAllocation *allocation;
    int32_t gpus;
    uint32_t shown;
} Eviction;

/* A search begins with this in place of the best so far. */
static bool is_none(const Alternative *alternative) {
    return alternative->victim_priority == INFINITY;
}

static inline bool is_better(const Search *search, const Alternative *a, const Alternative *b) {
    if (is_none(a) || is_none(b))
        return !is_none(a);
    RankKey key = alternatives_differ(a, b, &search->ranking);
    if (key != RANK_KEY_COUNT)
        return alternative_cost(a, key) < alternative_cost(b, key);
    if (alternative_is_in_doubt(a) != alternative_is_in_doubt(b))
        return alternative_is_in_doubt(b);
    /* Of equals it names the one that loses least work, as the corrected allocator would. */
    return a->victim_since > b->victim_since;
}

/* Only then can the search stop at the lowest priority that will do. */
static bool goes_by_priority(const Search *search) {
    return search->ranking.keys[0] == RANK_VICTIM_PRIORITY;
}

/* No victim above this priority can make a better choice than `best`. */
static double priority_limit(const Search *search, double max_priority, const Alternative *best) {
    return goes_by_priority(search) ? MIN(max_priority, best->victim_priority) : max_priority;
}

static bool may_preempt(const Search *search, const Request *victim) {
    Fit *fit = &search->checker->fit;
    return search->request->preempts_by_class ? fit_class_allows(fit, search->request, victim)
                                              : fit_may_preempt(fit, search->request, victim);
}

static bool is_evictable(const Search *search, const Run *run, const Event *start, uint32_t node,
                         double max_priority) {
    bool is_past_exemption =
        event_latest(start) <= search->free_by - run->request->exempt_s * SECOND;
    if (search->least_start != NO_TIME && event_earliest(&run->start) < search->least_start)
        return false;
    return run->request->priority <= max_priority && !run->stopping && is_past_exemption &&
           may_preempt(search, run->request) && !search_node_is_withheld(search, node, false);
}

static const Run *evictable_holder(const Search *search, uint32_t index, double max_priority) {
    const Cluster *cluster = search->checker->cluster;
    const Gpu *gpu = &cluster->gpus.items[index];
    if (gpu->holder_count != 1)
        return NULL;
    const Run *run = gpu->holds->run;
    bool evictable = is_evictable(search, run, &gpu->holds->start, gpu->node, max_priority) &&
                     hold_is_leased(cluster, gpu->holds) &&
                     (!search->request->shares || gpu_has_room(gpu, search->request, 0, 0));
    return evictable ? run : NULL;
}

static void add_victim(Alternative *alternative, const Run *run, uint32_t gpu) {
    if (alternative->victim_count++ == 0) {
        alternative->gpu = gpu;
        alternative->victim = run->job->id;
        alternative->victim_submit = run->job->submit_ref;
        alternative->victim_start = run->start.ref;
        alternative->victim_since = run->start.time;
    }
    alternative->victim_priority = MAX(alternative->victim_priority, run->request->priority);
    alternative->doubtful = alternative->doubtful || run->start.flags & EVENT_DOUBT;
    alternative->may_be_exempt |= run->request->maybe_exempt;
}

static Alternative no_victims(const Search *search, uint32_t node, int tier) {
    Alternative alternative = {.victim_priority = -INFINITY, .tier = tier, .node = node};
    search_doubt_node(search, node, false, &alternative);
    return alternative;
}

static void consider(const Search *search, const Alternative *alternative, Alternative *best) {
    if (alternative->victim_count && is_better(search, alternative, best))
        *best = *alternative;
}

static int compare_evictions(const void *left, const void *right) {
    const Eviction *a = left, *b = right;
    return a->gpus != b->gpus ? COMPARE(b->gpus, a->gpus)
                              : COMPARE(a->allocation->run->serial, b->allocation->run->serial);
}

static Eviction eviction_of(const Search *search, const NodeAllocation *allocation, int tier,
                            double max_priority) {
    const Run *run = allocation->run;
    Eviction eviction = {allocation, 0, NO_INDEX};
    if (search->counts_gpus) {
        if (is_evictable(search, run, &run->start, allocation->node, max_priority))
            eviction.gpus = search_counted_held(search, allocation);
        return eviction;
    }
    LIST_EACH (hold, run->holds, next_in_run)
        if (search->checker->cluster->gpus.items[hold->gpu].node == allocation->node &&
            bitset_has(&search->candidates, hold->gpu) &&
            tier_of(&search->tiers, hold->gpu) <= tier)
            eviction.shown = eviction.gpus++ ? eviction.shown : hold->gpu;
    return eviction;
}

static void list_evictions(Search *search, uint32_t node, int tier, double max_priority) {
    const Cluster *cluster = search->checker->cluster;
    search->evictions.count = 0;
    LIST_EACH (allocation, cluster->nodes.items[node].allocations, next_on_node) {
        if (!(allocation->run->request->priority <= max_priority))
            continue;
        Eviction eviction = eviction_of(search, allocation, tier, max_priority);
        if (eviction.gpus)
            vec_push(&search->evictions, eviction);
    }
    vec_sort(&search->evictions, compare_evictions);
}

/* It returns how many GPUs the victims on the node must free. */
static int64_t count_lacking(const Search *search, uint32_t index, int tier,
                             Alternative *alternative) {
    const Cluster *cluster = search->checker->cluster;
    const Node *node = &cluster->nodes.items[index];
    int64_t lacking = request_gpus_a_node(search->request);
    if (search->counts_gpus)
        return lacking - search_counted_free(search, index);
    VEC_EACH (gpu, &node->gpus)
        if (bitset_has(&search->candidates, *gpu) && !cluster->gpus.items[*gpu].holder_count &&
            tier_of(&search->tiers, *gpu) <= tier) {
            lacking--;
            alternative->assumes_silence |= !cluster->gpus.items[*gpu].seen_in_use;
        }
    return lacking + node->unnamed_max;
}

/* Taking the largest evictions first needs the fewest victims. Where the node is also short of CPUs
 * or memory that no longer holds, so only single victims and all of them together are tried. */
static void try_limits(Search *search, uint32_t index, int tier, double max_priority,
                       Alternative *best) {
    if (search->counts_gpus && search_node_tier(search, index) > tier)
        return;
    Alternative alternative = no_victims(search, index, tier);
    int64_t lacking = count_lacking(search, index, tier, &alternative);
    list_evictions(search, index, tier, max_priority);
    bool has_room = search_node_has_room(search, index, 0, 0);
    if (has_room && lacking <= 0 && search->request->nodes > 1)
        *best = alternative;
    Alternative together = alternative;
    int64_t gpus = 0, cpus = 0, mem_mb = 0;
    VEC_EACH (eviction, &search->evictions) {
        Alternative alone = alternative;
        add_victim(&alone, eviction->allocation->run, eviction->shown);
        if (eviction->gpus >= lacking &&
            search_node_has_room(search, index, eviction->allocation->cpus,
                                 eviction->allocation->mem_mb))
            consider(search, &alone, best);
        if (has_room && gpus >= lacking)
            continue;
        add_victim(&together, eviction->allocation->run, eviction->shown);
        gpus += eviction->gpus;
        cpus += eviction->allocation->cpus;
        mem_mb += eviction->allocation->mem_mb;
    }
    together.victim_count += !has_room && together.victim_count ? UNCOUNTED_VICTIMS : 0;
    if (gpus >= lacking && search_node_has_room(search, index, cpus, mem_mb))
        consider(search, &together, best);
}

static double next_priority(const Node *node, double above) {
    double next = INFINITY;
    LIST_EACH (allocation, node->allocations, next_on_node)
        if (allocation->run->request->priority > above)
            next = MIN(next, allocation->run->request->priority);
    return next;
}

static Alternative best_on_node(Search *search, uint32_t index, double max_priority) {
    Alternative best = {.victim_priority = INFINITY};
    const Node *node = &search->checker->cluster->nodes.items[index];
    int32_t candidates = 0;
    VEC_EACH (gpu, &node->gpus)
        candidates += bitset_has(&search->candidates, *gpu);
    if (!search->counts_gpus && candidates < request_gpus_a_node(search->request))
        return best;
    double limit = -INFINITY;
    while (limit <= priority_limit(search, max_priority, &best) && limit < INFINITY) {
        VEC_EACH (tier, &search->tier_limits)
            try_limits(search, index, *tier, limit, &best);
        limit = next_priority(node, limit);
    }
    return best;
}

static int compare_alternatives(const void *a, const void *b, void *search) {
    return is_better(search, b, a) - is_better(search, a, b);
}

/* Over several nodes only the priority is worked out: victims may span nodes. */
static Alternative best_over_nodes(Search *search, double max_priority) {
    VEC(Alternative) found = {0};
    BITSET_EACH (node, &search->nodes)
        vec_push(&found, best_on_node(search, (uint32_t)node, max_priority));
    if (found.count)
        qsort_r(found.items, found.count, sizeof *found.items, compare_alternatives, search);
    size_t wanted = (size_t)search->request->nodes;
    Alternative best = found.items && found.count >= wanted
                           ? found.items[wanted - 1]
                           : (Alternative){.victim_priority = INFINITY};
    for (size_t i = 0; i < MIN(wanted, found.count); i++) {
        best.doubtful = best.doubtful || alternative_is_in_doubt(&found.items[i]);
        best.assumes_silence = best.assumes_silence || found.items[i].assumes_silence;
    }
    best.victim_count += best.victim_count ? UNCOUNTED_VICTIMS : 0;
    best.tier = INT_MAX;
    vec_free(&found);
    return best;
}

/* Only then will a finding name the alternative, so only then do its equals matter. */
static bool beats_victim(const Search *search, const Alternative *alternative) {
    const Run *victim = search->victim;
    if (!victim || !victim->holds)
        return false;
    return alternative->victim_priority < victim->request->priority ||
           alternative->tier < tier_of(&search->tiers, victim->holds->gpu);
}

/* `candidates` are of one level, or else all that are eligible. */
static void scan_holders(Search *search, double max_priority, bool one_level, Alternative *best) {
    const Cluster *cluster = search->checker->cluster;
    int best_possible = tiers_best_bound(&search->tiers, &search->candidates);
    BITSET_EACH (gpu, &search->candidates) {
        double priority = cluster->holders.bounds.items[gpu].priority;
        if (!(priority <= priority_limit(search, max_priority, best)))
            continue;
        int tier = tier_of(&search->tiers, gpu);
        bool settled = !alternative_is_in_doubt(best) || search->request->uncertain;
        if (priority == best->victim_priority && tier >= best->tier && settled) {
            if (one_level && best->tier == best_possible && !beats_victim(search, best))
                return;
            if (tier > best->tier || cluster->holders.bounds.items[gpu].start <= best->victim_since)
                continue;
        }
        const Run *run = evictable_holder(search, (uint32_t)gpu, max_priority);
        if (!run)
            continue;
        Alternative alternative = no_victims(search, cluster->gpus.items[gpu].node, tier);
        add_victim(&alternative, run, (uint32_t)gpu);
        consider(search, &alternative, best);
    }
}

/* The usual case, one GPU and nothing else, needs no look at nodes. */
static Alternative best_single_gpu(Search *search, double max_priority) {
    const HolderIndex *holders = &search->checker->cluster->holders;
    Alternative best = {.victim_priority = INFINITY};
    if (!holders_are_levelled(holders) || !goes_by_priority(search)) {
        bitset_copy(&search->candidates, &search->eligible);
        scan_holders(search, max_priority, false, &best);
        return best;
    }
    for (const HolderLevel *level = holders_next_level(holders, NULL);
         level && level->priority <= max_priority && !best.victim_count;
         level = holders_next_level(holders, level)) {
        bitset_intersect(&search->candidates, &search->eligible, &level->gpus);
        scan_holders(search, max_priority, true, &best);
    }
    return best;
}

/* It lists the eligible GPUs that are free, or could be freed. */
static void list_candidates(Search *search, double max_priority) {
    const Cluster *cluster = search->checker->cluster;
    bitset_copy(&search->candidates, &search->eligible);
    BITSET_EACH (gpu, &search->eligible) {
        bool usable = bitset_has(&cluster->unheld, gpu)
                          ? search_gpu_is_free(search, (uint32_t)gpu)
                          : cluster->holders.bounds.items[gpu].priority <= max_priority &&
                                evictable_holder(search, (uint32_t)gpu, max_priority);
        if (!usable)
            bitset_put(&search->candidates, gpu, false);
    }
}

static Alternative best_of_nodes(Search *search, double max_priority) {
    if (search->counts_gpus) {
        search_list_counted_nodes(search, INT_MAX);
    } else {
        list_candidates(search, max_priority);
        search_list_nodes(search);
    }
    if (search->request->nodes > 1)
        return best_over_nodes(search, max_priority);
    Alternative best = {.victim_priority = INFINITY};
    BITSET_EACH (node, &search->nodes) {
        Alternative on_node =
            best_on_node(search, (uint32_t)node, priority_limit(search, max_priority, &best));
        consider(search, &on_node, &best);
    }
    return best;
}

/* The lowest priorities usually suffice and leave few candidates, so the limit rises by doubling.
 */
static Alternative best_single_node(Search *search, double max_priority) {
    const HolderIndex *holders = &search->checker->cluster->holders;
    size_t levels = 0;
    for (const HolderLevel *level = holders_next_level(holders, NULL);
         level && level->priority < max_priority; level = holders_next_level(holders, level)) {
        if (__builtin_popcountll(++levels) > 1)
            continue;
        Alternative best = best_of_nodes(search, level->priority);
        if (best.victim_count)
            return best;
    }
    return best_of_nodes(search, max_priority);
}

bool search_victims(Search *search, double max_priority, Alternative *best) {
    const Ranking *stated = &search->checker->options.policy.victims;
    if (search->request->nodes > 1 && stated->keys[0] != RANK_VICTIM_PRIORITY)
        return false;
    if (request_is_simple(search->request) && !search->counts_gpus)
        *best = best_single_gpu(search, max_priority);
    else if (search->request->nodes <= 1 && !search->counts_gpus && goes_by_priority(search))
        *best = best_single_node(search, max_priority);
    else
        *best = best_of_nodes(search, max_priority);
    return best->victim_count;
}
