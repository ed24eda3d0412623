/* The findings of an earlier `check --json`, so that only new ones count. */
#pragma once

#include "case/selection.h"
#include "core/base/map.h"
#include "core/model/finding.h"

typedef struct Baseline {
    const char *path;
    Map confidence;                      /* by key */
    VEC(struct EarlierFinding) findings; /* each key once */
    Names causes;
} Baseline;

/* baseline_free must follow, whether or not it succeeds. */
bool baseline_read(Baseline *baseline, const char *path, Error *error);
void baseline_free(Baseline *baseline);

/* A finding that was only suspected then, and is proven now, is new. */
bool baseline_knows(const Baseline *baseline, const Finding *finding);

/* Findings of one check and cause that are no longer there. That means little unless the situation
 * that brought them about has come up again. */
typedef struct GoneFindings {
    CheckId check;
    const char *cause; /* or NULL */
    size_t count;
    const char *situation; /* a plural, such as "preemptions" */
    uint64_t occasions;    /* how often the logs show it */
} GoneFindings;

typedef struct BaselineDiff {
    const Baseline *baseline;
    CheckResult added; /* the new findings, with their ids, and the verdict that they alone give */
    size_t known, gone;
    VEC(GoneFindings) gone_by_cause;
} BaselineDiff;

/* The result borrows from both. Only findings in the selection are new or known, but one outside it
 * is not gone. */
BaselineDiff baseline_compare(const Baseline *baseline, const CheckResult *all,
                              const Selection *selection);
void baseline_diff_free(BaselineDiff *diff);
