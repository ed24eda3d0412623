/* What clocks.c, which reads stamps, shares with clocks_learn.c, which draws the conclusions. */
#pragma once

#include "core/base/zone.h"
#include "parsers/input/clocks.h"

typedef struct Hint {
    Time utc;
    Duration offset;
    Ref ref;
} Hint;

/* A zone as hints show it. Between two hints that differ, the moment of the change is unknown. */
typedef struct Revealed {
    Zone zone;
    VEC(Time) last_hints; /* of each span */
    Duration commonest;
    bool steady; /* it changes only as daylight saving does */
} Revealed;

/* What one pass has seen of a file. */
typedef struct Seen {
    bool used_zone, impossible_day;
    int year;    /* given to its first stamp without one; or 0 */
    Civil first; /* that stamp */
    Time last_yearless, last_log_stamp;
    int voted_year, votes; /* for `year`, by the majority of the hints */
    size_t misfit_hints;
} Seen;

typedef struct FileClock {
    const Zone *zone;         /* given; or NULL */
    const Revealed *revealed; /* or NULL */
    bool zone_is_guess;
    int given_year, year; /* of its first stamp; 0 if unknown */
    bool year_is_guess;
    Time modified;
    const char *path;
    struct FileClock *previous, *next; /* its neighbours among the rotations of one log */
    Seen seen;
} FileClock;

/* A line whose stamp has two readings. */
typedef struct Unsure {
    uint32_t line;
    Time earliest, latest;
} Unsure;

struct Clocks {
    VEC(Unsure) unsure; /* in the file being read */
    VEC(FileClock) files;
    VEC(FileClock *) order; /* of reading */
    VEC(Zone *) zones;
    VEC(Revealed *) revealed;
    VEC(Hint) hints;
    Time latest_dated, latest_in_table; /* among stamps that have a year */
    Ref conflict;                       /* a hint that the others contradict */
};

/* The year that puts the stamp in the twelve months that end at `limit`. */
int year_before(Civil civil, Time limit);
/* The latest time that the file can hold. */
Time file_clock_limit(const FileClock *file);
void file_clock_reset(FileClock *file);
