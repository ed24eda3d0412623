#include "parsers/custom/time_layout.h"

#include <ctype.h>

#define FIELDS "YymbBdeHIpMSfzZaAFT%"

static bool take_number(Slice *cursor, int *value) {
    return slice_take_digits(cursor, 2, value) || slice_take_digits(cursor, 1, value);
}

static bool take_fraction(Slice *cursor, Civil *civil) {
    int digit, weight = 100;
    civil->has_fraction = false;
    for (civil->millisecond = 0; slice_take_digits(cursor, 1, &digit); weight /= 10) {
        civil->millisecond += digit * weight;
        civil->has_fraction = true;
    }
    return civil->has_fraction;
}

static Slice take_letters(Slice *cursor) {
    Slice word = {cursor->data, 0};
    while (word.length < cursor->length && isalpha((uint8_t)word.data[word.length]))
        word.length++;
    *cursor = slice_from(*cursor, word.length);
    return word;
}

static bool take_blanks(Slice *cursor) {
    size_t before = cursor->length;
    while (slice_take(cursor, " ") || slice_take(cursor, "\t"))
        continue;
    return cursor->length < before;
}

/* Python's logging puts a comma before the fraction. */
static bool take_iso(Slice *cursor, Civil *civil) {
    if (!civil_take_iso(cursor, civil))
        return false;
    Slice rest = *cursor;
    if (!civil->has_fraction && !civil->has_offset && slice_take(&rest, ",") &&
        take_fraction(&rest, civil)) {
        civil_take_offset(&rest, civil);
        *cursor = rest;
    }
    return true;
}

/* From 1973 on, so that a line number or a count is not taken for a time. */
static bool take_epoch(Slice *cursor, Duration unit, Civil *civil) {
    int64_t count;
    if (!slice_take_int(cursor, &count) || count > LATEST_TIME / unit ||
        count < 100000000 * SECOND / unit)
        return false;
    Civil fraction = {0};
    if (slice_take(cursor, "."))
        take_fraction(cursor, &fraction);
    *civil = civil_from_time(count * unit + fraction.millisecond * unit / SECOND);
    civil->has_offset = true;
    return true;
}

static bool take_half_of_day(Slice *cursor, bool *afternoon) {
    Slice word = take_letters(cursor);
    *afternoon = slice_is_nocase(word, "PM");
    return *afternoon || slice_is_nocase(word, "AM");
}

/* Abbreviations other than UTC's are ambiguous, so the file's zone decides. */
static bool take_zone_name(Slice *cursor, Civil *civil) {
    Slice word = take_letters(cursor);
    civil->has_offset |= slice_is(word, "UTC") || slice_is(word, "GMT") || slice_is(word, "Z");
    return word.length > 0;
}

static bool take_field(char field, Slice *cursor, Civil *civil, bool *afternoon) {
    Slice word;
    switch (field) {
    case 'Y':
        return slice_take_digits(cursor, 4, &civil->year) && civil->year;
    case 'y':
        if (!slice_take_digits(cursor, 2, &civil->year))
            return false;
        civil->year += civil->year < 69 ? 2000 : 1900;
        return true;
    case 'm':
        return take_number(cursor, &civil->month);
    case 'b':
    case 'B':
        word = take_letters(cursor);
        return civil_take_month(&word, civil);
    case 'e':
        take_blanks(cursor);
        return take_number(cursor, &civil->day);
    case 'd':
        return take_number(cursor, &civil->day);
    case 'H':
        return take_number(cursor, &civil->hour);
    case 'I':
        if (!take_number(cursor, &civil->hour) || civil->hour > 12)
            return false;
        civil->hour %= 12;
        return true;
    case 'p':
        return take_half_of_day(cursor, afternoon);
    case 'M':
        return slice_take_digits(cursor, 2, &civil->minute);
    case 'S':
        return slice_take_digits(cursor, 2, &civil->second);
    case 'f':
        return take_fraction(cursor, civil);
    case 'z':
        return civil_take_offset(cursor, civil);
    case 'Z':
        return take_zone_name(cursor, civil);
    case 'F':
        return take_field('Y', cursor, civil, afternoon) && slice_take(cursor, "-") &&
               take_number(cursor, &civil->month) && slice_take(cursor, "-") &&
               take_number(cursor, &civil->day);
    case 'T':
        return civil_take_clock(cursor, civil);
    case '%':
        return slice_take(cursor, "%");
    default: /* the day of the week */
        return take_letters(cursor).length > 0;
    }
}

static bool take_fields(const char *layout, Slice *cursor, Civil *civil) {
    bool afternoon = false, ok = true;
    *civil = (Civil){0};
    for (; ok && *layout; layout++)
        if (*layout == '%')
            ok = take_field(*++layout, cursor, civil, &afternoon);
        else if (*layout == ' ')
            ok = layout[1] == ' ' || take_blanks(cursor);
        else
            ok = slice_take(cursor, (char[]){*layout, '\0'});
    civil->hour += afternoon && civil->hour < 12 ? 12 : 0;
    return ok && civil_is_valid(civil);
}

bool time_layout_take(const char *layout, Slice *cursor, Civil *civil) {
    Slice rest = *cursor;
    bool ok = strcmp(layout, "iso") == 0        ? take_iso(&rest, civil)
              : strcmp(layout, "syslog") == 0   ? civil_take_ctime(&rest, civil, NULL)
              : strcmp(layout, "epoch") == 0    ? take_epoch(&rest, SECOND, civil)
              : strcmp(layout, "epoch-ms") == 0 ? take_epoch(&rest, 1, civil)
                                                : take_fields(layout, &rest, civil);
    if (ok)
        *cursor = rest;
    return ok;
}

bool time_layout_check(const char *layout, Error *error) {
    static const char *const named[] = {"iso", "syslog", "epoch", "epoch-ms"};
    static const char *const needs[][2] = {
        {"mbBF", "month"}, {"deF", "day"}, {"HIT", "hour"}, {"MT", "minute"}, {"ST", "second"}};
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (strcmp(layout, named[i]) == 0)
            return true;
    char seen[sizeof FIELDS] = "";
    for (const char *mark = strchr(layout, '%'); mark; mark = strchr(mark + 2, '%')) {
        if (!mark[1] || !strchr(FIELDS, mark[1]))
            return FAIL(error,
                        "the time has an unknown field '%.2s'\n  the fields are %%Y %%y %%m %%b "
                        "%%B %%d %%e %%H %%I %%p %%M %%S %%f %%z %%Z %%a %%A %%F %%T; for seconds "
                        "since 1970 write epoch",
                        mark);
        if (!strchr(seen, mark[1]))
            seen[strlen(seen)] = mark[1];
    }
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (!strpbrk(seen, needs[i][0]))
            return FAIL(error,
                        "the time '%s' has no %s\n  write iso, syslog, epoch, epoch-ms, or a "
                        "layout such as '%%d/%%m/%%Y %%H:%%M:%%S'",
                        layout, needs[i][1]);
    return !strchr(seen, 'I') || strchr(seen, 'p') ||
           FAIL(error, "the time has %%I but no %%p to tell morning from afternoon");
}
