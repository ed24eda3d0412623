/* The variants of the allocator, side by side on one cluster. */
#pragma once

#include "core/base/heap.h"
#include "replay/diagnose/survey.h"

/* A placement, in a form that outlasts the state in which it was made. */
typedef struct Answer {
    Name place;               /* NO_NAME if the job would wait */
    uint64_t places, victims; /* digests */
    int tier;
} Answer;

/* It stays where panel_init found it. */
typedef struct Panel {
    Cluster *cluster;
    Chooser choosers[VARIANT_COUNT];
    Placement placement;
    Bitset doubtful; /* GPUs that may have a hold which the lease table lacks */
    Bitset seem_free;
    Heap expiries;
} Panel;

void panel_init(Panel *panel, Names *names, const Policy *policy);
void panel_apply(Panel *panel, const Event *event);
void panel_ask(Panel *panel, const Job *job, Answer answers[VARIANT_COUNT]);
/* What the run really got, leaving out its victims. */
Answer panel_answer_of(Panel *panel, const Run *run);
void panel_free(Panel *panel);

/* A set's digest is the sum of its members'. */
static inline uint64_t digest_of(uint32_t member) {
    return slice_hash((Slice){(const char *)&member, sizeof member});
}
