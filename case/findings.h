/* Groups findings by check, cause and confidence, so that a long list can be shown briefly, and
 * answers the other small questions that several commands ask about them. */
#pragma once

#include "core/model/finding.h"

typedef struct FindingGroup {
    VEC(const Finding *) findings; /* at least one, in order of time */
} FindingGroup;

typedef VEC(FindingGroup) FindingGroups;

/* The gravest first: proven before suspected, then in the order of the checks. */
FindingGroups finding_groups(const CheckResult *checked);
void finding_groups_free(FindingGroups *groups);

size_t findings_count_proven(const CheckResult *checked);
bool finding_names_job(const Finding *finding, Name job);
bool finding_cites(const Finding *finding, Ref ref);
/* The job whose start shows how the finding came about: the preemptor, or else the subject. */
Name finding_decided_job(const Finding *finding);

static inline const char *finding_confidence(const Finding *finding) {
    return finding->proven ? "proven" : "suspected";
}

static inline bool finding_is_about_usage(const Finding *finding) {
    return CHECK_INFO[finding->check].about_usage;
}
