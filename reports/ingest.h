/* The result of `ingest`: what the case file has now, and how much of that is new. */
#pragma once

#include "case/case.h"
#include "core/base/json_writer.h"
#include "reports/terminal.h"

typedef struct IngestReport {
    const Case *the_case;
    KeepResult kept;
    const char *inputs; /* the path as it would be typed again */
} IngestReport;

void ingest_text(const IngestReport *report, const Terminal *terminal);
/* Writes the keys into the object that is open. */
void ingest_json(const IngestReport *report, JsonWriter *json);
