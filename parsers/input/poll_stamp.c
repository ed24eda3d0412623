/* Knows the forms that `date` prints in English; a stamp in another language is not seen. */
#include "parsers/input/poll_stamp.h"
#include "parsers/input/time_layout.h"

enum { LONGEST_WEEKDAY = 4, EPOCH_DIGITS = 10, LONGEST_STAMP = 48 };

/* Fri, 25 Dec 2026 05:25:33 +0000, and the like from `date` in British and American locales. */
static bool take_day_first(Slice *line, Civil *civil, Slice *zone) {
    Slice weekday;
    if (!slice_take_word(line, &weekday) || weekday.length > LONGEST_WEEKDAY)
        return false;
    if (!civil_take_layout(line, " %e %b %Y %T", civil) &&
        !civil_take_layout(line, " %e %b %T", civil))
        return false;
    if (slice_starts(*line, " AM") || slice_starts(*line, " PM")) {
        civil->hour = civil->hour % 12 + (line->data[1] == 'P' ? 12 : 0);
        *line = slice_from(*line, 3);
    }
    slice_take_word(line, zone);
    bool has_year =
        civil->year || (slice_take(line, " ") && slice_take_digits(line, 4, &civil->year));
    return has_year && civil_is_valid(civil);
}

static bool parse(Slice line, Civil *civil, Slice *zone) {
    *zone = (Slice){0};
    if (slice_take(&line, POLL_MARK))
        return civil_take_iso(&line, civil);
    if (line.length < EPOCH_DIGITS || line.length > LONGEST_STAMP)
        return false;
    line = slice_trim(line);
    int64_t seconds;
    if (line.length == EPOCH_DIGITS && slice_to_int(line, &seconds) && seconds >= 1000000000) {
        *civil = civil_from_time(seconds * SECOND);
        civil->has_offset = true;
        civil->has_fraction = false;
        return true;
    }
    Slice rest = line;
    bool read = civil_take_iso(&rest, civil) || civil_take_ctime(&rest, civil, zone);
    if (!read || rest.length) {
        rest = line;
        read = take_day_first(&rest, civil, zone);
    }
    return read && rest.length == 0 && civil->year;
}

bool poll_stamp_matches(Slice line) {
    Civil civil;
    Slice zone;
    return parse(line, &civil, &zone);
}

bool poll_stamp_read(Reading *reading, Slice line, Stamp *stamp) {
    Civil civil;
    Slice zone;
    if (!parse(line, &civil, &zone))
        return false;
    /* Abbreviations other than these are ambiguous, so the file's zone decides. */
    if (slice_is(zone, "UTC") || slice_is(zone, "GMT"))
        civil.has_offset = true;
    else if (slice_starts(zone, "+") || slice_starts(zone, "-"))
        civil_take_offset(&zone, &civil);
    *stamp = reading_log_time(reading, &civil);
    return true;
}
