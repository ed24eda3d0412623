/* The line that dates one poll in a file of repeated snapshots. */
#pragma once

#include "parsers/input/format.h"

/* What `leasetrace record` writes before each poll, followed by an RFC 3339 time. */
#define POLL_MARK "# leasetrace poll "

/* True for that line, and for the output of `date`, `date -Is`, `date -R` and `date +%s`. */
bool poll_stamp_read(Reading *reading, Slice line, Stamp *stamp);
/* The same test without a file, for `detect`. */
bool poll_stamp_matches(Slice line);
