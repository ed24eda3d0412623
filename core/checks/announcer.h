/* This file tells a FindingObserver how findings open, change and close. A checker without an
 * observer has no announcer, and nothing here has any effect on the result. */
#pragma once

#include "core/checks/check.h"

Announcer *announcer_create(Checker *checker, FindingObserver observer);
void announcer_destroy(Announcer *announcer);

/* It takes a copy of the finding, in place of any that it has for that fault. */
void announcer_put(Announcer *announcer, FaultId fault, const Finding *finding, FaultStage stage);
/* See finding_withdraw. */
void announcer_remove(Announcer *announcer, FaultId fault, Time twins_until);
/* It applies a note that has just come to the findings that are open. */
void announcer_reconsider(Announcer *announcer);
/* It announces the closings and withdrawals that waited for the checker's watermark. */
void announcer_advance(Announcer *announcer);
/* It announces whatever it takes for the observer to be left with exactly these findings, closed.
 */
void announcer_finish(Announcer *announcer, const CheckResult *result);
