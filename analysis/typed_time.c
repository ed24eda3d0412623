#include "analysis/typed_time.h"

#include "core/base/zone.h"

#include <ctype.h>
#include <strings.h>
#include <time.h>

#define SMALLEST_EPOCH_MS 1e11

/* What was typed. Without a date, `civil.month` is 0. */
typedef struct Typed {
    Civil civil;
    Slice zone;
} Typed;

static bool take_word(Slice *cursor, const char *word) {
    size_t length = strlen(word);
    if (cursor->length < length || strncasecmp(cursor->data, word, length) != 0 ||
        (cursor->length > length && isalpha((unsigned char)cursor->data[length])))
        return false;
    *cursor = slice_from(*cursor, length);
    return true;
}

static void skip_blanks(Slice *cursor) {
    while (slice_take(cursor, " ") || slice_take(cursor, ","))
        continue;
}

/* From `least` to `most` digits, and no digit after them. */
static bool take_number(Slice *cursor, size_t least, size_t most, int *value) {
    size_t count = 0;
    while (count < cursor->length && is_digit(cursor->data[count]))
        count++;
    return count >= least && count <= most && slice_take_digits(cursor, count, value);
}

/* The month comes before the day, as schedulers write it. strptime takes names in full or by three
 * letters, in either case, and a blank in a layout stands for any number of them. */
static bool take_date(Slice *cursor, Civil *civil) {
    static const char *const layouts[] = {"%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%m/%d/%y", "%m/%d",
                                          "%b %d %Y", "%d %b %Y", "%b %d",    "%d %b"};
    char text[64];
    snprintf(text, sizeof text, "%.*s", SLICE_ARG(*cursor));
    for (char *comma = text; (comma = strchr(comma, ','));)
        *comma = ' ';
    const char *after_weekday = strptime(text, "%a ", &(struct tm){0});
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        struct tm date = {.tm_year = -1900};
        const char *end = strptime(after_weekday ? after_weekday : text, layouts[i], &date);
        int year = date.tm_year + 1900;
        bool year_is_short = strchr(layouts[i], 'Y') && year < 1000; /* It is the hour, or %y. */
        if (!end || is_digit(*end) || year_is_short)
            continue;
        if (strchr(layouts[i], 'y'))
            year = 2000 + year % 100;
        *civil = (Civil){year, date.tm_mon + 1, date.tm_mday};
        *cursor = slice_from(*cursor, (size_t)(end - text));
        return true;
    }
    return false;
}

/* 9:05, 09:05:30.250, 9:05 pm or 9pm. */
static bool take_clock(Slice *cursor, Civil *civil) {
    if (!take_number(cursor, 1, 2, &civil->hour))
        return false;
    bool has_minute = slice_take(cursor, ":");
    if ((has_minute && !take_number(cursor, 2, 2, &civil->minute)) ||
        (slice_take(cursor, ":") && !take_number(cursor, 2, 2, &civil->second)))
        return false;
    if (slice_take(cursor, ".") || slice_take(cursor, ","))
        civil_take_fraction(cursor, civil);
    skip_blanks(cursor);
    bool afternoon = take_word(cursor, "pm");
    if (!afternoon && !take_word(cursor, "am"))
        return has_minute;
    bool ok = civil->hour >= 1 && civil->hour <= 12;
    civil->hour = civil->hour % 12 + 12 * afternoon;
    return ok;
}

static bool read_stamp(Slice text, Typed *typed) {
    Civil *civil = &typed->civil;
    bool dated = take_date(&text, civil);
    if (dated && text.length > 1 && is_digit(text.data[1]) && strchr("Tt_", text.data[0]))
        text = slice_from(text, 1);
    skip_blanks(&text);
    if ((!dated || (text.length && is_digit(text.data[0]))) && !take_clock(&text, civil))
        return false;
    skip_blanks(&text);
    if (take_word(&text, "z") || take_word(&text, "utc") || take_word(&text, "gmt"))
        civil->has_offset = true;
    if (text.length && (text.data[0] == '+' || text.data[0] == '-'))
        civil_take_offset(&text, civil);
    else if (text.length && isalpha((unsigned char)text.data[0]) && !civil->has_offset)
        slice_take_word(&text, &typed->zone);
    skip_blanks(&text);
    if (dated && !civil->year)
        take_number(&text, 4, 4, &civil->year);
    return text.length == 0;
}

/* In the hour that daylight saving repeats, the first pass. NO_TIME if there is no such date. */
static Time resolve(const Civil *civil, const Zone *zone) {
    if (!civil_is_valid(civil))
        return NO_TIME;
    Time time = civil_to_time(civil), later;
    if (!civil->has_offset)
        zone_resolve(zone, time, &time, &later);
    return time;
}

/* Supplies a missing day or year: the first that falls from `first` to `last`, else the nearest. */
static Time place(Civil civil, const Zone *zone, Time first, Time last) {
    if (civil.year)
        return resolve(&civil, zone);
    Time best = NO_TIME;
    Duration nearest = FOREVER;
    for (int step = -1; step <= 4; step++) {
        Civil guess = civil, day = civil_from_time(first + step * DAY);
        guess.year = civil.month ? civil_from_time(first).year + step : day.year;
        guess.month = civil.month ? civil.month : day.month;
        guess.day = civil.month ? civil.day : day.day;
        Time time = resolve(&guess, zone);
        Duration distance = time == NO_TIME ? FOREVER : MAX(MAX(first - time, time - last), 0);
        best = distance < nearest ? time : best;
        nearest = MIN(nearest, distance);
    }
    return best;
}

/* 90, 10m or 1h30m, after a sign. */
static bool read_offset(Slice text, Duration *offset) {
    int sign = 0;
    if (slice_take(&text, "+"))
        sign = 1;
    else if (slice_take(&text, "-"))
        sign = -1;
    text = slice_trim(text);
    bool ok = sign && text.length;
    for (*offset = 0; ok && text.length;) {
        size_t length = 0;
        while (length < text.length && (is_digit(text.data[length]) || text.data[length] == '.'))
            length++;
        while (length < text.length && !is_digit(text.data[length]))
            length++;
        Duration part = 0;
        ok = duration_parse(slice_trim(slice_first(text, length)), &part) && part < LATEST_TIME &&
             llabs(*offset) < LATEST_TIME;
        *offset += ok ? sign * part : 0;
        text = slice_from(text, length);
    }
    return ok;
}

static Time read_relative(Slice text, Time first, Time last, Time now) {
    bool from_start = take_word(&text, "start"), from_end = !from_start && take_word(&text, "end");
    text = slice_trim(text);
    Duration offset = 0;
    if ((text.length || !(from_start || from_end)) && !read_offset(text, &offset))
        return NO_TIME;
    if (from_start)
        return first + offset;
    if (from_end)
        return last + offset;
    if (now != NO_TIME)
        return now + offset;
    return (slice_starts(text, "-") ? last : first) + offset;
}

/* Seconds since 1970, or milliseconds. Without the @, a small number is more likely a slip. */
static Time read_epoch(Slice text) {
    bool marked = slice_take(&text, "@");
    double number;
    if (!text.length || !is_digit(text.data[0]) || !slice_to_double(text, &number) ||
        (!marked && number < SMALLEST_EPOCH))
        return NO_TIME;
    number *= number < SMALLEST_EPOCH_MS ? SECOND : 1;
    return number <= (double)LATEST_TIME ? llround(number) : NO_TIME;
}

static bool load_zone(const Case *the_case, Slice typed, Zone *zone, Error *error) {
    char named[sizeof zone->name];
    snprintf(named, sizeof named, "%.*s", SLICE_ARG(typed));
    const char *name = named;
    VEC_EACH (rule, &the_case->load.zones)
        name = typed.length || strchr(*rule, '=') ? name : *rule;
    return !*name || zone_load(zone, name, error);
}

bool typed_time_parse(const Case *the_case, const char *text, Time now, Time *time, Error *error) {
    Slice rest = slice_trim(slice_of(text));
    if (slice_ends(rest, "]") && slice_take(&rest, "["))
        rest.length--;
    Time first = the_case->first_time == NO_TIME ? 0 : the_case->first_time,
         last = MAX(the_case->last_time, first);
    *time = read_relative(rest, first, last, now);
    *time = *time != NO_TIME ? *time : read_epoch(rest);
    Typed typed = {0};
    if (*time == NO_TIME && read_stamp(rest, &typed)) {
        Zone zone = {0};
        bool known = load_zone(the_case, typed.zone, &zone, error);
        /* At the prompt, a clock time is the nearest one. */
        *time = now == NO_TIME ? place(typed.civil, &zone, first, last)
                               : place(typed.civil, &zone, now, now);
        zone_free(&zone);
        if (!known)
            return false;
    }
    return (*time >= 0 && *time <= LATEST_TIME) ||
           FAIL(error,
                "cannot read '%s' as a time\n  try '2026-03-01 10:00', 10:00:30, 'Mar 1 10:00 "
                "+01:00', 1772359200, +10m, start or end-1h",
                text);
}
