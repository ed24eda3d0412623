#include "parsers/input/clocks.h"

#include "core/base/zone.h"

#include <fnmatch.h>
#include <stdio.h>
#include <time.h>

/* Every zone in use is a whole number of these from UTC. */
#define QUARTER_HOUR (15 * MINUTE)
#define HINT_TOLERANCE (2 * MINUTE)

typedef struct FileClock {
    const Zone *zone; /* NULL: not given, so the revealed one */
    int year;         /* given; or 0 */
    Time near;        /* a time close to its stamps, to find their year; or NO_TIME */
    Time modified;
    bool used_zone;
    int used_year;
    Time first_yearless;
    Civil first_yearless_stamp;
} FileClock;

typedef struct Hint {
    Time utc;
    Duration offset;
    Ref ref;
} Hint;

struct Clocks {
    VEC(FileClock) files;
    VEC(Zone *) zones;
    Zone revealed;
    VEC(Hint) hints;
    Time latest_dated; /* among stamps that have a year */
};

static const Zone *need_zone(Clocks *clocks, const char *name, Error *error) {
    VEC_EACH (zone, &clocks->zones)
        if (strcmp((*zone)->name, name) == 0)
            return *zone;
    Zone *zone = xcalloc(1, sizeof *zone);
    vec_push(&clocks->zones, zone);
    return zone_load(zone, name, error) ? zone : NULL;
}

static bool glob_matches(Slice glob, const char *path) {
    char pattern[1024];
    snprintf(pattern, sizeof pattern, "%.*s", (int)glob.length, glob.data);
    /* Any tail of the path may match, so that `ep01/ *` or `sacct*` need no leading folders. */
    for (const char *tail = path; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
        if (fnmatch(pattern, tail, 0) == 0)
            return true;
    return false;
}

/* A rule with a glob beats one without; among equals the last wins. */
static const char *zone_name_for(const Input *input, const LoadOptions *options) {
    const char *general = NULL, *matched = NULL;
    VEC_EACH (rule, &options->zones) {
        Slice glob, name;
        if (!slice_cut_last(slice_of(*rule), '=', &glob, &name))
            general = *rule;
        else if (glob_matches(glob, input->path))
            matched = name.data;
    }
    return input->zone ? input->zone : matched ? matched : general;
}

Clocks *clocks_create(const Inputs *inputs, const LoadOptions *options, Error *error) {
    Clocks *clocks = xcalloc(1, sizeof *clocks);
    clocks->latest_dated = NO_TIME;
    bool ok = true;
    VEC_EACH (rule, &options->zones)
        ok = ok && need_zone(clocks, strrchr(*rule, '=') ? strrchr(*rule, '=') + 1 : *rule, error);
    VEC_EACH (input, &inputs->files) {
        const char *name = zone_name_for(input, options);
        const Zone *zone = ok && name ? need_zone(clocks, name, error) : NULL;
        ok = ok && (zone || !name);
        vec_push(&clocks->files, (FileClock){.zone = zone,
                                             .year = input->year ? input->year : options->year,
                                             .near = NO_TIME,
                                             .modified = input->modified});
    }
    if (ok)
        return clocks;
    clocks_destroy(clocks);
    return NULL;
}

void clocks_destroy(Clocks *clocks) {
    VEC_EACH (zone, &clocks->zones) {
        zone_free(*zone);
        free(*zone);
    }
    zone_free(&clocks->revealed);
    vec_free(&clocks->zones);
    vec_free(&clocks->files);
    vec_free(&clocks->hints);
    free(clocks);
}

static const Zone *zone_of(const Clocks *clocks, const FileClock *file) {
    return file->zone ? file->zone : &clocks->revealed;
}

/* The year that puts the stamp in the twelve months that end at `limit`. */
static int year_before(Civil civil, Time limit) {
    civil.year = civil_from_time(limit).year;
    return MAX(civil_to_time(&civil) <= limit ? civil.year : civil.year - 1, 1);
}

static int first_year(const FileClock *file, const Civil *civil) {
    if (file->year)
        return file->year;
    if (file->near != NO_TIME)
        return year_before(*civil, file->near + 183 * DAY);
    return year_before(*civil, (file->modified != NO_TIME ? file->modified : time(NULL) * SECOND) +
                                   2 * DAY);
}

static int year_for(FileClock *file, const Reading *reading, const Civil *civil) {
    if (!file->used_year) {
        file->used_year = first_year(file, civil);
        file->first_yearless_stamp = *civil;
        file->first_yearless_stamp.year = file->used_year;
        file->first_yearless = civil_to_time(&file->first_yearless_stamp);
    }
    Time previous = reading->last_stamp != NO_TIME ? reading->last_stamp : file->first_yearless;
    return year_before(*civil, previous + (reading->last_stamp != NO_TIME ? 330 : 183) * DAY);
}

static Stamp resolve(Reading *reading, const Civil *given, Time *other) {
    Clocks *clocks = reading->load->clocks;
    FileClock *file = &clocks->files.items[reading->ref.source - 1];
    Civil civil = *given;
    if (!civil.year)
        civil.year = year_for(file, reading, &civil);
    Stamp stamp = {civil_to_time(&civil), 0, civil.has_fraction ? 0 : 999};
    *other = stamp.time;
    if (!civil.has_offset) {
        file->used_zone = true;
        zone_resolve(zone_of(clocks, file), stamp.time, &stamp.time, other);
    }
    if (given->year && reading->last_stamp != NO_TIME)
        clocks->latest_dated = MAX(clocks->latest_dated, reading->last_stamp);
    else if (given->year && clocks->latest_dated == NO_TIME)
        clocks->latest_dated = stamp.time;
    return stamp;
}

Stamp reading_time(Reading *reading, const Civil *civil) {
    Time other;
    Stamp stamp = resolve(reading, civil, &other);
    stamp.late += slack_of(other - stamp.time);
    return stamp;
}

Stamp reading_log_time(Reading *reading, const Civil *civil) {
    Time other;
    Stamp stamp = resolve(reading, civil, &other);
    /* In the repeated hour, a step back shows that the clocks have changed. Until one is seen, the
     * line could be from either pass. */
    if (other != stamp.time && reading->last_stamp != NO_TIME &&
        stamp.time < reading->last_stamp - MINUTE)
        stamp.time = other;
    stamp.late += slack_of(other - stamp.time);
    reading->last_stamp = stamp.time;
    return stamp;
}

void reading_default_zone(Reading *reading, const char *name) {
    Clocks *clocks = reading->load->clocks;
    FileClock *file = &clocks->files.items[reading->ref.source - 1];
    Error unused;
    if (!file->zone)
        file->zone = need_zone(clocks, name, &unused);
}

void load_clock_hint(Load *load, Ref ref, Time local, Time utc) {
    Clocks *clocks = load->clocks;
    FileClock *file = &clocks->files.items[ref.source - 1];
    if (file->near == NO_TIME)
        file->near = utc;
    Civil wall = civil_from_time(local + zone_offset_at(zone_of(clocks, file), local));
    if (file->used_year)
        wall.year = year_before(wall, utc + 183 * DAY);
    Duration difference = civil_to_time(&wall) - utc;
    Duration offset = llround((double)difference / QUARTER_HOUR) * QUARTER_HOUR;
    if (!file->used_zone || llabs(difference - offset) > HINT_TOLERANCE ||
        llabs(offset) > 14 * HOUR)
        return;
    const Hint *last = clocks->hints.count ? &clocks->hints.items[clocks->hints.count - 1] : NULL;
    if (!last || last->offset != offset || last->ref.source != ref.source ||
        llabs(last->utc - utc) > MINUTE)
        vec_push(&clocks->hints, (Hint){utc, offset, ref});
}

static int compare_hints(const void *left, const void *right) {
    const Hint *a = left, *b = right;
    return a->utc != b->utc ? COMPARE(a->utc, b->utc) : COMPARE(a->offset, b->offset);
}

static bool learn_zone(Clocks *clocks) {
    Zone *zone = &clocks->revealed;
    bool differs = false;
    vec_sort(&clocks->hints, compare_hints);
    VEC_EACH (hint, &clocks->hints) {
        if (clocks->files.items[hint->ref.source - 1].zone)
            continue;
        if (!zone->spans.count || zone->spans.items[zone->spans.count - 1].offset != hint->offset)
            vec_push(&zone->spans, (ZoneSpan){hint->utc - hint->utc % HOUR, hint->offset});
        differs = differs || hint->offset;
    }
    Duration first = zone_offset_at(zone, NO_TIME);
    if (differs)
        snprintf(zone->name, sizeof zone->name, "%c%02d:%02d%s", first < 0 ? '-' : '+',
                 (int)(llabs(first) / HOUR), (int)(llabs(first) / MINUTE % 60),
                 zone->spans.count > 1 ? " and others" : "");
    else if (zone->spans.count)
        snprintf(zone->name, sizeof zone->name, "UTC");
    return differs;
}

bool clocks_learn(Clocks *clocks) {
    bool again = learn_zone(clocks);
    VEC_EACH (file, &clocks->files) {
        file->near = file->near != NO_TIME ? file->near : clocks->latest_dated;
        again = again || (file->used_year &&
                          first_year(file, &file->first_yearless_stamp) != file->used_year);
    }
    if (!again)
        return false;
    VEC_EACH (file, &clocks->files)
        file->used_year = 0;
    clocks->hints.count = 0;
    return true;
}

static void warn_of_contradiction(const Clocks *clocks, History *history) {
    VEC_EACH (hint, &clocks->hints) {
        const Zone *zone = clocks->files.items[hint->ref.source - 1].zone;
        if (zone && zone_offset_at(zone, hint->utc) != hint->offset) {
            history_warn(history,
                         "%s:%u: --tz %s contradicts the files, which show local time as UTC%+g h",
                         history->sources.items[hint->ref.source - 1].path, hint->ref.line,
                         zone->name, (double)hint->offset / HOUR);
            return;
        }
    }
}

void clocks_report(const Clocks *clocks, History *history) {
    const Source *zoneless = NULL, *yearless = NULL;
    for (size_t i = 0; i < clocks->files.count; i++) {
        const FileClock *file = &clocks->files.items[i];
        Source *source = &history->sources.items[i];
        const char *name = zone_of(clocks, file)->name;
        source->zone = file->used_zone ? history_printf(history, "%s", *name ? name : "UTC") : NULL;
        source->year = file->used_year;
        if (file->used_zone && !*name && !zoneless)
            zoneless = source;
        if (file->used_year && !file->year && file->near == NO_TIME && !yearless)
            yearless = source;
    }
    if (zoneless)
        history_warn(history,
                     "%s: its times have no zone, so UTC is assumed; give --tz if that is wrong",
                     zoneless->path);
    if (yearless)
        history_warn(history,
                     "%s: its times have no year, so %d is assumed from the file's date; give "
                     "--year if that is wrong",
                     yearless->path, yearless->year);
    warn_of_contradiction(clocks, history);
}
