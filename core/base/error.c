/* This file formats an error, and cuts short a message that does not fit. */
#include "core/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(Error *error, const char *format, ...) {
    /* The message goes through a copy, so that a caller may wrap the message that is already there.
     */
    Error wrapped;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(wrapped.message, sizeof wrapped.message, format, arguments);
    va_end(arguments);
    *error = wrapped;
}
