/* One table of units and one reader of clock-like spans, under each format's rules. */
#include "parsers/input/quantity.h"

#include "parsers/input/fields.h"

#include <ctype.h>

enum { KIB = 1024, BYTES_A_WORD = 8, SECONDS_A_DAY = 86400 };

/* The bytes that a unit's first letter stands for, or 0. */
static double bytes_of_prefix(Slice unit) {
    static const char PREFIXES[] = "BKMGTP";
    if (!unit.length || !unit.data[0])
        return 0;
    const char *prefix = strchr(PREFIXES, toupper((uint8_t)unit.data[0]));
    return prefix ? (double)((uint64_t)1 << (10 * (prefix - PREFIXES))) : 0;
}

/* The bytes in one of a unit, or 0 if it is no size. */
static double bytes_of_unit(Slice unit) {
    Slice rest = slice_from(unit, 1);
    bool is_size = !rest.length || field_is_among(rest, "B|iB") || slice_is(rest, "i") ||
                   slice_is_nocase(unit, "bytes");
    return is_size ? bytes_of_prefix(unit) : 0;
}

bool quantity_unit(Slice name, Quantity *unit) {
    static const struct {
        const char *names;
        double seconds;
    } SPANS[] = {{"s|sec|secs|second|seconds", 1},
                 {"ms", 1e-3},
                 {"us", 1e-6},
                 {"m|min|mins|minute|minutes", 60},
                 {"h|hr|hour|hours", 3600},
                 {"d|day|days", SECONDS_A_DAY}};
    *unit = (Quantity){bytes_of_unit(name), DIMENSION_SIZE};
    if (unit->amount > 0 && !slice_is(name, "m"))
        return true;
    for (size_t i = 0; i < COUNT_OF(SPANS); i++)
        if (field_is_among(name, SPANS[i].names)) {
            *unit = (Quantity){SPANS[i].seconds, DIMENSION_TIME};
            return true;
        }
    *unit = (Quantity){0.01, DIMENSION_SHARE};
    return slice_is(name, "%");
}

/* Takes the longest run of bytes that are, or are not, part of a number. */
static Slice take_run(Slice *cursor, bool numeric) {
    Slice run = {cursor->data, 0};
    while (run.length < cursor->length &&
           (is_digit(run.data[run.length]) || run.data[run.length] == '.') == numeric)
        run.length++;
    *cursor = slice_from(*cursor, run.length);
    return run;
}

/* NAN if the cursor is not at a number. */
static double take_decimal(Slice *cursor) {
    double value;
    return slice_to_double(take_run(cursor, true), &value) ? value : NAN;
}

static double whole_decimal(Slice text) {
    double value = take_decimal(&text);
    return text.length ? NAN : value;
}

static double leading_integer(Slice text) {
    enum { LARGEST = 100000 };
    int64_t value;
    return slice_take_int(&text, &value) ? (double)MIN(MAX(value, 0), LARGEST) : 0;
}

/* A span that is written as [D-]HH:MM:SS, with any number of parts. */
typedef struct ClockSpan {
    double seconds; /* NAN if a part is */
    size_t parts;
    bool has_days;
    bool passes_59; /* in a part other than the first */
} ClockSpan;

static ClockSpan read_clock_span(Slice text, double (*read_part)(Slice)) {
    Slice days, part;
    ClockSpan span = {.has_days = slice_cut(text, "-", &days, &text)};
    for (; slice_take_field(&text, ':', &part); span.parts++) {
        double value = read_part(part);
        span.passes_59 |= span.parts > 0 && value >= 60;
        span.seconds = span.seconds * 60 + value;
    }
    if (span.has_days)
        span.seconds += read_part(days) * SECONDS_A_DAY;
    return span;
}

bool quantity_parse(Slice text, Quantity *quantity) {
    *quantity = (Quantity){0};
    if (slice_to_double(text, &quantity->amount))
        return quantity->amount >= 0;
    if (slice_contains(text, ":")) {
        ClockSpan span = read_clock_span(text, whole_decimal);
        bool is_complete = span.parts == 3 || (span.parts == 2 && !span.has_days);
        *quantity = (Quantity){span.seconds, DIMENSION_TIME};
        return is_complete && !span.passes_59 && !slice_ends(text, ":") && isfinite(span.seconds);
    }
    do {
        double number = take_decimal(&text);
        Quantity unit;
        if (isnan(number) || !quantity_unit(slice_trim(take_run(&text, false)), &unit))
            return false;
        bool adds_up = quantity->dimension == DIMENSION_TIME && unit.dimension == DIMENSION_TIME;
        if (quantity->dimension && !adds_up)
            return false;
        *quantity = (Quantity){quantity->amount + number * unit.amount, unit.dimension};
    } while (text.length);
    return isfinite(quantity->amount);
}

double quantity_kb(Slice text, DefaultUnit default_unit) {
    double number = field_number(take_run(&text, true));
    Slice unit = slice_trim(text);
    if (!unit.length)
        return default_unit == NO_DEFAULT_UNIT ? NAN : number * default_unit / KIB;
    /* PBS also counts in words, and LSF spells its units out. */
    if (slice_ends(unit, "w")) {
        number *= BYTES_A_WORD;
        unit.length--;
    } else if (slice_ends(unit, "bytes")) {
        unit.length -= strlen("ytes");
    }
    double bytes = unit.length ? bytes_of_unit(unit) : 1;
    return bytes > 0 ? number * bytes / KIB : NAN;
}

double quantity_seconds(Slice text) {
    const double longest = 1e11;
    ClockSpan span = read_clock_span(text, field_number);
    return span.parts && !span.has_days && span.seconds < longest ? span.seconds : NAN;
}

double quantity_leading_kb(Slice text, DefaultUnit default_unit) {
    double number = take_decimal(&text), bytes = bytes_of_prefix(text);
    return isnan(number) ? 0 : number * (bytes >= KIB ? bytes : default_unit) / KIB;
}

double quantity_leading_seconds(Slice text) {
    return read_clock_span(text, leading_integer).seconds;
}
