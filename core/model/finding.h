/* Findings, coverage and a verdict are what the checks conclude about a history. */
#pragma once

#include "core/model/check_info.h"
#include "core/model/cluster.h"

typedef struct Party {
    Name job;
    uint32_t run; /* 0: unknown, or not yet started */
    Name user;    /* The checker fills this in for a finding. */
} Party;

typedef struct Finding {
    CheckId check;
    bool proven;
    bool assumes_silence; /* it takes a GPU that was never seen in use to be free */
    uint16_t party_count, evidence_count;
    Name node, gpu; /* `gpu` is its id on that node */
    Name cause;
    Time start, end; /* `end` may be NO_TIME */
    const char *message;
    const char *explanation; /* the cause as a sentence, or NULL */
    const Party *parties;    /* the subject first */
    const Ref *evidence;
    uint64_t key;     /* 48 bits made from the content */
    double gpu_hours; /* spoiled; NAN if unknown, as it is until the history ends */
} Finding;

/* Such a finding spoils one GPU from its start to its end. Any other spoils whole runs, or nothing.
 */
static inline bool finding_spoils_its_period(const Finding *finding) {
    return CHECK_BIT(finding->check) &
           (CHECK_BIT(CHECK_DOUBLE_ALLOCATION) | CHECK_BIT(CHECK_DOUBLE_BOOKING) |
            CHECK_BIT(CHECK_GPU_OVERCOMMIT) | CHECK_BIT(CHECK_LEAKED_LEASE) |
            CHECK_BIT(CHECK_LEDGER_MISMATCH));
}

/* A finding's parts are its parties, evidence and text. */
size_t finding_parts_size(const Finding *finding);
/* It copies them into a block of that size, and points the finding at the copies. */
void finding_move_parts(Finding *finding, void *block);
/* It returns a copy with its parts, in one block for free(). */
Finding *finding_clone(const Finding *finding);
bool findings_equal(const Finding *a, const Finding *b);

/* It returns what goes before a GPU's id in a sentence. An id such as GPU-fe1b1434 says it itself.
 */
static inline const char *gpu_title(const char *id) {
    return slice_is_nocase(slice_first(slice_of(id), 3), "gpu") ? "" : "GPU ";
}

/* It returns what goes before a job's id in a sentence: "job 28", but "job-5". */
static inline const char *job_title(const char *id) {
    return slice_is_nocase(slice_first(slice_of(id), 3), "job") ? "" : "job ";
}

/* This gives the two arguments of a "%s%s" that names a job in a sentence. */
#define JOB_ARG(names, job) job_title(names_text(names, job)), names_text(names, job)

typedef struct KeyText {
    char text[13];
} KeyText;

KeyText finding_key(const Finding *finding);

typedef enum CoverageStatus { COVERAGE_CHECKED, COVERAGE_PARTIAL, COVERAGE_NONE } CoverageStatus;

typedef struct Coverage {
    CoverageStatus status;
    const char *reason; /* what is missing and what to collect; NULL when checked in full */
    uint64_t runs, runs_covered; /* The check is about the first, and could judge the second. */
} Coverage;

const char *coverage_name(CoverageStatus status);

/* Each is its exit status. For a replay or a corpus they read pass, fail and unknown. */
typedef enum Verdict { VERDICT_CLEAN = 0, VERDICT_FAULTY = 1, VERDICT_UNKNOWN = 3 } Verdict;

const char *verdict_name(Verdict verdict);

/* An alarm is one line in which a scheduler or driver complains, or one setting that invites an
 * incident. It has no bearing on the verdict. */
typedef struct Alarm {
    Name kind, text, node;
    Time time; /* NO_TIME for a setting */
    Ref ref;
    uint32_t party_count;
    const Party *parties; /* the job that it names, then the others on its node */
} Alarm;

/* These count the situations that are known to bring faults about. */
typedef struct Occasions {
    uint64_t restarts; /* of the scheduler, while jobs ran */
    uint64_t outages;  /* of a node that had jobs */
} Occasions;

/* All zero is empty. */
typedef struct CheckResult {
    Verdict verdict;
    const char *why_unknown; /* set with VERDICT_UNKNOWN */
    const char *blind_spot;  /* why it would be unknown even without findings, or NULL */
    VEC(Finding) findings;   /* by start */
    const uint32_t *ids;     /* by finding, where these are only some of a history's; or NULL */
    VEC(Alarm) alarms;       /* in order of time */
    Occasions occasions;
    Coverage coverage[CHECK_COUNT];
    CheckSet checks; /* those that were asked for */
    Totals totals;
    uint64_t gpus;
    Time first_time, last_time; /* NO_TIME without events */
    Arena arena;
} CheckResult;

/* It returns its place among all the findings of the history, from 1. */
static inline size_t finding_id(const CheckResult *checked, const Finding *finding) {
    size_t index = (size_t)(finding - checked->findings.items);
    return checked->ids ? checked->ids[index] : index + 1;
}

/* It sets the verdict and `why_unknown` by the findings and the blind spot. */
void check_result_give_verdict(CheckResult *checked);
/* It finds a finding by id or by key, and returns NULL if there is none. */
const Finding *check_result_find(const CheckResult *checked, const char *id_or_key);
void check_result_free(CheckResult *checked);
