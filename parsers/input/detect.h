/* Chooses the format of each file. */
#pragma once

#include "parsers/input/format.h"

enum { MAX_FAMILIES = 32 };

typedef struct Choice {
    size_t family;
    const Format *format; /* NULL: none */
} Choice;

/* Whether every --format names one. */
bool formats_exist(const LoadOptions *options, Error *error);
Choice format_choose(const Load *load, const Input *input, Slice head);
