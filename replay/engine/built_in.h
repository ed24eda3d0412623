/* The built-in allocator, with any defects, as a replay's agent. */
#pragma once

#include "core/allocator/allocator.h"
#include "replay/engine/replay.h"
#include "replay/engine/unleased.h"

/* Set `options`; the rest starts as zero. */
typedef struct BuiltIn {
    const ReplayOptions *options;
    Allocator *allocator;
    EventSink out;
    Unleased unleased;
} BuiltIn;

Agent built_in_agent(BuiltIn *built_in);
