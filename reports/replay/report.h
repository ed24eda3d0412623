/* The result of `replay`: the record beside the replay. */
#pragma once

#include "core/base/json_writer.h"
#include "replay/engine/replay.h"
#include "reports/terminal.h"

typedef struct ReplayReport {
    const Workload *workload;
    const CheckResult *recorded;
    const Replay *replay;
    const char *allocator; /* the command, or NULL for the built-in one */
    DefectSet defects;
    const char *inputs; /* as they would be typed again */
} ReplayReport;

/* What a pass does and does not show, where that needs saying; otherwise NULL. */
const char *replay_caveat(const ReplayReport *report);

void replay_text(const ReplayReport *report, const Terminal *terminal);
/* Writes the keys into the object that is open. */
void replay_json(const ReplayReport *report, JsonWriter *json);
