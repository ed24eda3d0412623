/* The chooser makes the allocator's decision for one job: which GPUs, and whom to preempt. It reads
 * a cluster and changes nothing, so it can also be asked what it would have done in a recorded
 * state. */
#pragma once

#include "core/model/fit.h"
#include "core/model/policy.h"

/* It returns at least the GPUs that the request could have without victims. No other is tried. */
typedef const Bitset *MaybeFree(void *context, const Cluster *cluster, const Request *request);

/* These steps can be replaced, to reproduce a faulty scheduler. */
typedef struct Steps {
    MaybeFree *maybe_free;
    bool (*sees)(const Cluster *cluster, const Hold *hold);
    bool (*node_has_room)(const Node *node, const Request *request, int64_t freed_cpus,
                          int64_t freed_mem_mb);
    /* It says whether a lease or release reaches the table. */
    bool (*writes)(const Cluster *cluster, const Event *event);
    void *context; /* of `maybe_free` */
} Steps;

extern const Steps CORRECT_STEPS;

/* Lower is better on every key. */
typedef struct Score {
    double keys[RANK_KEY_COUNT];
    uint32_t first_gpu; /* settles ties */
} Score;

/* All zero is empty. */
typedef struct Placement {
    VEC(uint32_t) gpus, nodes;
    VEC(const Run *) victims;
    Score score;
} Placement;

void placement_free(Placement *placement);
/* It returns below 0 if `a` is better. */
int score_compare(const Score *a, const Score *b, const Ranking *ranking);

/* A scope says where to look, when it is known that nothing fits elsewhere. */
typedef struct Scope {
    Bitset gpus, nodes;
} Scope;

typedef struct Chooser {
    const Cluster *cluster;
    Policy policy;
    Steps steps;
    Fit fit;
    /* About the job in hand. */
    const Job *job;
    const Request *request;
    Tiers tiers;
    Bitset eligible;
    /* Scratch space. */
    Bitset candidates, tied, nodes;
    Placement trial, on_node;
    VEC(Score) ranked;
    VEC(struct Candidate) victims;
    VEC(int) tier_limits;
} Chooser;

void chooser_init(Chooser *chooser, const Cluster *cluster, const Policy *policy,
                  const Steps *steps);
void chooser_free(Chooser *chooser);

/* It returns false if the job cannot start now. `scope` may be NULL. A GPU of unknown type or
 * memory is taken to fit. The cost is at most linear in the eligible GPUs. */
bool chooser_place(Chooser *chooser, const Job *job, const Scope *scope, Placement *placement);

/* To list the candidates, a caller uses chooser_consider, then chooser_rate for any GPU. */
void chooser_consider(Chooser *chooser, const Job *job);
/* It says whether the job could have this GPU, leaving aside eligibility and the node's CPUs and
 * memory. It fills in the victims that it would take, and the score. */
bool chooser_rate(Chooser *chooser, uint32_t gpu, Placement *placement);
