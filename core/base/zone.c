/* This file builds a zone's table by asking libc for its offset every two weeks. It cannot see a
 * change that is undone sooner, or one outside FIRST_YEAR to LAST_YEAR. */
#include "core/base/zone.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

enum { FIRST_YEAR = 1990, LAST_YEAR = 2060 };

static Duration system_offset(Time utc) {
    time_t seconds = (time_t)(utc / SECOND);
    struct tm fields;
    return localtime_r(&seconds, &fields) ? fields.tm_gmtoff * SECOND : 0;
}

static Time find_change(Time before, Time after) {
    Duration offset = system_offset(before);
    while (after - before > SECOND) {
        Time middle = before + (after - before) / SECOND / 2 * SECOND;
        *(system_offset(middle) == offset ? &before : &after) = middle;
    }
    return after;
}

static void probe_system_zone(Zone *zone) {
    Time time = civil_to_time(&(Civil){.year = FIRST_YEAR, .month = 1, .day = 1});
    Time last = civil_to_time(&(Civil){.year = LAST_YEAR, .month = 1, .day = 1});
    vec_push(&zone->spans, (ZoneSpan){time, system_offset(time)});
    for (Duration step = 14 * DAY; time < last; time += step) {
        Duration offset = system_offset(time + step);
        if (offset != zone->spans.items[zone->spans.count - 1].offset)
            vec_push(&zone->spans, (ZoneSpan){find_change(time, time + step), offset});
    }
}

static bool is_in_database(const char *name) {
    const char *folder = getenv("TZDIR");
    char path[4096];
    struct stat status;
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "/usr/share/zoneinfo", name);
    return !strpbrk(name, ".") && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool zone_load(Zone *zone, const char *name, Error *error) {
    *zone = (Zone){0};
    snprintf(zone->name, sizeof zone->name, "%s", name);
    Slice rest = slice_of(name);
    Civil fixed = {0};
    bool is_utc = slice_take(&rest, "UTC") || slice_take(&rest, "utc");
    if ((civil_take_offset(&rest, &fixed) || is_utc) && rest.length == 0) {
        vec_push(&zone->spans, (ZoneSpan){0, fixed.offset_seconds * SECOND});
        return true;
    }
    if (!is_in_database(name))
        return FAIL(error,
                    "unknown time zone '%s'\n  use a name such as Europe/Amsterdam, UTC, or an "
                    "offset such as +02:00",
                    name);
    const char *current = getenv("TZ");
    char *saved = current ? xstrdup(current) : NULL;
    setenv("TZ", name, 1);
    tzset();
    probe_system_zone(zone);
    if (saved)
        setenv("TZ", saved, 1);
    else
        unsetenv("TZ");
    tzset();
    free(saved);
    return true;
}

void zone_free(Zone *zone) {
    vec_free(&zone->spans);
}

Duration zone_offset_at(const Zone *zone, Time utc) {
    if (zone->spans.count == 0)
        return 0;
    size_t low = 0, high = zone->spans.count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(zone->spans.items[middle].from <= utc ? &low : &high) = middle;
    }
    return zone->spans.items[low].offset;
}

void zone_resolve(const Zone *zone, Time wall, Time *earliest, Time *latest) {
    Duration before = zone_offset_at(zone, wall - DAY), after = zone_offset_at(zone, wall + DAY);
    if (before != after) {
        bool before_fits = zone_offset_at(zone, wall - before) == before;
        bool after_fits = zone_offset_at(zone, wall - after) == after;
        if (before_fits != after_fits)
            before = after = before_fits ? before : after;
    }
    *earliest = wall - MAX(before, after);
    *latest = wall - MIN(before, after);
}
