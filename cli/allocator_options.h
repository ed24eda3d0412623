/* The options that choose an allocator, for the commands that replay. */
#pragma once

#include "cli/command.h"
#include "replay/external/external.h"

/* Rows for a command's table of options. */
#define OPTION_ALLOCATOR                                                                           \
    { "allocator", "CMD", "use your own allocator, started with sh -c" }
#define OPTION_TIMEOUT                                                                             \
    { "timeout", "TIME", "how long it may take over one answer (10s)" }
#define OPTION_DEFECT                                                                              \
    { "defect", "NAME", "put a known fault back; may be repeated" }

/* Reads whichever of the three were given. */
bool allocator_options_read(const Invocation *invocation, ExternalAllocator *allocator,
                            DefectSet *defects, Error *error);
