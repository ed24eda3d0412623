/* The result of `waits`, as text and as JSON. */
#pragma once

#include "analysis/waits/unused.h"
#include "analysis/waits/waits.h"
#include "reports/check/report.h"

typedef struct WaitsReport {
    const CheckReport *common; /* for its history, quotes, inputs and `all` */
    const Waits *waits;
    const UnusedGpus *unused;
    Name job; /* If this is set, the text tells each wait in full and has no summary. */
} WaitsReport;

/* Each asks for the lines that its form will show. */
void waits_text_want(const WaitsReport *report, Quotes *quotes);
void waits_json_want(const WaitsReport *report, Quotes *quotes);
void waits_text(const WaitsReport *report, const Terminal *terminal);
/* It writes the keys into the object that is open. */
void waits_json(const WaitsReport *report, JsonWriter *json);

/* These are for other results that show a wait's spans. */
void spans_want(const Waits *waits, const JobWait *wait, Quotes *quotes);
void spans_text(const CheckReport *report, const Waits *waits, const JobWait *wait,
                const Terminal *terminal);
void spans_json(const CheckReport *report, const Waits *waits, const JobWait *wait,
                JsonWriter *json);
