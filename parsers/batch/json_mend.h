/* For JsonRecords.mend. */
#pragma once

#include "core/base/text.h"

/* Makes a string of every bare value but null, so that 00, .5, inf and a 20-digit number can all be
 * read. A backslash that begins no escape stands for itself. Lines keep their numbers. */
void json_quote_values(Text *text);
