/* The result of `shrink`: a corpus case in a folder, and what is printed about it. */
#pragma once

#include "replay/shrink/shrink.h"
#include "reports/check/report.h"

/* Writes the case's log and its case.yaml. */
bool shrunk_save(Shrunk *shrunk, const char *folder, bool anonymize, Error *error);

void shrink_text(const Shrunk *shrunk, const char *folder, const Terminal *terminal);
/* Writes the keys into the object that is open. */
void shrink_json(const Shrunk *shrunk, const char *folder, JsonWriter *json);
