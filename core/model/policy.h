/* A policy says what the checks tolerate, and the rankings that they and the allocator follow.
 * docs/policy.md describes the file. */
#pragma once

#include "core/base/text.h"
#include "core/base/timestamp.h"
#include "core/model/check_info.h"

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
    Duration start_within;  /* how long a job may wait beside a free GPU; 0 if it is not stated */
    double usage_tolerance; /* a GPU */
    bool preempt;
    Ranking placement, victims;
    CauseSet skipped_causes[CHECK_COUNT];
} Policy;

extern const Policy POLICY_DEFAULT;

/* It changes the settings that the file names. */
bool policy_load(Policy *policy, const char *path, Error *error);
bool policy_parse(Policy *policy, const char *path, Slice text, Error *error);

/* It appends a policy file with the rankings, and the other settings that are not defaults. */
void policy_write(Text *text, const Policy *policy);

static inline bool policy_skips(const Policy *policy, CheckId check, const char *cause) {
    return policy->skipped_causes[check] &&
           policy->skipped_causes[check] & check_cause_bit(check, slice_of(cause));
}

const char *rank_key_name(RankKey key);
/* It returns the key's place from 0, or the ranking's count if it lacks the key. */
size_t ranking_place(const Ranking *ranking, RankKey key);
/* It says whether the ranking has both keys, in this order. */
bool ranking_puts_before(const Ranking *ranking, RankKey first, RankKey second);
bool ranking_has(const Ranking *ranking, RankKey key);
void ranking_drop(Ranking *ranking, RankKey key);
