/* These tables spell facts, clues and causes about usage as the native log does. */
#include "core/model/usage_facts.h"

const char *const USAGE_FACT_NAMES[USAGE_FACT_COUNT] = {
    [FACT_ROUNDED] = "rounded",
    [FACT_REPORT_ARRIVED] = "report-arrived",
    [FACT_NO_REPORT] = "no-report",
    [FACT_NO_SIGN_OF_REPORT] = "no-sign-of-report",
    [FACT_FRESH_CLAIM] = "fresh-claim",
    [FACT_REUSED_CLAIM] = "reused-claim",
    [FACT_FOLLOWS_CLOSELY] = "follows-closely",
    [FACT_SLOT_HAD_FIGURE] = "slot-had-figure",
    [FACT_EARLIER_RUN] = "earlier-run",
};

const char *const CLUE_NAMES[CLUE_KIND_COUNT] = {
    [CLUE_SLOT] = "slot",
    [CLUE_SLOT_LAST_VALUE] = "slot-last-value",
    [CLUE_DEVICE] = "device",
    [CLUE_REFUSED_CLAIM] = "refused-claim",
    [CLUE_MONITOR_START] = "monitor-start",
    [CLUE_MONITOR_RESTART] = "monitor-restart",
    [CLUE_MONITOR_SILENCE] = "monitor-silence",
    [CLUE_SHARER] = "sharer",
    [CLUE_PREVIOUS_FIGURE] = "previous-figure",
    [CLUE_JOB_FIGURES] = "job-figures",
    [CLUE_JOB_LENGTH] = "job-length",
    [CLUE_JOB_WALL_TIME] = "job-wall-time",
    [CLUE_REPORT_PERIOD] = "report-period",
    [CLUE_HANDOVER_INTERVAL] = "handover-interval",
};

const char *const USAGE_CAUSE_NAMES[USAGE_CAUSE_COUNT] = {
    [USAGE_SOUND] = "",
    [USAGE_NO_UPDATE_DURING_RUN] = "no-update-during-run",
    [USAGE_REUSED_CLAIM] = "reused-claim",
    [USAGE_PREVIOUS_RUN] = "previous-run",
    [USAGE_LAST_RUN_ONLY] = "last-run-only",
    [USAGE_REFUSED_CLAIM] = "refused-claim",
    [USAGE_STARTED_BEFORE_MONITOR] = "started-before-monitor",
    [USAGE_NO_REPORT] = "no-report",
    [USAGE_MONITOR_OUTAGE] = "monitor-outage",
    [USAGE_SHORT_RUN] = "short-run",
    [USAGE_SHARED_DEVICE] = "shared-device",
};
