/* Times as people type them, or paste them from a log; docs/debug.md lists the forms. A missing
 * date or zone comes from the case, which must have been read. */
#pragma once

#include "case/case.h"

/* A bare number from this one on is a time in seconds since 1970. */
enum { SMALLEST_EPOCH = 100000000 };

/* +10m and -10m count from `now`, or if that is NO_TIME from the history's start and end. */
bool typed_time_parse(const Case *the_case, const char *text, Time now, Time *time, Error *error);
