/* The result of `timeline`: holds, and the other things that happened around them. */
#pragma once

#include "core/base/json_writer.h"
#include "core/model/history.h"
#include "core/model/timeline.h"
#include "reports/terminal.h"

/* NULL, NO_TIME and FOREVER let everything through. */
typedef struct TimelineFilter {
    const char *job, *node, *gpu;
    Time since, until;
} TimelineFilter;

void timeline_text(const History *history, const Timeline *timeline, const TimelineFilter *filter,
                   const Terminal *terminal);
/* Writes the keys into the object that is open. */
void timeline_json(const History *history, const Timeline *timeline, const TimelineFilter *filter,
                   JsonWriter *json);
