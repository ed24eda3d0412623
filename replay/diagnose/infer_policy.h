/* Finds the rankings that best explain a history's decisions. Each possible ranking scores the
 * decisions that the allocator reproduces under it, less a penalty for each finding that it leaves.
 * It cannot tell a policy from a bug that is followed every time, and infers no other setting. */
#pragma once

#include "case/case.h"

typedef struct RankingFit {
    uint64_t decisions, reproduced;
} RankingFit;

typedef struct InferredPolicy {
    Policy policy; /* the case's own, with other rankings */
    RankingFit placement, victims;
    CheckResult checked; /* under that policy */
} InferredPolicy;

/* The case has all its events. check_result_free must follow, on `checked`. */
void policy_infer(InferredPolicy *inferred, const Case *the_case);

/* It says whether the finding is about a choice that a policy ranks. */
static inline bool finding_breaks_policy(const Finding *finding) {
    return finding->check == CHECK_PREFERENCE_VIOLATION || CHECK_INFO[finding->check].is_preemption;
}
