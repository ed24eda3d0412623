/* Brings a case.yaml up to date, line by line, so that its comments, its settings and the entries
 * that still match stay as their author wrote them. */
#pragma once

#include "replay/corpus/match.h"

/* Whether a case with these findings should state its verdict: it has none to show, and is not
 * clean either. */
static inline bool is_inconclusive(const CheckResult *checked) {
    return checked->verdict == VERDICT_UNKNOWN && checked->findings.count == 0;
}

/* `before` is the text that the case was read from. Fails, rather than give a text that does not
 * accept the results. */
bool case_yaml_update(Text *after, Slice before, CaseYaml *spec, const Matching *matching,
                      Error *error);
