/* The plain values of a record's fields: words, counts and epoch times. Numbers that may have a
 * unit are in quantity.h. */
#pragma once

#include "parsers/input/format.h"
#include "parsers/input/quantity.h"

/* More than any job or node has of anything that is counted. */
enum { MAX_COUNT = 1 << 20 };

/* Whether the text is one of a list such as "uuid|gpu_uuid", in either case. */
bool field_is_among(Slice text, const char *list);
/* A number that is not negative, or NAN. */
double field_number(Slice text);
/* A whole number up to MAX_COUNT, or UNKNOWN_COUNT. */
int32_t field_count(Slice text);
/* Epoch seconds; NO_STAMP for 0, which means never, and for anything else. */
Stamp field_epoch(Slice text);

/* How many of the first `lines` lines pass the test. */
size_t head_count(Slice head, size_t lines, bool (*test)(Slice line));
