/* The results of `formats` and `formats test`. The JSON forms write into the object that is open.
 */
#pragma once

#include "parsers/custom/catalog.h"
#include "parsers/custom/format_test.h"
#include "reports/terminal.h"

void formats_text(const Catalog *catalog, const Terminal *terminal);
void formats_json(const Catalog *catalog, JsonWriter *json);

void format_test_text(const FormatTest *test, const Terminal *terminal);
void format_test_json(const FormatTest *test, JsonWriter *json);
