/* These rules say why one run's usage figure is missing or wrong. They see only the clues about
 * that run. */
#pragma once

#include "core/model/usage_facts.h"

typedef struct Clue {
    bool given, doubted, rounded;
    double at;    /* ms after the run's start; NAN if not stated */
    double value; /* likewise */
    Ref ref;
} Clue;

/* Spans are in ms. */
typedef struct UsageEvidence {
    double figure; /* NAN if it is missing */
    double length;
    uint32_t run;
    int32_t gpus; /* at least 1 */
    UsageFactSet facts;
    Ref claim_ref;     /* the end of the run that had the claim before */
    const Clue *clues; /* by ClueKind */
    double report_period, handover_interval;
    double tolerance; /* over all of its GPUs */
    double short_run;
} UsageEvidence;

typedef struct UsageVerdict {
    UsageCause cause;
    bool doubt;    /* the figure may be right after all */
    bool inferred; /* the cause is the likeliest one, but no line shows it */
    double slot;   /* the slot's figure near the end; or NAN */
    double best;   /* the best figure for this run; or NAN */
    Ref ref;       /* the line that shows the cause */
} UsageVerdict;

UsageVerdict usage_find_cause(const UsageEvidence *run);
