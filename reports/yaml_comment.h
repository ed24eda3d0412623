/* Comments for the YAML files that are written from what a log says. */
#pragma once

#include "core/base/text.h"

/* Appends one line of comment. YAML also ends a line at some characters beyond ASCII, so each byte
 * that is not printable ASCII becomes \xNN. */
PRINTF_LIKE(2) void text_add_comment(Text *text, const char *format, ...);
