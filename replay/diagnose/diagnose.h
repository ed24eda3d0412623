/* Which known defects of the allocator explain a history. docs/replay.md gives the rules. */
#pragma once

#include "case/case.h"
#include "replay/engine/defects.h"

/* A log follows the built-in policy if some set of defects reproduces this share of its decisions.
 */
enum { SAME_POLICY_PERCENT = 90 };

typedef enum PolicyMatch {
    POLICY_SAME,      /* nearly every decision is reproduced, so all of them are evidence */
    POLICY_DIFFERENT, /* only the faulty choices are */
    POLICY_UNKNOWN,   /* no decision could be compared */
} PolicyMatch;

/* The first decision that shows a defect. */
typedef struct FirstDecision {
    Time time;
    Ref ref;
    Party party;
    Name place;   /* the first GPU that the job got, or else its node */
    Name instead; /* the same without the defect; NO_NAME if the job would wait */
} FirstDecision;

typedef struct Diagnosis {
    DefectSet defects;
    DefectSet hints; /* these fit some findings, but the evidence is too thin or mixed to say so */
    PolicyMatch policy_match;
    uint64_t decisions, compared; /* the latter are those whose request and GPUs are known */
    uint64_t reproduced;          /* with `defects` */
    uint64_t reproduced_by_correct;
    FirstDecision first_decisions[DEFECT_COUNT]; /* for those in `defects` */
    VEC(DefectSet) causes; /* by finding: the defects that must be fixed to remove it; or none */
} Diagnosis;

/* The case has all its events and findings. */
void diagnose(Diagnosis *diagnosis, const Case *the_case);
/* The same, for a caller that needs only the defects. */
DefectSet diagnose_defects(const Case *the_case);
void diagnosis_free(Diagnosis *diagnosis);
