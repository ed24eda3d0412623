/* Groups a result's alarms by kind. An advisory is no finding: it never bears on the verdict. */
#pragma once

#include "core/model/finding.h"

enum { MOST_ADVISORY_EVIDENCE = 8 };

typedef VEC(Name) NameSet; /* each once, in order of first appearance */

typedef struct Advisory {
    Name kind;
    const char *message; /* what it means and what to do */
    uint64_t count;
    Time start, end; /* of the first and the last alarm; NO_TIME for a setting */
    NameSet nodes, jobs, users;
    uint32_t evidence_count;
    Ref evidence[MOST_ADVISORY_EVIDENCE];
} Advisory;

typedef VEC(Advisory) Advisories;

/* Alarms come first, the most frequent first, and then settings. */
Advisories advisories_of(const Names *names, const CheckResult *checked);
void advisories_free(Advisories *advisories);
