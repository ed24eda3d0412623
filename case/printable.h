/* Formatting in which only the format can begin a line. In the arguments, which may be log text,
 * a newline is shown as \x0a, like the other control characters. */
#pragma once

#include "core/base/text.h"

PRINTF_LIKE(2) void text_printf_printable(Text *text, const char *format, ...);
void text_vprintf_printable(Text *text, const char *format, va_list arguments);
