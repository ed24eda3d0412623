/* The one reader of dates that are not ISO; see time_layout.h. */
#include "parsers/input/time_layout.h"

#include <ctype.h>

#define FIELDS "YymbBdeHIpMSfzZaAFT%"

enum { LONGEST_ZONE_NAME = 6 };

static bool take_number(Slice *cursor, int *value) {
    return slice_take_digits(cursor, 2, value) || slice_take_digits(cursor, 1, value);
}

static bool take_byte(Slice *cursor, char byte) {
    if (!cursor->length || cursor->data[0] != byte)
        return false;
    *cursor = slice_from(*cursor, 1);
    return true;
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
    while (take_byte(cursor, ' ') || take_byte(cursor, '\t'))
        continue;
    return cursor->length < before;
}

/* Returns the word's place in the list, counted from 1; or 0. */
static int take_one_of(Slice *cursor, const char *three_letter_words) {
    for (size_t i = 0; three_letter_words[i * 3] && cursor->length >= 3; i++)
        if (memcmp(cursor->data, three_letter_words + i * 3, 3) == 0) {
            *cursor = slice_from(*cursor, 3);
            return (int)i + 1;
        }
    return 0;
}

static bool take_month(Slice *cursor, Civil *civil) {
    civil->month = take_one_of(cursor, "JanFebMarAprMayJunJulAugSepOctNovDec");
    return civil->month != 0;
}

static bool take_year(Slice *cursor, Civil *civil) {
    Slice rest = *cursor;
    int year;
    if (!take_blanks(&rest) || !slice_take_digits(&rest, 4, &year) || year < 1970 ||
        (rest.length && is_digit(rest.data[0])))
        return false;
    civil->year = year;
    *cursor = rest;
    return true;
}

bool civil_take_ctime(Slice *cursor, Civil *civil, Slice *zone) {
    Slice rest = *cursor, word = {0};
    Civil read = {0};
    if (take_one_of(&rest, "MonTueWedThuFriSatSun") && !take_blanks(&rest))
        return false;
    if (!take_month(&rest, &read) || !take_blanks(&rest) || !take_number(&rest, &read.day) ||
        !take_blanks(&rest) || !civil_take_clock(&rest, &read))
        return false;
    /* A word is a zone only when a year follows it: in syslog it is the host. */
    Slice after_zone = rest;
    if (!take_year(&rest, &read) && slice_take_word(&after_zone, &word) &&
        word.length <= LONGEST_ZONE_NAME && take_year(&after_zone, &read))
        rest = after_zone;
    else
        word = (Slice){0};
    if (!civil_is_valid(&read))
        return false;
    if (zone)
        *zone = word;
    *civil = read;
    *cursor = rest;
    return true;
}

/* Python's logging puts a comma before the fraction. */
static bool take_iso(Slice *cursor, Civil *civil) {
    if (!civil_take_iso(cursor, civil))
        return false;
    Slice rest = *cursor;
    if (!civil->has_fraction && !civil->has_offset && slice_take(&rest, ",") &&
        civil_take_fraction(&rest, civil)) {
        civil_take_offset(&rest, civil);
        *cursor = rest;
    }
    return true;
}

/* From 1973 on, so that a line number or a count is not taken for a time. */
static bool take_epoch(Slice *cursor, Duration unit, Civil *civil) {
    const Time earliest = 100000000 * SECOND;
    Slice rest = *cursor;
    int64_t count;
    if (!slice_take_int(&rest, &count) || count > LATEST_TIME / unit || count < earliest / unit)
        return false;
    Civil fraction = {0};
    if (slice_take(&rest, "."))
        civil_take_fraction(&rest, &fraction);
    *cursor = rest;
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

typedef struct LayoutReader {
    Slice rest;
    Civil civil;
    bool is_exact; /* as civil_take_layout describes */
    bool is_afternoon;
} LayoutReader;

static bool take_padded(LayoutReader *reader, int *value) {
    return reader->is_exact ? slice_take_digits(&reader->rest, 2, value)
                            : take_number(&reader->rest, value);
}

static bool take_field(LayoutReader *reader, char field) {
    enum { FIRST_SHORT_YEAR = 69 }; /* POSIX reads 69 to 99 as 1969 to 1999. */
    Slice *cursor = &reader->rest, word;
    Civil *civil = &reader->civil;
    switch (field) {
    case 'Y':
        return slice_take_digits(cursor, 4, &civil->year) && civil->year;
    case 'y':
        if (!slice_take_digits(cursor, 2, &civil->year))
            return false;
        civil->year += civil->year < FIRST_SHORT_YEAR ? 2000 : 1900;
        return true;
    case 'm':
        return take_padded(reader, &civil->month);
    case 'b':
    case 'B':
        if (reader->is_exact)
            return take_month(cursor, civil);
        word = take_letters(cursor);
        return take_month(&word, civil);
    case 'e':
        take_blanks(cursor);
        return take_number(cursor, &civil->day);
    case 'd':
        return take_padded(reader, &civil->day);
    case 'H':
        return take_number(cursor, &civil->hour);
    case 'I':
        if (!take_number(cursor, &civil->hour) || civil->hour > 12)
            return false;
        civil->hour %= 12;
        return true;
    case 'p':
        return take_half_of_day(cursor, &reader->is_afternoon);
    case 'M':
        return slice_take_digits(cursor, 2, &civil->minute);
    case 'S':
        return slice_take_digits(cursor, 2, &civil->second);
    case 'f':
        return civil_take_fraction(cursor, civil);
    case 'z':
        return civil_take_offset(cursor, civil);
    case 'Z':
        return take_zone_name(cursor, civil);
    case 'F':
        return take_field(reader, 'Y') && slice_take(cursor, "-") &&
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

static bool take_fields(Slice *cursor, const char *layout, bool is_exact, Civil *civil) {
    LayoutReader reader = {.rest = *cursor, .is_exact = is_exact};
    for (; *layout; layout++) {
        bool taken;
        if (*layout == '%')
            taken = take_field(&reader, *++layout);
        else if (*layout == ' ' && !is_exact)
            taken = layout[1] == ' ' || take_blanks(&reader.rest);
        else
            taken = take_byte(&reader.rest, *layout);
        if (!taken)
            return false;
    }
    if (reader.is_afternoon && reader.civil.hour < 12)
        reader.civil.hour += 12;
    if (!civil_is_valid(&reader.civil))
        return false;
    *civil = reader.civil;
    *cursor = reader.rest;
    return true;
}

bool civil_take_layout(Slice *cursor, const char *layout, Civil *civil) {
    return take_fields(cursor, layout, true, civil);
}

bool time_layout_take(const char *layout, Slice *cursor, Civil *civil) {
    if (strcmp(layout, "iso") == 0)
        return take_iso(cursor, civil);
    if (strcmp(layout, "syslog") == 0)
        return civil_take_ctime(cursor, civil, NULL);
    if (strcmp(layout, "epoch") == 0)
        return take_epoch(cursor, SECOND, civil);
    if (strcmp(layout, "epoch-ms") == 0)
        return take_epoch(cursor, 1, civil);
    return take_fields(cursor, layout, false, civil);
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
