/* The line that dates one poll in a file of repeated snapshots. */
#pragma once

#include "parsers/input/format.h"

/* What `leasetrace record` writes before each poll, followed by an RFC 3339 time. */
#define POLL_MARK "# leasetrace poll "

/* True for that line, and for the output of `date`, `date -Is`, `date -R` and `date +%s`. */
bool poll_stamp_read(Reading *reading, Slice line, Stamp *stamp);
/* The same test without a file, for `detect`. */
bool poll_stamp_matches(Slice line);

/* A listener hears of each poll as it begins, even one that turns out empty. All zero is none. */
typedef struct PollListener {
    void (*begins)(void *context, Stamp stamp);
    void *context;
} PollListener;

static inline void poll_listener_call(PollListener listener, Stamp stamp) {
    if (listener.begins)
        listener.begins(listener.context, stamp);
}
