/* A time zone is a table of offsets, so that converting a stamp needs no lock and no libc call. */
#pragma once

#include "core/base/error.h"
#include "core/base/timestamp.h"

typedef struct ZoneSpan {
    Time from; /* UTC; the first span also covers everything before it */
    Duration offset;
} ZoneSpan;

/* All zero behaves as UTC. */
typedef struct Zone {
    char name[64];
    VEC(ZoneSpan) spans;
} Zone;

/* The name is one from the system's zone database, UTC, or a fixed offset such as +02:00. It
 * changes TZ while it works, so no other thread may be running. */
bool zone_load(Zone *zone, const char *name, Error *error);
void zone_free(Zone *zone);

Duration zone_offset_at(const Zone *zone, Time utc);

/* It gives the moments at which the zone's clocks showed `wall`. The two differ in the hour that
 * daylight saving repeats, and in the hour it skips, where they are the readings by either offset.
 */
void zone_resolve(const Zone *zone, Time wall, Time *earliest, Time *latest);
