/* A policy says what the checks tolerate and how the allocator ranks. docs/policy.md describes the
 * file. */
#pragma once

#include "core/base/error.h"
#include "core/base/timestamp.h"

typedef enum RankKey {
    RANK_TIER,
    RANK_SMALLEST_MEMORY,
    RANK_VICTIM_PRIORITY,
    RANK_FEWEST_VICTIMS,
    RANK_LATEST_START,
    RANK_KEY_COUNT
} RankKey;

/* The order of declaration settles what the keys leave tied. */
typedef struct Ranking {
    RankKey keys[RANK_KEY_COUNT];
    size_t count;
} Ranking;

typedef struct Policy {
    Duration grace;
    Duration clock_skew; /* how far two hosts' clocks may differ */
    Duration settle;     /* how long a scheduler without a lease table may take to see a GPU free */
    Duration lease, renew_every;
    Duration short_run;
    double usage_tolerance; /* a GPU */
    bool preempt;
    Ranking placement, victims;
} Policy;

extern const Policy POLICY_DEFAULT;

/* It changes the settings that the file names. */
bool policy_load(Policy *policy, const char *path, Error *error);
bool policy_parse(Policy *policy, const char *path, Slice text, Error *error);

bool ranking_has(const Ranking *ranking, RankKey key);
void ranking_drop(Ranking *ranking, RankKey key);
