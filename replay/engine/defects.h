/* Known defects that can be enabled in the allocator. Each replaces one of its steps. */
#pragma once

#include "core/allocator/chooser.h"
#include "core/base/text.h"

typedef enum Defect {
    DEFECT_IGNORE_PREFERENCE,
    DEFECT_LEASE_NOT_WRITTEN,
    DEFECT_LEASE_NOT_UPDATED,
    DEFECT_UNRANKED_PREEMPTION,
    DEFECT_MEMORY_NOT_RESERVED,
    DEFECT_COUNT
} Defect;

typedef uint32_t DefectSet;
#define DEFECT_BIT(defect) ((DefectSet)1 << (defect))

typedef struct DefectInfo {
    const char *name, *effect, *fix;
} DefectInfo;

extern const DefectInfo DEFECT_INFO[DEFECT_COUNT];

/* Appends the names, with `separator` between them. */
void text_add_defects(Text *text, DefectSet defects, const char *separator);
/* Adds a comma-separated list of names to the set. */
bool defect_set_parse(Slice list, DefectSet *set, Error *error);
/* Changes the policy, and returns the steps, of an allocator that has these defects. With any,
 * `seem_free` must give at least the GPUs that look free by the lease table. */
Steps defects_apply(DefectSet defects, Policy *policy, MaybeFree *seem_free, void *context);
