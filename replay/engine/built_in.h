/* Drives the built-in allocator, with any defects, for a replay. */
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

AllocatorDriver built_in_driver(BuiltIn *built_in);
