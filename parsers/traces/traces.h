/* Public traces of GPU clusters. */
#pragma once

#include "parsers/input/fields.h"
#include "parsers/reconcile/hosts.h"
#include "parsers/reconcile/runs.h"

typedef struct Traces {
    Runs *runs;
    Text text;
    bool has_pods, has_philly;
} Traces;

extern const Format FORMAT_OPENB_PODS, FORMAT_OPENB_NODES, FORMAT_PHILLY;
