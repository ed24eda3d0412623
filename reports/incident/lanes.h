/* A lane for each GPU, and for each node's unnamed GPUs, with rows for holds that overlap. */
#pragma once

#include "core/model/timeline.h"

typedef struct Lane {
    Name node, gpu; /* `gpu` is NO_NAME for the node's GPUs that are only counted */
    Name type;
} Lane;

typedef struct Lanes {
    VEC(Lane) list; /* by node, then GPU, in natural order */
    Map index_of;   /* by node and GPU; + 1 */
} Lanes;

/* The lanes that either timeline needs; `second` may be NULL. */
Lanes lanes_create(const Timeline *first, const Timeline *second);
void lanes_free(Lanes *lanes);

/* NO_INDEX if there is no such lane. */
static inline uint32_t lanes_find(const Lanes *lanes, Name node, Name gpu) {
    return map_get(&lanes->index_of, map_key(node, gpu)) - 1;
}

/* For each hold, the lowest row of its lane that is free when it starts. The caller frees it. */
uint32_t *lanes_stack(const Lanes *lanes, const Timeline *timeline);
