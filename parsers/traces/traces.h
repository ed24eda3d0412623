/* Public traces of GPU clusters. */
#pragma once

#include "parsers/batch/batch.h"
#include "parsers/batch/hosts.h"
#include "parsers/input/fields.h"

typedef struct Traces {
    Runs *runs;
    Text text;
    bool has_pods, has_philly;
} Traces;

extern const Format FORMAT_OPENB_PODS, FORMAT_OPENB_NODES, FORMAT_PHILLY;
