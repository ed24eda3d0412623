/* This file converts between times and Gregorian dates. It knows fixed offsets, but no zones. */
#include "core/base/timestamp.h"

#include <stdio.h>

static bool is_leap(int64_t year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static int days_before_month(int64_t year, int month) {
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    return before[month - 1] + (month > 2 && is_leap(year));
}

/* The days are counted from 1970-01-01. */
static int64_t days_before_year(int64_t year) {
    int64_t past = year - 1;
    return past * 365 + past / 4 - past / 100 + past / 400 - 719162;
}

bool civil_is_valid(const Civil *c) {
    if (c->year < 0 || c->year > 9999 || c->month < 1 || c->month > 12)
        return false;
    int days = days_before_month(c->year, c->month + 1) - days_before_month(c->year, c->month);
    return c->day >= 1 && c->day <= days && c->hour >= 0 && c->hour < 24 && c->minute >= 0 &&
           c->minute < 60 && c->second >= 0 && c->second <= 60;
}

Time civil_to_time(const Civil *c) {
    int64_t days = days_before_year(c->year) + days_before_month(c->year, c->month) + c->day - 1;
    Time time =
        days * DAY + c->hour * HOUR + c->minute * MINUTE + c->second * SECOND + c->millisecond;
    return c->has_offset ? time - c->offset_seconds * SECOND : time;
}

Civil civil_from_time(Time time) {
    time = MAX(MIN(time, LATEST_TIME), days_before_year(1) * DAY);
    int64_t days = time / DAY - (time % DAY < 0);
    Duration rest = time - days * DAY;
    int year = (int)(1971 + days * 400 / 146097);
    while (days_before_year(year) > days)
        year--;
    days -= days_before_year(year);
    int month = (int)((uint64_t)days / 31 % 12) + 1; /* right, or one short */
    month += days_before_month(year, month + 1) <= days;
    return (Civil){.year = year,
                   .month = month,
                   .day = (int)days - days_before_month(year, month) + 1,
                   .hour = (int)(rest / HOUR),
                   .minute = (int)(rest / MINUTE % 60),
                   .second = (int)(rest / SECOND % 60),
                   .millisecond = (int)(rest % SECOND),
                   .has_fraction = true};
}

bool civil_take_fraction(Slice *cursor, Civil *civil) {
    int digit, weight = 100;
    civil->has_fraction = false;
    for (civil->millisecond = 0; slice_take_digits(cursor, 1, &digit); weight /= 10) {
        civil->millisecond += digit * weight;
        civil->has_fraction = true;
    }
    return civil->has_fraction;
}

bool civil_take_clock(Slice *cursor, Civil *civil) {
    Slice rest = *cursor;
    if (!slice_take_digits(&rest, 2, &civil->hour) || !slice_take(&rest, ":") ||
        !slice_take_digits(&rest, 2, &civil->minute) || !slice_take(&rest, ":") ||
        !slice_take_digits(&rest, 2, &civil->second))
        return false;
    *cursor = rest;
    civil->millisecond = 0;
    civil->has_fraction = false;
    if (slice_take(&rest, ".") && civil_take_fraction(&rest, civil))
        *cursor = rest;
    return true;
}

bool civil_take_offset(Slice *cursor, Civil *civil) {
    Slice rest = *cursor;
    int hours = 0, minutes = 0, sign = slice_starts(rest, "-") ? -1 : 1;
    if (!slice_take(&rest, "Z") && !slice_take(&rest, "z")) {
        if (!(slice_take(&rest, "+") || slice_take(&rest, "-")) ||
            !slice_take_digits(&rest, 2, &hours))
            return false;
        Slice with_minutes = rest;
        slice_take(&with_minutes, ":");
        if (slice_take_digits(&with_minutes, 2, &minutes))
            rest = with_minutes;
        if (hours > 23 || minutes > 59)
            return false;
    }
    civil->has_offset = true;
    civil->offset_seconds = sign * (hours * 3600 + minutes * 60);
    *cursor = rest;
    return true;
}

bool civil_take_iso(Slice *cursor, Civil *civil) {
    Slice rest = *cursor;
    Civil read = {0};
    if (!slice_take_digits(&rest, 4, &read.year) || !slice_take(&rest, "-") ||
        !slice_take_digits(&rest, 2, &read.month) || !slice_take(&rest, "-") ||
        !slice_take_digits(&rest, 2, &read.day) ||
        !(slice_take(&rest, "T") || slice_take(&rest, " ") || slice_take(&rest, "t")) ||
        !civil_take_clock(&rest, &read) || read.year == 0 || !civil_is_valid(&read))
        return false;
    civil_take_offset(&rest, &read);
    *civil = read;
    *cursor = rest;
    return true;
}

bool time_parse(Slice text, Time *time) {
    Civil civil;
    if (!civil_take_iso(&text, &civil) || text.length || !civil.has_offset)
        return false;
    *time = civil_to_time(&civil);
    return true;
}

bool time_from_epoch(int64_t seconds, Time *time) {
    if (seconds <= 0 || seconds > LATEST_TIME / SECOND)
        return false;
    *time = seconds * SECOND;
    return true;
}

bool duration_parse(Slice text, Duration *duration) {
    static const struct {
        const char *suffix;
        Duration length;
    } units[] = {{"ms", 1},   {"s", SECOND}, {"min", MINUTE}, {"m", MINUTE},
                 {"h", HOUR}, {"d", DAY},    {"", SECOND}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (!slice_ends(text, units[i].suffix))
            continue;
        double number;
        Slice digits = slice_trim(slice_first(text, text.length - strlen(units[i].suffix)));
        if (!slice_to_double(digits, &number) || number < 0 ||
            number * (double)units[i].length > (double)LATEST_TIME)
            return false;
        *duration = (Duration)(number * (double)units[i].length + 0.5);
        return true;
    }
    return false;
}

static void put_digits(char *at, int count, int value) {
    for (; count > 0; value /= 10)
        at[--count] = (char)('0' + value % 10);
}

TimeText time_iso(Time time) {
    Civil civil = civil_from_time(time);
    TimeText out = {"0000-00-00T00:00:00.000Z"};
    put_digits(out.text, 4, civil.year);
    put_digits(out.text + 5, 2, civil.month);
    put_digits(out.text + 8, 2, civil.day);
    put_digits(out.text + 11, 2, civil.hour);
    put_digits(out.text + 14, 2, civil.minute);
    put_digits(out.text + 17, 2, civil.second);
    put_digits(out.text + 20, 3, civil.millisecond);
    return out;
}

TimeText time_readable(Time time) {
    TimeText out = time_iso(time);
    out.text[10] = ' ';
    memcpy(out.text + 19, " UTC", sizeof " UTC");
    return out;
}

TimeText time_of_day(Time time) {
    TimeText out = {""};
    memcpy(out.text, time_iso(time).text + 11, 8);
    return out;
}

TimeText duration_readable(Duration span) {
    TimeText out;
    int seconds = (int)MIN(MAX(span, 0) / SECOND, INT32_MAX);
    if (span < SECOND)
        snprintf(out.text, sizeof out.text, "%d ms", (int)MAX(span, 0));
    else if (span < 2 * MINUTE)
        snprintf(out.text, sizeof out.text, "%d s", seconds);
    else if (span < HOUR)
        snprintf(out.text, sizeof out.text, "%d min %d s", seconds / 60, seconds % 60);
    else if (span < 2 * DAY)
        snprintf(out.text, sizeof out.text, "%d h %d min", seconds / 3600, seconds / 60 % 60);
    else
        snprintf(out.text, sizeof out.text, "%d d %d h", seconds / 86400, seconds / 3600 % 24);
    return out;
}

int time_compare(const void *left, const void *right) {
    return COMPARE(*(const Time *)left, *(const Time *)right);
}
