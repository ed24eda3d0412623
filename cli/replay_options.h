/* The options of the commands that replay. */
#pragma once

#include "cli/command.h"
#include "replay/engine/replay.h"

/* Rows for a command's table of options. */
#define OPTION_ALLOCATOR                                                                           \
    { "allocator", "CMD", "use your own allocator, started with sh -c" }
#define OPTION_TIMEOUT                                                                             \
    { "timeout", "TIME", "how long it may take over one answer (10s)" }
#define OPTION_DEFECT                                                                              \
    { "defect", "NAME", "enable a known defect; may be repeated" }

#define OPTION_ANONYMIZE                                                                           \
    { "anonymize", NULL, "replace users, hosts, job names and paths in what is written" }

/* Reads those that choose the allocator, and leaves the other fields alone. */
bool replay_options_read(const Invocation *invocation, ReplayOptions *options, Error *error);
