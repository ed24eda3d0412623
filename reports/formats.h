/* The results of `formats` and `formats test`. The JSON forms write into the object that is open.
 */
#pragma once

#include "parsers/custom/catalog.h"
#include "parsers/custom/trial.h"
#include "reports/terminal.h"

void formats_text(const Catalog *catalog, const Terminal *terminal);
void formats_json(const Catalog *catalog, JsonWriter *json);

void trial_text(const Trial *trial, const Terminal *terminal);
void trial_json(const Trial *trial, JsonWriter *json);
