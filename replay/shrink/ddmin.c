#include "replay/shrink/ddmin.h"

void subset_fill(Subset *subset, size_t count) {
    for (subset->count = 0; subset->count < count;)
        vec_push(subset, (uint32_t)subset->count);
}

void subset_copy(Subset *to, const Subset *from) {
    to->count = 0;
    VEC_EACH (item, from)
        vec_push(to, *item);
}

/* From the back, since what comes late cannot have caused what came early. */
static bool cut_chunks(Subset *subset, size_t size, SubsetTest *holds, void *context) {
    Subset rest = {0};
    size_t before = subset->count;
    for (size_t end = subset->count, start; end > 0; end = start) {
        start = end - MIN(end, size);
        rest.count = 0;
        for (size_t i = 0; i < subset->count; i++)
            if (i < start || i >= end)
                vec_push(&rest, subset->items[i]);
        if (holds(context, &rest))
            subset_copy(subset, &rest);
    }
    vec_free(&rest);
    return subset->count < before;
}

bool ddmin(Subset *subset, SubsetTest *holds, void *context) {
    size_t before = subset->count;
    for (size_t size = (before + 1) / 2; size > 1; size = (MIN(size, subset->count) + 1) / 2)
        cut_chunks(subset, size, holds, context);
    while (cut_chunks(subset, 1, holds, context))
        continue;
    return subset->count < before;
}

bool ddmin_step(Subset *subset, SubsetTest *holds, void *context) {
    return cut_chunks(subset, (subset->count + 1) / 2, holds, context) ||
           cut_chunks(subset, (subset->count + 3) / 4, holds, context);
}
