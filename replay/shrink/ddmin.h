/* Delta debugging: cuts a list down while a test still holds. */
#pragma once

#include "core/base/memory.h"

typedef VEC(uint32_t) Subset;

typedef bool SubsetTest(void *context, const Subset *candidate);

/* The test must hold for `subset`. Afterwards it holds for no list that lacks just one of its
 * items, and the order is as it was. Returns whether anything was cut. If k items are needed, the
 * test is run about k log n times. */
bool ddmin(Subset *subset, SubsetTest *holds, void *context);

/* One coarse step: cuts a half, or failing that some quarters. Returns whether it did. */
bool ddmin_step(Subset *subset, SubsetTest *holds, void *context);

/* Makes it 0 to count - 1. */
void subset_fill(Subset *subset, size_t count);
void subset_copy(Subset *to, const Subset *from);
