/* Each check has one row, which describes it for every output. How a check finds its faults is in
 * core/checks. */
#pragma once

#include "core/base/error.h"
#include "core/base/slice.h"

/* Reports list the checks in this order. A new one goes last, since the library gives their
 * coverage by index. */
typedef enum CheckId {
    CHECK_DOUBLE_ALLOCATION,
    CHECK_GPU_OVERCOMMIT,
    CHECK_MEMORY_OVERCOMMIT,
    CHECK_MISSING_LEASE,
    CHECK_EXPIRED_LEASE,
    CHECK_LEAKED_LEASE,
    CHECK_INELIGIBLE_PLACEMENT,
    CHECK_PREFERENCE_VIOLATION,
    CHECK_PRIORITY_INVERSION,
    CHECK_NEEDLESS_PREEMPTION,
    CHECK_WRONG_VICTIM,
    CHECK_USAGE_MISSING,
    CHECK_USAGE_WRONG,
    CHECK_LEDGER_MISMATCH,
    CHECK_DOUBLE_BOOKING,
    CHECK_STARVED_JOB,
    CHECK_COUNT
} CheckId;

typedef struct CheckInfo {
    const char *name;
    const char *headline; /* what a finding means; in lower case, as it may follow "Suspected: " */
    const char *remedy;   /* the rule that was broken, as a fix to suggest */
    const char *causes;   /* those that the check gives itself, between blanks; may be NULL */
    bool is_clash;        /* the parties are a newcomer, then those who were there first */
    bool is_preemption;   /* the parties are the victims, then the preemptor */
    bool about_start;     /* the decision to start a job explains a finding */
    bool about_lease;     /* the page's chart marks only the finding that is chosen */
    bool about_memory;    /* the page plots the job's memory beside the finding */
    bool about_usage;     /* the page plots the job's GPU use, and `shrink` keeps the samples */
    bool lasts;           /* a finding covers a span on its GPU or node, not one decision or run */
    bool not_replayable;  /* a replay is not judged by it, as it needs measurements */
    bool needs_no_runs;   /* it can judge a history in which no job starts */
    bool fixed_causes;    /* its causes are a closed list, so a note adds only its words */
} CheckInfo;

extern const CheckInfo CHECK_INFO[CHECK_COUNT];

static inline const char *check_name(CheckId check) {
    return CHECK_INFO[check].name;
}

/* This is the explanation of each priority-inversion, where nearly every preemption is one. */
#define REVERSED_SCALE_HINT                                                                        \
    "nearly every preemption is an inversion, so the scale may be reversed: a format file says "   \
    "which way it runs with `priority: lower-wins`, and a native log with lower_wins=true"

typedef uint32_t CheckSet;
#define CHECK_BIT(check) ((CheckSet)1 << (check))
#define ALL_CHECKS (CHECK_BIT(CHECK_COUNT) - 1)
#define FIRST_RELEASE_CHECKS (CHECK_BIT(CHECK_LEDGER_MISMATCH + 1) - 1)

/* A set of one check's causes has a bit for each word of its `causes`. */
typedef uint32_t CauseSet;

/* It returns 0 for a cause that is not the check's own, such as one from a scheduler's parser. */
CauseSet check_cause_bit(CheckId check, Slice cause);

/* It adds a comma-separated list of names, or "all", to the set. */
bool check_set_parse(Slice list, CheckSet *set, Error *error);
