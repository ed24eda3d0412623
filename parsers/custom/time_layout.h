/* Reads stamps by a layout: iso, syslog, epoch, epoch-ms, or text with strftime's % fields. */
#pragma once

#include "core/base/error.h"
#include "core/base/timestamp.h"

/* Fails on an unknown field, and on a layout that lacks part of the date or time. */
bool time_layout_check(const char *layout, Error *error);
/* Takes a valid stamp from the front of the cursor. `layout` has passed the check. */
bool time_layout_take(const char *layout, Slice *cursor, Civil *civil);
