/* Works out which GPUs a claim would accept, and in what order. */
#pragma once

#include "parsers/kubernetes/reconcile.h"

enum { NOT_ACCEPTED = -1, MOST_ALTERNATIVES = 8 };

typedef struct ClaimWishes {
    /* By Work.gpus, this is the first of the claim's alternatives that may accept the GPU. */
    VEC(int8_t) choices;
    int32_t counts[MOST_ALTERNATIVES]; /* These are the GPUs that each alternative asks for. */
    int32_t gpus;                      /* It asks for at least this many, or UNKNOWN_COUNT. */
    bool has_order;                    /* It is one request with several alternatives. */
    bool is_uncertain;                 /* A GPU that seems acceptable may not be. */
} ClaimWishes;

/* `wanted` is the claim's spec.devices. The caller frees `choices`. */
ClaimWishes claim_wishes(Work *work, Name wanted);
