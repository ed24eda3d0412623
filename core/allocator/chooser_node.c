/* This file finds the best placement on one node. Trying every set of victims would be exponential,
 * so for each limit on victim priority, tier and start it takes the victims that free the most GPUs
 * first. That is exact when only GPUs are short; when CPUs or memory are too, each single victim is
 * also tried. */
#include "core/allocator/chooser_internal.h"

#include <limits.h>

typedef struct NodeSearch {
    Chooser *chooser;
    const Node *node;
    uint32_t index;
    int32_t wanted;
    int max_tier;
    Placement *trial, *best;
    bool found;
    Time least_start; /* of a victim */
} NodeSearch;

static bool suits(const NodeSearch *search, uint32_t gpu) {
    return bitset_has(&search->chooser->eligible, gpu) &&
           tier_of(&search->chooser->tiers, gpu) <= search->max_tier;
}

static bool has_room(const NodeSearch *search) {
    int64_t cpus = 0, mem_mb = 0;
    VEC_EACH (victim, &search->trial->victims)
        LIST_EACH (allocation, (*victim)->allocations, next_in_run)
            if (allocation->node == search->index) {
                cpus += allocation->cpus;
                mem_mb += allocation->mem_mb;
            }
    return search->chooser->steps.node_has_room(search->node, search->chooser->request, cpus,
                                                mem_mb);
}

/* It says whether the job fits once the trial's victims are gone. It leaves the usable GPUs in
 * `ranked`. */
static bool fits(NodeSearch *search) {
    Chooser *chooser = search->chooser;
    chooser->ranked.count = 0;
    if (!has_room(search))
        return false;
    VEC_EACH (gpu, &search->node->gpus)
        if (search->wanted && suits(search, *gpu) && chooser_can_use(chooser, *gpu, search->trial))
            vec_push(&chooser->ranked, chooser_score_gpu(chooser, *gpu));
    return chooser->ranked.count >= (size_t)search->wanted;
}

static int compare_scores(const void *a, const void *b, void *ranking) {
    return score_compare(a, b, ranking);
}

/* It follows a call of `fits` that said yes. */
static void keep_if_better(NodeSearch *search) {
    Chooser *chooser = search->chooser;
    Placement *trial = search->trial;
    if (chooser->ranked.count > (size_t)search->wanted)
        qsort_r(chooser->ranked.items, chooser->ranked.count, sizeof(Score), compare_scores,
                &chooser->policy.placement);
    for (int32_t i = 0; i < search->wanted; i++)
        vec_push(&trial->gpus, chooser->ranked.items[i].first_gpu);
    vec_push(&trial->nodes, search->index);
    placement_score(chooser, trial);
    const Ranking *ranking =
        trial->victims.count ? &chooser->policy.victims : &chooser->policy.placement;
    if (!search->found || score_compare(&trial->score, &search->best->score, ranking) < 0)
        placement_swap(trial, search->best);
    search->found = true;
}

static int compare_candidates(const void *left, const void *right) {
    const Candidate *a = left, *b = right;
    int order = COMPARE(b->gain, a->gain);
    order = order ? order : COMPARE(b->allocation->run->start.time, a->allocation->run->start.time);
    return order ? order : COMPARE(a->allocation->run->serial, b->allocation->run->serial);
}

static bool is_usable_here(const NodeSearch *search, uint32_t gpu) {
    return search->chooser->cluster->gpus.items[gpu].node == search->index && suits(search, gpu) &&
           chooser_can_use(search->chooser, gpu, search->trial);
}

static void list_victims(NodeSearch *search, double max_priority) {
    Chooser *chooser = search->chooser;
    chooser->victims.count = 0;
    LIST_EACH (allocation, search->node->allocations, next_on_node) {
        const Run *run = allocation->run;
        if (!(run->request->priority <= max_priority) || run->start.time < search->least_start ||
            !fit_may_preempt(&chooser->fit, chooser->request, run->request))
            continue;
        Candidate candidate = {allocation, 0};
        placement_clear(search->trial);
        vec_push(&search->trial->victims, run);
        LIST_EACH (hold, run->holds, next_in_run)
            candidate.gain += is_usable_here(search, hold->gpu);
        placement_clear(search->trial);
        for (const Hold *hold = run->holds; hold && hold->shares; hold = hold->next_in_run)
            candidate.gain -= is_usable_here(search, hold->gpu);
        vec_push(&chooser->victims, candidate);
    }
    vec_sort(&chooser->victims, compare_candidates);
}

/* It spares every victim that the others make unnecessary. */
static void spare_needless(NodeSearch *search) {
    Placement *trial = search->trial;
    for (size_t i = trial->victims.count - 1; i-- > 0;) {
        const Run *spared = trial->victims.items[i];
        trial->victims.items[i] = trial->victims.items[--trial->victims.count];
        if (!fits(search))
            vec_push(&trial->victims, spared);
    }
}

static void try_victims(NodeSearch *search) {
    Chooser *chooser = search->chooser;
    placement_clear(search->trial);
    bool short_of_room = !has_room(search);
    VEC_EACH (candidate, &chooser->victims) {
        vec_push(&search->trial->victims, candidate->allocation->run);
        if (!fits(search))
            continue;
        spare_needless(search);
        if (fits(search))
            keep_if_better(search);
        break;
    }
    for (size_t i = 0; short_of_room && i < chooser->victims.count; i++) {
        placement_clear(search->trial);
        vec_push(&search->trial->victims, chooser->victims.items[i].allocation->run);
        if (fits(search))
            keep_if_better(search);
    }
}

static void list_tier_limits(NodeSearch *search, const Ranking *ranking) {
    Chooser *chooser = search->chooser;
    chooser->tier_limits.count = 0;
    vec_push(&chooser->tier_limits, INT_MAX);
    if (!request_has_preferences(chooser->request) || !ranking_has(ranking, RANK_TIER))
        return;
    VEC_EACH (gpu, &search->node->gpus) {
        int tier = tier_of(&chooser->tiers, *gpu);
        bool listed = false;
        VEC_EACH (limit, &chooser->tier_limits)
            listed = listed || *limit == tier;
        if (!listed)
            vec_push(&chooser->tier_limits, tier);
    }
}

/* It returns the lowest priority on the node above `floor`, or INFINITY. */
static double next_priority(const Node *node, double floor) {
    double next = INFINITY;
    LIST_EACH (allocation, node->allocations, next_on_node)
        if (allocation->run->request->priority > floor && allocation->run->request->priority < next)
            next = allocation->run->request->priority;
    return next;
}

/* The smallest GPUs may have a worse tier than others that make the placement no larger. */
static void try_free(NodeSearch *search) {
    Chooser *chooser = search->chooser;
    const Ranking *ranking = &chooser->policy.placement;
    placement_clear(search->trial);
    if (!fits(search))
        return;
    keep_if_better(search);
    if (search->wanted < 2 || !ranking_puts_before(ranking, RANK_SMALLEST_MEMORY, RANK_TIER))
        return;
    list_tier_limits(search, ranking);
    VEC_EACH (tier, &chooser->tier_limits) {
        search->max_tier = *tier;
        placement_clear(search->trial);
        if (fits(search))
            keep_if_better(search);
    }
}

/* Where latest-start outranks another key, each start on the node is tried as the earliest. */
static void try_starts(NodeSearch *search, double max_priority) {
    const Ranking *ranking = &search->chooser->policy.victims;
    search->least_start = NO_TIME;
    list_victims(search, max_priority);
    try_victims(search);
    if (ranking_place(ranking, RANK_LATEST_START) + 1 >= ranking->count)
        return;
    LIST_EACH (allocation, search->node->allocations, next_on_node) {
        search->least_start = allocation->run->start.time;
        list_victims(search, max_priority);
        try_victims(search);
    }
}

bool chooser_place_on_node(Chooser *chooser, uint32_t node, int32_t wanted, double ceiling,
                           Placement *best) {
    NodeSearch search = {
        chooser, &chooser->cluster->nodes.items[node], node, wanted, INT_MAX, &chooser->trial, best,
        false};
    try_free(&search);
    if (search.found || ceiling == NO_VICTIMS)
        return search.found;
    const Ranking *ranking = &chooser->policy.victims;
    bool lowest_first = ranking->count && ranking->keys[0] == RANK_VICTIM_PRIORITY;
    double limit = next_priority(search.node, -INFINITY);
    if (limit <= ceiling)
        list_tier_limits(&search, ranking);
    while (limit <= ceiling && limit < chooser->request->priority &&
           !(search.found && lowest_first)) {
        VEC_EACH (tier, &chooser->tier_limits) {
            search.max_tier = *tier;
            try_starts(&search, limit);
        }
        limit = next_priority(search.node, limit);
    }
    return search.found;
}
