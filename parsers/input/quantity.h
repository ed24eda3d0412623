/* Sizes, durations and shares, as schedulers print them. The text does not say what a bare number
 * counts, so each format names its default unit. */
#pragma once

#include "core/base/slice.h"

#include <math.h>

typedef enum Dimension {
    DIMENSION_NONE,
    DIMENSION_SIZE,
    DIMENSION_TIME,
    DIMENSION_SHARE
} Dimension;

/* In bytes, seconds or wholes. */
typedef struct Quantity {
    double amount;
    Dimension dimension;
} Quantity;

/* One of a unit: B, K, KB or KiB and so on up to P, all in powers of 1024; us, ms, s, min, h, d; %.
 * A lone M is mebibytes and a lone m minutes; otherwise case does not matter. */
bool quantity_unit(Slice name, Quantity *unit);
/* A number that is not negative, with a unit or none; or a span, as [D-][HH:]MM:SS or 1h30m. */
bool quantity_parse(Slice text, Quantity *quantity);

/* The bytes that a size counts in if it names no unit. */
typedef enum DefaultUnit { NO_DEFAULT_UNIT, IN_BYTES = 1, IN_MIB = 1 << 20 } DefaultUnit;

/* 16gb, 12.27M, 788 MiB, 2 Gbytes or 4kw, in KiB; NAN for anything else. */
double quantity_kb(Slice text, DefaultUnit default_unit);
/* [[HH:]MM:]SS in seconds, where any part may pass 59; NAN for anything else. */
double quantity_seconds(Slice text);

/* These two read what they can and ignore the rest, since Slurm appends letters (4Gn) and cuts
 * values short (10-00:00:+). They give 0 for text with no number. */
double quantity_leading_kb(Slice text, DefaultUnit default_unit);
double quantity_leading_seconds(Slice text);

/* Whole MiB, rounded down; 0 if unknown. */
static inline int32_t mb_of_kb(double kb) {
    return kb >= 0 && kb / 1024 < INT32_MAX ? (int32_t)(kb / 1024) : 0;
}
