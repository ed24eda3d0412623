/* This file scores placements and compares them under a ranking. */
#include "core/allocator/chooser_internal.h"

void placement_free(Placement *placement) {
    vec_free(&placement->gpus);
    vec_free(&placement->nodes);
    vec_free(&placement->victims);
}

void placement_clear(Placement *placement) {
    placement->gpus.count = placement->nodes.count = placement->victims.count = 0;
}

void placement_swap(Placement *a, Placement *b) {
    Placement held = *a;
    *a = *b;
    *b = held;
}

bool placement_evicts(const Placement *placement, const Run *run) {
    VEC_EACH (victim, &placement->victims)
        if (*victim == run)
            return true;
    return false;
}

int score_compare(const Score *a, const Score *b, const Ranking *ranking) {
    for (size_t i = 0; i < ranking->count; i++)
        if (a->keys[ranking->keys[i]] != b->keys[ranking->keys[i]])
            return a->keys[ranking->keys[i]] < b->keys[ranking->keys[i]] ? -1 : 1;
    return COMPARE(a->first_gpu, b->first_gpu);
}

Score chooser_score_gpu(const Chooser *chooser, uint32_t gpu) {
    return (Score){{[RANK_TIER] = tier_of(&chooser->tiers, gpu),
                    [RANK_SMALLEST_MEMORY] = chooser->cluster->gpus.items[gpu].mem_mb,
                    [RANK_VICTIM_PRIORITY] = -INFINITY,
                    [RANK_LATEST_START] = -INFINITY},
                   gpu};
}

/* A part of a tier must not then outweigh the victims' priority or number. */
static bool tier_comes_before_victims(const Chooser *chooser, const Placement *placement) {
    const Ranking *ranking = &chooser->policy.victims;
    return placement->victims.count &&
           (ranking_puts_before(ranking, RANK_TIER, RANK_VICTIM_PRIORITY) ||
            ranking_puts_before(ranking, RANK_TIER, RANK_FEWEST_VICTIMS));
}

void placement_score(const Chooser *chooser, Placement *placement) {
    Score score = {{[RANK_VICTIM_PRIORITY] = -INFINITY,
                    [RANK_FEWEST_VICTIMS] = (double)placement->victims.count,
                    [RANK_LATEST_START] = -INFINITY},
                   NO_INDEX};
    double tiers = 0, worst = 0;
    VEC_EACH (gpu, &placement->gpus) {
        Score one = chooser_score_gpu(chooser, *gpu);
        tiers += one.keys[RANK_TIER];
        worst = MAX(worst, one.keys[RANK_TIER]);
        score.keys[RANK_SMALLEST_MEMORY] =
            MAX(score.keys[RANK_SMALLEST_MEMORY], one.keys[RANK_SMALLEST_MEMORY]);
        score.first_gpu = MIN(score.first_gpu, *gpu);
    }
    /* The worst GPU decides; GPUs better than it earn a fraction that only settles ties. */
    double most = worst * (double)placement->gpus.count;
    score.keys[RANK_TIER] = worst;
    if (most > tiers && !tier_comes_before_victims(chooser, placement))
        score.keys[RANK_TIER] -= (most - tiers) / (most + 1);
    VEC_EACH (victim, &placement->victims) {
        score.keys[RANK_VICTIM_PRIORITY] =
            MAX(score.keys[RANK_VICTIM_PRIORITY], (*victim)->request->priority);
        score.keys[RANK_LATEST_START] =
            MAX(score.keys[RANK_LATEST_START], -(double)(*victim)->start.time);
    }
    placement->score = score;
}
