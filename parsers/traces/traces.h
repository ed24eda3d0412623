/* Public traces of GPU clusters. */
#pragma once

#include "parsers/runs/fields.h"
#include "parsers/runs/runs.h"

typedef struct Traces {
    Runs *runs;
    Text text;
    bool has_pods, has_philly;
} Traces;

extern const Format FORMAT_OPENB_PODS, FORMAT_OPENB_NODES, FORMAT_PHILLY;
