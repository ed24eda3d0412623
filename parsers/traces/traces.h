/* Public traces of GPU clusters. */
#pragma once

#include "parsers/batch/batch.h"
#include "parsers/input/fields.h"

extern const Format FORMAT_OPENB_PODS, FORMAT_OPENB_NODES, FORMAT_PHILLY;
