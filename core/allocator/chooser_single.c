/* Nearly every decision is for one GPU and nothing else. These find what rating every GPU would,
 * and skip whole sets of those that cannot win. */
#include "core/allocator/chooser_internal.h"

/* It keeps the GPUs whose value for a key of placement is below that. */
static void keep_below(Chooser *chooser, RankKey key, double value, Bitset *gpus) {
    if (key == RANK_TIER)
        tiers_keep_better(&chooser->tiers, (int)value, gpus);
    else
        fit_keep_smaller(&chooser->fit, (int64_t)value, gpus);
}

/* It leaves the candidates that rank above the score by some key. */
static void keep_better(Chooser *chooser, const Score *score) {
    const Ranking *ranking = &chooser->policy.placement;
    Bitset *better = &chooser->candidates, *tied = &chooser->tied;
    tied->count = 0;
    if (ranking->count == 2) {
        bitset_copy(tied, better);
        keep_below(chooser, ranking->keys[0], score->keys[ranking->keys[0]] + 1, tied);
        keep_below(chooser, ranking->keys[1], score->keys[ranking->keys[1]], tied);
    }
    if (ranking->count)
        keep_below(chooser, ranking->keys[0], score->keys[ranking->keys[0]], better);
    else
        better->count = 0;
    bitset_unite(better, tied);
}

bool chooser_place_one_free(Chooser *chooser, Placement *placement) {
    const Steps *steps = &chooser->steps;
    Bitset *candidates = &chooser->candidates;
    bitset_intersect(candidates, &chooser->eligible,
                     steps->maybe_free(steps->context, chooser->cluster, chooser->request));
    placement_clear(placement);
    Score best = {.first_gpu = NO_INDEX};
    for (size_t gpu = bitset_next(candidates, 0); gpu != SIZE_MAX;
         gpu = bitset_next(candidates, gpu + 1)) {
        Score score = chooser_score_gpu(chooser, (uint32_t)gpu);
        if ((best.first_gpu != NO_INDEX &&
             score_compare(&score, &best, &chooser->policy.placement) >= 0) ||
            !chooser_can_use(chooser, (uint32_t)gpu, placement))
            continue;
        best = score;
        if (!chooser->tiers.ranked) /* ranks make no sets */
            keep_better(chooser, &best);
    }
    return best.first_gpu != NO_INDEX && chooser_rate(chooser, best.first_gpu, placement);
}

/* It says whether the least that taking this GPU could cost ranks above the score. */
static bool may_beat(const Chooser *chooser, uint32_t gpu, const Score *score) {
    const Ranking *ranking = &chooser->policy.victims;
    HolderBounds bounds = chooser->cluster->holders.bounds.items[gpu];
    for (const RankKey *key = ranking->keys; key < ranking->keys + ranking->count; key++) {
        double least = *key == RANK_VICTIM_PRIORITY  ? bounds.priority
                       : *key == RANK_FEWEST_VICTIMS ? 1
                       : *key == RANK_LATEST_START   ? -(double)bounds.start
                                                     : tier_of(&chooser->tiers, gpu);
        if (least != score->keys[*key])
            return least < score->keys[*key];
    }
    return gpu < score->first_gpu;
}

/* `best` has no GPU until one is found. */
static void try_victims(Chooser *chooser, const Bitset *gpus, Placement *best) {
    const Ranking *ranking = &chooser->policy.victims;
    const HolderBounds *bounds = chooser->cluster->holders.bounds.items;
    BITSET_EACH (gpu, gpus) {
        if (best->gpus.count && !ranking->count)
            return;
        bool is_first = best->gpus.count == 0;
        bool is_promising = bounds[gpu].priority < chooser->request->priority &&
                            (is_first || may_beat(chooser, (uint32_t)gpu, &best->score));
        if (!is_promising || !chooser_rate(chooser, (uint32_t)gpu, &chooser->trial))
            continue;
        if (is_first || score_compare(&chooser->trial.score, &best->score, ranking) < 0)
            placement_swap(&chooser->trial, best);
    }
}

bool chooser_place_one_by_preempting(Chooser *chooser, bool narrow, Placement *best) {
    const HolderIndex *holders = &chooser->cluster->holders;
    const Ranking *ranking = &chooser->policy.victims;
    placement_clear(best);
    if (narrow || !ranking->count || !holders_are_levelled(holders)) {
        try_victims(chooser, &chooser->eligible, best);
        return best->gpus.count;
    }
    for (const HolderLevel *level = holders_next_level(holders, NULL);
         level && level->priority < chooser->request->priority;
         level = holders_next_level(holders, level)) {
        if (best->gpus.count && ranking->keys[0] == RANK_VICTIM_PRIORITY &&
            level->priority > best->score.keys[RANK_VICTIM_PRIORITY])
            break;
        bitset_intersect(&chooser->candidates, &chooser->eligible, &level->gpus);
        try_victims(chooser, &chooser->candidates, best);
    }
    return best->gpus.count;
}
