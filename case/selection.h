/* The period and the user that a question is about. It narrows an answer, and never the history
 * that the answer is worked out from. */
#pragma once

#include "core/model/finding.h"

typedef struct Selection {
    Time since, until;
    Name user; /* NO_NAME for all */
} Selection;

#define EVERYTHING                                                                                 \
    { NO_TIME, FOREVER, NO_NAME }

static inline bool selection_is_everything(const Selection *selection) {
    return selection->since == NO_TIME && selection->until == FOREVER && !selection->user;
}

static inline bool selection_has_user(const Selection *selection, Name user) {
    return !selection->user || selection->user == user;
}

bool selection_has_finding(const Selection *selection, const Finding *finding);
/* A setting concerns every user at every time. */
bool selection_has_alarm(const Selection *selection, const Alarm *alarm);
/* It drops the findings and alarms outside the selection, and gives the verdict on what is left.
 * The findings keep their ids. */
void selection_apply(const Selection *selection, CheckResult *checked);
