/* A replay through the built-in allocator, with any defects. */
#pragma once

#include "replay/engine/replay.h"

bool built_in_replay(Replay *replay, const Workload *workload, const ReplayOptions *options,
                     Error *error);
