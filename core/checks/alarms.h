/* This file keeps the alarms and risky settings that the events mark with `advisory`, each with the
 * jobs that were there, and counts the occasions for a fault. It judges nothing. */
#pragma once

#include "core/checks/check.h"

#define ALARM_KINDS                                                                                \
    (KIND_BIT(EVENT_NOTE) | KIND_BIT(EVENT_ADVICE) | KIND_BIT(EVENT_RESTART) |                     \
     KIND_BIT(EVENT_HEALTH))

/* It takes an event of ALARM_KINDS, before the cluster does. */
/* It returns true if the event is only an advisory. The checks must not see that, not even its
 * time, or it could change the verdict. */
bool alarms_see(Checker *checker, const Event *event);
