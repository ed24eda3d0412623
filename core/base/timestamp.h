/* Times are milliseconds since 1970 in UTC. These functions read and spell them. */
#pragma once

#include "core/base/slice.h"

typedef int64_t Time;
typedef int64_t Duration; /* ms */

#define NO_TIME INT64_MIN
#define FOREVER INT64_MAX
#define SECOND ((Duration)1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
/* This is the end of the year 9999. Times from input stay below it, so sums of them cannot
 * overflow. */
#define LATEST_TIME ((Time)253402300799999)

/* This is for sorting and searching an array of times. */
int time_compare(const void *left, const void *right);

/* A civil time is what a wall clock shows. */
typedef struct Civil {
    int year; /* 0: the stamp has none */
    int month, day, hour, minute, second, millisecond;
    bool has_fraction; /* false: the stamp was cut to whole seconds */
    bool has_offset;
    int offset_seconds; /* east of UTC */
} Civil;

bool civil_is_valid(const Civil *civil);
/* It reads the fields as UTC, less the offset if there is one. */
Time civil_to_time(const Civil *civil);
Civil civil_from_time(Time time);

/* It takes the digits after a decimal point, as milliseconds. */
bool civil_take_fraction(Slice *cursor, Civil *civil);
/* It takes HH:MM:SS[.fraction] into the time-of-day fields. */
bool civil_take_clock(Slice *cursor, Civil *civil);
/* It takes Z, +HH:MM, +HHMM or +HH. */
bool civil_take_offset(Slice *cursor, Civil *civil);
/* It takes YYYY-MM-DD, then T or a blank, the clock, and the offset if there is one. */
bool civil_take_iso(Slice *cursor, Civil *civil);

/* It parses a whole RFC 3339 time, which includes its offset. */
bool time_parse(Slice text, Time *time);
/* It accepts epoch seconds, if they are above 0 and before LATEST_TIME. */
bool time_from_epoch(int64_t seconds, Time *time);
/* It parses a number with ms, s, m, h or d; a bare number is seconds. */
bool duration_parse(Slice text, Duration *duration);

/* The text is returned by value, so that time_iso(t).text can stand in an argument list. */
typedef struct TimeText {
    char text[32];
} TimeText;

TimeText time_iso(Time time);              /* 2026-03-01T10:00:01.000Z */
TimeText time_readable(Time time);         /* 2026-03-01 10:00:01 UTC */
TimeText time_of_day(Time time);           /* 10:00:01 */
TimeText duration_readable(Duration span); /* 15 s, 3 min 20 s */
