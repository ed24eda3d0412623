/* Reads dates and times by a layout of strftime's % fields. A time is returned as it is written:
 * its zone, and a year that it lacks, are for the caller to find. ISO times, which most lines have,
 * take the faster civil_take_iso. Each function moves the cursor only if it returns true. */
#pragma once

#include "core/base/error.h"
#include "core/base/timestamp.h"

/* A time exactly as a scheduler prints it: %m and %d have two digits, %b has three letters, and a
 * blank is one blank. */
bool civil_take_layout(Slice *cursor, const char *layout, Civil *civil);
/* [Fri ]Dec 25 05:25:49[ ZONE][ 2026], as ctime, date and syslog print it. `zone` may be NULL. */
bool civil_take_ctime(Slice *cursor, Civil *civil, Slice *zone);

/* A user's layout may also be iso, syslog, epoch or epoch-ms. The check fails on an unknown field,
 * and on a layout that lacks part of the date or time. */
bool time_layout_check(const char *layout, Error *error);
/* Reads by a user's layout that has passed the check, and allows any padding. */
bool time_layout_take(const char *layout, Slice *cursor, Civil *civil);
