/* The result of `replay`: the record beside the replay. */
#pragma once

#include "core/base/json_writer.h"
#include "replay/gate/increase.h"
#include "replay/gate/vary.h"
#include "replay/shrink/shrink.h"
#include "reports/terminal.h"

typedef struct ReplayReport {
    const Workload *workload;
    const CheckResult *recorded;
    const Replay *replay;
    const char *allocator; /* the command, or NULL for the built-in one */
    DefectSet defects;
    const char *inputs; /* as they would be typed again */
    /* The rest may be left zero. */
    const char *options; /* those that choose the allocator, likewise; each ends in a blank */
    uint32_t exceeded;   /* a bit for each Measure that grew by more than its limit */
    const Variations *variations;
    const Shrunk *shrunk; /* the failure, as written to `folder` if it is `reproduced` */
    const char *folder;
} ReplayReport;

/* The record has findings of this check, and the replay gave it no chance to show them again. */
static inline bool replay_left_untried(const Replay *replay, const CheckComparison *outcome,
                                       CheckId check) {
    return outcome->recorded && !replay->chances[check];
}

static inline bool replay_wrote_case(const ReplayReport *report) {
    return report->shrunk && report->shrunk->reproduced;
}

/* What a pass does and does not show, where that needs saying; otherwise NULL. */
const char *replay_caveat(const ReplayReport *report);

void replay_text(const ReplayReport *report, const Terminal *terminal);
/* Writes the keys into the object that is open. */
void replay_json(const ReplayReport *report, JsonWriter *json);
