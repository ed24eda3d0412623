/* Numbers with units, as logs print them. */
#pragma once

#include "core/base/slice.h"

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
