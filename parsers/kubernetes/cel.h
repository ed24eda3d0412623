/* Evaluates the common forms of CEL in a DRA selector: a device's driver, attributes and capacity,
 * literals and lists, comparisons, `in`, has(), ! && ||, and the usual methods of strings,
 * quantities and versions. Anything else, and any error, is unknown. */
#pragma once

#include "parsers/kubernetes/values.h"

typedef enum Truth { TRUTH_FALSE, TRUTH_UNKNOWN, TRUTH_TRUE } Truth;

/* `device` has the members `attributes` and `capacity` of a ResourceSlice's device. */
Truth cel_evaluate(Slice expression, Slice driver, Dom device);
