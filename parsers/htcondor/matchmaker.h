/* Evaluates each kind of job against each machine: where it may run, and how both rank the match.
 * A machine is taken as it is when empty, since the checks know what was in use at any moment. */
#pragma once

#include "parsers/htcondor/classad/classad.h"
#include "parsers/htcondor/pool.h"

typedef enum Answer { ANSWER_NO, ANSWER_UNKNOWN, ANSWER_YES } Answer;

/* A machine with GPUs, from its slot ad, or else from what is known of the GPUs. */
typedef struct GpuMachine {
    const Machine *machine; /* may be NULL */
    Name host;
    VEC(uint32_t) devices;
    const Ad *ad;      /* what changes from moment to moment is unknown */
    const Ad *emptied; /* the same with all of its resources free */
    bool splits_host;  /* another partitionable slot has part of the host */
} GpuMachine;

typedef struct MachineMatch {
    Answer requirements, start;
    double job_rank, machine_rank; /* or NAN */
} MachineMatch;

/* What one kind of job makes of the pool. */
typedef struct MatchResult {
    const Ad *ad;
    MachineMatch *machines; /* by candidate */
    uint8_t *wanted;        /* by device: the Answer of RequireGPUs */
    Name only, ranks;
    double best_rank; /* where it may run */
    bool uncertain;
} MatchResult;

typedef struct Matchmaker {
    Pool *pool;
    Arena arena, scratch;
    VEC(GpuMachine) candidates;
    VEC(const Ad *) device_ads;        /* NULL where its properties are unknown */
    VEC(uint32_t) candidate_of_device; /* the first, counting from 1 */
    Map candidate_of_slot;
    Text job_attributes_used; /* the job attributes that machines and the negotiator mention */
    VEC(const MatchResult *) results;
    NameTable result_of_text;
} Matchmaker;

/* NULL if no job has an ad. */
Matchmaker *matchmaker_create(Pool *pool);
void matchmaker_destroy(Matchmaker *matchmaker);

/* These two are NULL for a job without an ad. */
const MatchResult *match_job_ad(Pool *pool, Name ad);
const MatchResult *match_attempt(Pool *pool, const Attempt *attempt);
/* The index of the candidate that it ran on, or -1. */
int attempt_candidate(Pool *pool, const Attempt *attempt);
Answer answer_of(Value value);

/* From lines of `Name = expression`. */
Ad *ad_from_lines(Arena *arena, Slice lines);
/* Adds the line of each attribute that `wanted` mentions, and of those that these mention. */
void lines_select(Text *selected, Slice text, Slice wanted);
/* For Ad.may_omit. */
bool any_attribute(Slice name);
