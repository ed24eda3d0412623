/* The matchmaker evaluates each kind of job against each machine: where it may run, and how both
 * rank the match. A machine is taken as empty, since the checks know what was in use at any
 * moment. */
#pragma once

#include "parsers/htcondor/classad/classad.h"
#include "parsers/htcondor/pool.h"

typedef enum Answer { ANSWER_NO, ANSWER_UNKNOWN, ANSWER_YES } Answer;

/* A machine with GPUs is described by its slot ad, or else by what is known of the GPUs. */
typedef struct GpuMachine {
    const Machine *machine; /* This may be NULL. */
    Name host;
    VEC(uint32_t) devices;
    const Ad *ad;      /* What changes from moment to moment is unknown here. */
    const Ad *emptied; /* This is the same ad with all of its resources free. */
    /* The negotiator spares a run for this long; UNKNOWN_COUNT if that depends on the job. */
    int32_t retirement_s;
    bool splits_host; /* Another partitionable slot has part of the host. */
} GpuMachine;

typedef struct MachineMatch {
    Answer requirements, start;
    double job_rank, machine_rank; /* These may be NAN. */
} MachineMatch;

/* This is the result of matching one kind of job with every machine. */
typedef struct MatchResult {
    const Ad *ad;
    MachineMatch *machines; /* This runs parallel to Matchmaker.candidates. */
    uint8_t *wanted;        /* This has the Answer of RequireGPUs for each device. */
    Name only, ranks;
    double best_rank; /* This is the best among the machines where it may run. */
    bool uncertain;
} MatchResult;

typedef struct Matchmaker {
    Pool *pool;
    Arena arena, scratch;
    VEC(GpuMachine) candidates;
    VEC(const Ad *) device_ads;        /* An ad is NULL where the GPU's properties are unknown. */
    VEC(uint32_t) candidate_of_device; /* This gives a GPU's first machine, counting from 1. */
    Map candidate_of_slot;
    Text job_attributes_used; /* Machines and the negotiator mention these. */
    VEC(const MatchResult *) results;
    NameTable result_of_text;
} Matchmaker;

/* The result is NULL if no job has an ad. */
Matchmaker *matchmaker_create(Pool *pool);
void matchmaker_destroy(Matchmaker *matchmaker);

/* These two are NULL for a job without an ad. */
const MatchResult *match_job_ad(Pool *pool, Name ad);
const MatchResult *match_attempt(Pool *pool, const Attempt *attempt);
/* This gives the index of the candidate that the run was on, or -1. */
int attempt_candidate(Pool *pool, const Attempt *attempt);
Answer answer_of(Value value);

/* Each line is `Name = expression`. */
Ad *ad_from_lines(Arena *arena, Slice lines);
/* This adds the line of each attribute that `wanted` mentions, and of those that these mention. */
void lines_select(Text *selected, Slice text, Slice wanted);
/* This is the Ad.may_omit of an ad that may lack anything. */
bool any_attribute(Slice name);
