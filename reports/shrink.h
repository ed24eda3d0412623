/* The result of `shrink`, whose case is in `folder` with its events in `log`. */
#pragma once

#include "replay/shrink/shrink.h"
#include "reports/check/report.h"

void shrink_text(const Shrunk *shrunk, const char *folder, const char *log,
                 const Terminal *terminal);
/* Writes the keys into the object that is open. */
void shrink_json(const Shrunk *shrunk, const char *folder, const char *log, JsonWriter *json);
