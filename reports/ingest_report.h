/* The result of `ingest`: what the case file has now, and how much of that is new. */
#pragma once

#include "core/base/json_writer.h"
#include "core/model/finding.h"
#include "core/model/history.h"
#include "reports/terminal.h"

typedef struct IngestReport {
    const char *path;
    const char *outcome; /* created, extended or unchanged */
    uint64_t lines_before;
    const History *history;
    const CheckResult *checked;
    const char *inputs; /* the path as it would be typed again */
} IngestReport;

void ingest_text(const IngestReport *report, const Terminal *terminal);
/* Writes the keys into the object that is open. */
void ingest_json(const IngestReport *report, JsonWriter *json);
