/* The variants of the allocator, side by side on one cluster. */
#pragma once

#include "core/base/heap.h"
#include "replay/diagnose/decision_log.h"

/* A placement, in a form that outlasts the state in which it was made. */
typedef struct VariantChoice {
    Name place;               /* NO_NAME if the job would wait */
    uint64_t places, victims; /* digests */
    int tier;
} VariantChoice;

/* It stays where variant_set_init found it. */
typedef struct VariantSet {
    Cluster *cluster;
    Chooser choosers[VARIANT_COUNT];
    Placement placement;
    Bitset maybe_unleased; /* GPUs that may have a hold which the lease table lacks */
    Bitset seem_free;
    Heap expiries;
} VariantSet;

void variant_set_init(VariantSet *variants, Names *names, const Policy *policy);
void variant_set_apply(VariantSet *variants, const Event *event);
void variant_set_ask(VariantSet *variants, const Job *job, VariantChoice choices[VARIANT_COUNT]);
/* What the run really got, leaving out its victims. */
VariantChoice choice_of_run(VariantSet *variants, const Run *run);
void variant_set_free(VariantSet *variants);

/* A set's digest is the sum of its members'. */
static inline uint64_t digest_of(uint32_t member) {
    return slice_hash((Slice){(const char *)&member, sizeof member});
}
