/* Chooses the format of each file, among the parsers and the format files in reach. */
#pragma once

#include "parsers/input/format.h"

enum { MAX_PARSERS = 32 };

typedef struct Choice {
    size_t family;
    const Format *format; /* NULL: none; valid until formats_close */
} Choice;

/* Compiles the format files, and fails if a --format is unknown or broken. formats_close must
 * follow either way; it warns of the other broken files, which were left out. */
bool formats_open(Load *load);
void formats_close(Load *load);

Choice format_choose(const Load *load, const Input *input, Slice head);
