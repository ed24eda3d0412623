/* The result of `diagnose --infer-policy`. Its text is itself a policy file, with the rest as
 * comments. The report's findings are those under the inferred policy. */
#pragma once

#include "replay/diagnose/infer_policy.h"
#include "reports/check/report.h"

void inferred_policy_want(const InferredPolicy *inferred, Quotes *quotes);
void inferred_policy_text(const CheckReport *report, const InferredPolicy *inferred,
                          const Terminal *terminal);
/* Writes the keys into the object that is open. */
void inferred_policy_json(const CheckReport *report, const InferredPolicy *inferred,
                          JsonWriter *json);
