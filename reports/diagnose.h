/* The result of `diagnose`, as text and as JSON. */
#pragma once

#include "replay/diagnose/diagnose.h"
#include "reports/check/report.h"

void diagnose_want(const Diagnosis *diagnosis, Quotes *quotes);
void diagnose_text(const CheckReport *report, const Diagnosis *diagnosis, const Terminal *terminal);
/* Writes the keys into the object that is open. */
void diagnose_json(const CheckReport *report, const Diagnosis *diagnosis, JsonWriter *json);

void jw_defects(JsonWriter *json, const char *key, DefectSet defects);
