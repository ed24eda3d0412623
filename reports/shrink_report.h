/* The result of `shrink`: the case's case.yaml, and what was done, as text and as JSON. */
#pragma once

#include "replay/engine/defects.h"
#include "reports/check_report.h"

typedef enum ShrinkMethod { SHRUNK_BY_ALLOCATOR, SHRUNK_BY_DEFECTS, SHRUNK_BY_CUT } ShrinkMethod;

typedef struct ShrinkReport {
    CheckId check;
    ShrinkMethod method;
    DefectSet defects;     /* with SHRUNK_BY_DEFECTS, those that were put back */
    bool defects_given;    /* by the user, and not diagnosed */
    const char *allocator; /* the user's command, whether or not it reproduced the fault; or NULL */
    uint64_t attempts, failures;
    const CheckResult *before;
    const char *folder, *log;
    /* Of the log as it was written and read again. */
    const Names *names;
    const CheckResult *after;
    DefectSet diagnosed;
    bool replays; /* it passes a replay through the corrected allocator */
} ShrinkReport;

void shrink_case_yaml(const ShrinkReport *report, Text *text);
void shrink_text(const ShrinkReport *report, const Terminal *terminal);
/* Writes the keys into the object that is open. */
void shrink_json(const ShrinkReport *report, JsonWriter *json);
