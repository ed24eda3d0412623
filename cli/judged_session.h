/* For commands that need the findings and not the events: these are judged as they are read, where
 * the input allows it, and are not kept. */
#pragma once

#include "cli/session.h"
#include "replay/engine/workload.h"

/* session_load, then the checks, and the workload unless that is NULL. Afterwards the session's
 * history has its sources and no events. On failure there is nothing to free but the session. */
bool session_load_judged(Session *session, const Invocation *invocation, CheckResult *checked,
                         Workload *workload, Error *error);
