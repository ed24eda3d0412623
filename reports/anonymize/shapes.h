/* Things that are private by their shape or by what leads up to them, whatever their words.
 * Each function looks at `line` from `at` on, and a length of 0 means that there is none. */
#pragma once

#include "core/base/slice.h"

static inline bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}

/* One that starts with / or ~/, other than a device such as /dev/nvidia0. */
size_t path_length(Slice line, size_t at);
/* IPv4, IPv6 or MAC. */
size_t address_length(Slice line, size_t at);
/* The [01-03,07] of gpu[01-03,07]. */
size_t host_range_length(Slice line, size_t at);

/* As after "uid " and "GroupId=". */
bool is_place_of_uid(Slice line, size_t at);
/* As after "Account=" and "\"user\": \"". */
bool is_place_of_name(Slice line, size_t at);
