/* The result of `formats draft`: a format file that loads, with a rule for each template. The rules
 * are comments, since a wrong guess would accuse a job of something that it did not do. */
#pragma once

#include "core/base/json_writer.h"
#include "parsers/custom/draft/templates.h"
#include "reports/terminal.h"

void format_draft_text(Templates *templates, const Terminal *terminal);
/* Writes the keys into the object that is open. */
void format_draft_json(Templates *templates, JsonWriter *json);
