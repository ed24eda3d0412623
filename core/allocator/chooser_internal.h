/* Only the files of the chooser share these declarations. */
#pragma once

#include "core/allocator/chooser.h"

/* A candidate is a run that could be preempted. That alone would free `gain` suitable GPUs. */
typedef struct Candidate {
    const NodeAllocation *allocation;
    int32_t gain;
} Candidate;

void placement_clear(Placement *placement);
void placement_swap(Placement *a, Placement *b);
bool placement_evicts(const Placement *placement, const Run *run);
void placement_score(const Chooser *chooser, Placement *placement);
/* It returns the score of one GPU with no victims. */
Score chooser_score_gpu(const Chooser *chooser, uint32_t gpu);
/* It says whether the job can have the GPU once the placement's victims are gone. */
bool chooser_can_use(const Chooser *chooser, uint32_t gpu, const Placement *placement);

#define NO_VICTIMS (-INFINITY)

/* It finds the best way to have `wanted` GPUs on the node. If it must, it takes victims whose
 * priority is at most `ceiling`. */
bool chooser_place_on_node(Chooser *chooser, uint32_t node, int32_t wanted, double ceiling,
                           Placement *best);

/* These two place a simple request among `eligible`. The second follows a failure of the first.
 * `narrow` says that few GPUs are eligible. */
bool chooser_place_one_free(Chooser *chooser, Placement *placement);
bool chooser_place_one_by_preempting(Chooser *chooser, bool narrow, Placement *best);
