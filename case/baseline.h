/* The findings of an earlier `check --json`, so that only new ones count. */
#pragma once

#include "core/base/map.h"
#include "core/model/finding.h"

typedef struct Baseline {
    const char *path;
    Map confidence; /* by key */
} Baseline;

/* baseline_free must follow, whether or not it succeeds. */
bool baseline_read(Baseline *baseline, const char *path, Error *error);
void baseline_free(Baseline *baseline);

/* A finding that was only suspected then, and is proven now, is new. */
bool baseline_knows(const Baseline *baseline, const Finding *finding);

typedef struct BaselineDiff {
    const Baseline *baseline;
    CheckResult added; /* the new findings, with their ids, and the verdict that they alone give */
    size_t known, gone;
} BaselineDiff;

/* The result borrows from `all`; free it with check_result_free(&fresh). */
BaselineDiff baseline_compare(const Baseline *baseline, const CheckResult *all);
