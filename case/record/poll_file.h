/* The file that `record` appends to. It holds only whole polls: half of one would read as if jobs
 * had ended. Each stamp line gives its poll's length, so one that a crash cut short is known. */
#pragma once

#include "core/base/error.h"
#include "core/base/timestamp.h"

typedef struct PollFile {
    const char *path;
    int descriptor;
    bool regular;
    int64_t dropped; /* bytes of an unfinished poll that opening cut from its end */
} PollFile;

/* "-" is standard output. Refuses a file that holds something else or has another recorder.
 * On success, poll_file_close must follow. */
bool poll_file_open(PollFile *file, const char *path, Error *error);
/* The command began at `time` and ran for `took`. If the write fails, the file is as it was. */
bool poll_file_append(PollFile *file, Time time, Duration took, Slice output, Error *error);
void poll_file_close(PollFile *file);
