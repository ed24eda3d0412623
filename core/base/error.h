/* An error is a message on its way up to cli/, which prints it. It says where, what and what to do.
 */
#pragma once

#include "core/base/memory.h"

typedef struct Error {
    char message[2048];
} Error;

PRINTF_LIKE(2) void error_set(Error *error, const char *format, ...);

/* It sets the message and yields false: `return FAIL(error, ...)`. */
#define FAIL(...) (error_set(__VA_ARGS__), false)
