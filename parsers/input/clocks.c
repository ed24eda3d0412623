/* Turns stamps into times, and gathers the hints at their zone and year. */
#include "parsers/input/clocks_internal.h"

#include <fnmatch.h>
#include <stdio.h>
#include <time.h>

/* Every zone in use is a whole number of these from UTC. */
#define QUARTER_HOUR (15 * MINUTE)
#define HINT_TOLERANCE (2 * MINUTE)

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
const char *zone_name_for(const Input *input, const LoadOptions *options) {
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

void file_clock_reset(FileClock *file) {
    file->seen = (Seen){.last_yearless = NO_TIME, .last_log_stamp = NO_TIME};
}

static void link_rotations(Clocks *clocks, const FileRecords *files) {
    VEC_EACH (record, files) {
        FileClock *file = &clocks->files.items[record->source - 1];
        vec_push(&clocks->order, file);
        if (record == files->items || record->name.number_inside ||
            !rotations_related(&record[-1].name, &record->name))
            continue;
        file->previous = &clocks->files.items[record[-1].source - 1];
        file->previous->next = file;
    }
}

Clocks *clocks_create(const Inputs *inputs, const FileRecords *files, const LoadOptions *options,
                      Error *error) {
    Clocks *clocks = xcalloc(1, sizeof *clocks);
    clocks->latest_dated = clocks->latest_in_table = NO_TIME;
    bool ok = true;
    VEC_EACH (rule, &options->zones)
        ok = ok && need_zone(clocks, strrchr(*rule, '=') ? strrchr(*rule, '=') + 1 : *rule, error);
    VEC_EACH (input, &inputs->files) {
        const char *name = zone_name_for(input, options);
        FileClock *file = vec_add(&clocks->files);
        file->zone = ok && name ? need_zone(clocks, name, error) : NULL;
        ok = ok && (file->zone || !name);
        file->year = file->given_year = input->year ? input->year : options->year;
        file->modified = input->modified;
        file->path = input->path;
        file_clock_reset(file);
    }
    link_rotations(clocks, files);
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
    VEC_EACH (revealed, &clocks->revealed) {
        zone_free(&(*revealed)->zone);
        vec_free(&(*revealed)->last_hints);
        free(*revealed);
    }
    vec_free(&clocks->revealed);
    vec_free(&clocks->zones);
    vec_free(&clocks->files);
    vec_free(&clocks->order);
    vec_free(&clocks->unsure);
    vec_free(&clocks->hints);
    free(clocks);
}

static const Zone *zone_of(const FileClock *file) {
    static const Zone utc = {0};
    return file->zone ? file->zone : file->revealed ? &file->revealed->zone : &utc;
}

int year_before(Civil civil, Time limit) {
    civil.year = civil_from_time(MIN(limit, LATEST_TIME)).year;
    return MAX(civil_to_time(&civil) <= limit ? civil.year : civil.year - 1, 1);
}

Time file_clock_limit(const FileClock *file) {
    return (file->modified != NO_TIME ? file->modified : time(NULL) * SECOND) + 2 * DAY;
}

/* A log may fall silent for months, but never goes back far; a table is in no order. */
static void supply_year(FileClock *file, const Reading *reading, Civil *civil) {
    Seen *seen = &file->seen;
    if (!seen->year) {
        seen->first = *civil;
        seen->year = file->year ? file->year : year_before(*civil, file_clock_limit(file));
        seen->first.year = seen->year;
    }
    civil->year = year_before(*civil, reading->last_stamp != NO_TIME
                                          ? reading->last_stamp + 330 * DAY
                                          : civil_to_time(&seen->first) + 183 * DAY);
    seen->impossible_day = seen->impossible_day || !civil_is_valid(civil);
    seen->last_yearless = MAX(seen->last_yearless, civil_to_time(civil));
}

/* Between the last hint at one offset and the first at the next, either may hold. */
static void allow_either_offset(const Revealed *revealed, Time wall, Time *earliest, Time *latest) {
    const ZoneSpan *spans = revealed->zone.spans.items;
    for (size_t i = 1; i < revealed->zone.spans.count; i++) {
        Time by_old = wall - spans[i - 1].offset, by_new = wall - spans[i].offset;
        if (by_old > revealed->last_hints.items[i - 1] + HINT_TOLERANCE &&
            by_new < spans[i].from - HINT_TOLERANCE) {
            *earliest = MIN(by_old, by_new);
            *latest = MAX(by_old, by_new);
        }
    }
}

static FileClock *clock_of(const Reading *reading) {
    return &reading->load->clocks->files.items[reading->ref.source - 1];
}

/* The earliest reading of the stamp; `other` is the latest. */
static Stamp resolve(Reading *reading, const Civil *given, Time *other) {
    FileClock *file = clock_of(reading);
    Civil civil = *given;
    if (!civil.year)
        supply_year(file, reading, &civil);
    Time wall = civil_to_time(&civil);
    Stamp stamp = {wall, 0, civil.has_fraction ? 0 : 999};
    *other = wall;
    if (civil.has_offset)
        return stamp;
    file->seen.used_zone = true;
    zone_resolve(zone_of(file), wall, &stamp.time, other);
    if (file->revealed)
        allow_either_offset(file->revealed, wall, &stamp.time, other);
    return stamp;
}

Stamp reading_time(Reading *reading, const Civil *civil) {
    Clocks *clocks = reading->load->clocks;
    Time other;
    Stamp stamp = resolve(reading, civil, &other);
    stamp.late += slack_of(other - stamp.time);
    /* Only the first: later ones may be deadlines, far in the future. */
    if (civil->year && clocks->latest_in_table == NO_TIME)
        clocks->latest_in_table = stamp.time;
    return stamp;
}

/* `civil` is any moment of it. */
static void learn_hour(Reading *reading, CachedHour *hour, Civil civil) {
    reading_time(reading, &civil);
    civil.minute = civil.second = 0;
    Stamp first = reading_time(reading, &civil);
    civil.minute = civil.second = 59;
    Stamp last = reading_time(reading, &civil);
    hour->start = first.time;
    hour->late = first.late;
    hour->even = last.time - first.time == HOUR - SECOND && last.late == first.late;
}

bool reading_plain_time(Reading *reading, Slice text, Stamp *stamp) {
    enum { LENGTH = 19, HOUR_LENGTH = 14 };
    Slice rest = slice_from(text, HOUR_LENGTH);
    int minute, second;
    if (text.length != LENGTH || !slice_take_digits(&rest, 2, &minute) || !slice_take(&rest, ":") ||
        !slice_take_digits(&rest, 2, &second) || minute > 59 || second > 59)
        return false;
    Lanes key = lanes_first(lanes_load(text.data), HOUR_LENGTH);
    CachedHour *hour = &reading->hours[lanes_hash(key, CACHED_HOUR_BITS)];
    if (!lanes_equal(hour->text, key)) {
        Civil civil;
        if (!civil_take_iso(&text, &civil))
            return false;
        hour->text = key;
        learn_hour(reading, hour, civil);
    }
    if (hour->even)
        *stamp = (Stamp){hour->start + minute * MINUTE + second * SECOND, 0, hour->late};
    return hour->even;
}

/* In the repeated hour, a step back shows that the clocks have changed, even if it comes between
 * two rotations. Until one is seen, the line could be from either pass. */
static bool is_second_pass(const Reading *reading, Time first, Time second) {
    const FileClock *previous = clock_of(reading)->previous;
    if (reading->last_stamp != NO_TIME)
        return first < reading->last_stamp - MINUTE;
    Time before = previous ? previous->seen.last_log_stamp : NO_TIME;
    return before != NO_TIME && first < before - MINUTE && before <= second;
}

Stamp reading_log_time(Reading *reading, const Civil *civil) {
    Clocks *clocks = reading->load->clocks;
    Time other;
    Stamp stamp = resolve(reading, civil, &other);
    if (other != stamp.time && is_second_pass(reading, stamp.time, other)) {
        stamp.time = other;
        while (clocks->unsure.count &&
               clocks->unsure.items[clocks->unsure.count - 1].latest > other - HOUR)
            clocks->unsure.count--;
    } else if (other != stamp.time) {
        vec_push(&clocks->unsure, (Unsure){reading->ref.line, stamp.time, other});
    }
    stamp.late += slack_of(other - stamp.time);
    if (reading->first_stamp == NO_TIME)
        reading->first_stamp = stamp.time;
    reading->last_stamp = clock_of(reading)->seen.last_log_stamp = stamp.time;
    if (civil->year)
        clocks->latest_dated = MAX(clocks->latest_dated, stamp.time);
    return stamp;
}

void clocks_end_file(Clocks *clocks, Event *events, size_t count) {
    size_t at = 0;
    VEC_EACH (unsure, &clocks->unsure)
        for (; at < count && events[at].ref.line <= unsure->line; at++)
            if (events[at].ref.line == unsure->line)
                events[at].late = MAX(events[at].late, slack_of(unsure->latest - unsure->earliest));
    clocks->unsure.count = 0;
}

void reading_default_zone(Reading *reading, const char *name) {
    FileClock *file = clock_of(reading);
    Error unused;
    if (!file->zone)
        file->zone = need_zone(reading->load->clocks, name, &unused);
}

static void vote_for_year(Seen *seen, int year) {
    if (seen->votes == 0)
        seen->voted_year = year;
    seen->votes += year == seen->voted_year ? 1 : -1;
}

void load_clock_hint(Load *load, Ref ref, Time local, Time utc) {
    Clocks *clocks = load->clocks;
    if (!ref.source || MIN(local, utc) < 0 || MAX(local, utc) > LATEST_TIME)
        return;
    FileClock *file = &clocks->files.items[ref.source - 1];
    Seen *seen = &file->seen;
    Civil wall = civil_from_time(local + zone_offset_at(zone_of(file), local));
    int assumed_year = wall.year;
    if (seen->year)
        wall.year = year_before(wall, utc + 183 * DAY);
    Duration difference = civil_to_time(&wall) - utc;
    Duration offset = llround((double)difference / QUARTER_HOUR) * QUARTER_HOUR;
    if (llabs(difference - offset) > HINT_TOLERANCE || llabs(offset) > 14 * HOUR) {
        seen->misfit_hints++;
        return;
    }
    if (seen->year)
        vote_for_year(seen, seen->year + wall.year - assumed_year);
    clocks->latest_dated = MAX(clocks->latest_dated, utc);
    const Hint *last = clocks->hints.count ? &clocks->hints.items[clocks->hints.count - 1] : NULL;
    if (seen->used_zone && (!last || last->offset != offset || last->ref.source != ref.source ||
                            llabs(last->utc - utc) > MINUTE))
        vec_push(&clocks->hints, (Hint){utc, offset, ref});
}
