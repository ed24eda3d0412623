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

/* A replayed finding remains if the record has one of the same check on the same job. */
typedef struct Outcome {
    uint64_t recorded, replayed, remaining;
} Outcome;

void replay_outcomes(const ReplayReport *report, Outcome outcomes[CHECK_COUNT]);
/* What a pass does and does not show, where that needs saying; otherwise NULL. */
const char *replay_caveat(const ReplayReport *report);

void replay_text(const ReplayReport *report, const Terminal *terminal);
/* Writes the keys into the object that is open. */
void replay_json(const ReplayReport *report, JsonWriter *json);
