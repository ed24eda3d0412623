/* The date and quantity parsers, against tables of what schedulers print. */
#include "parsers/input/quantity.h"
#include "parsers/input/time_layout.h"
#include "tests/support/scene.h"

typedef struct DateCase {
    const char *layout, *text;
    const char *time; /* NULL if the text is refused */
    const char *rest;
} DateCase;

/* A time without a year is given the year 2000. */
static void expect_date(const DateCase *date, bool taken, Civil civil, Slice rest) {
    if (taken != (date->time != NULL))
        fail_msg("'%s' by '%s' is wrongly %s", date->text, date->layout,
                 taken ? "read" : "refused");
    assert_true(slice_is(rest, taken ? date->rest : date->text));
    civil.year = civil.year ? civil.year : 2000;
    if (taken)
        assert_string_equal(time_iso(civil_to_time(&civil)).text, date->time);
}

static void schedulers_layouts_are_exact(void **state) {
    static const DateCase CASES[] = {
        {"%m/%d/%Y %T;", "12/25/2026 05:25:49;E;1", "2026-12-25T05:25:49.000Z", "E;1"},
        {"%Y/%m/%d %T", "2025/06/13 00:27:52.195, 0", "2025-06-13T00:27:52.195Z", ", 0"},
        {"%m/%d/%y %T", "02/29/72 23:59:59. x", "1972-02-29T23:59:59.000Z", ". x"},
        {"%m/%d %T%z", "02/29 10:00:00-06:00", "2000-02-29T16:00:00.000Z", ""},
        {"%d %b %Y %T %z", "25 Dec 2026 05:25:33 +0530", "2026-12-24T23:55:33.000Z", ""},
        {" %e %b %T", "  5 Jan 01:02:03 UTC", "2000-01-05T01:02:03.000Z", " UTC"},
        {"%Y%m%d", "20260301.gz", "2026-03-01T00:00:00.000Z", ".gz"},
        {"%Y%m%d", "2026031"},
        {"%m/%d %T", "1/2 10:00:00"},
        {"%m/%d %T", "01/02  10:00:00"},
        {"%m/%d %T", "01/02 24:00:00"},
        {"%m/%d %T", "01/02 10:00"},
        {"%Y/%m/%d %T", "2026/02/29 10:00:00"},
        {"%Y/%m/%d %T", "0000/01/01 10:00:00"},
        {"%d %b %Y", "25 December 2026"},
        {"%d %b %Y", ""}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Slice rest = slice_of(CASES[i].text);
        Civil civil = {0};
        bool taken = civil_take_layout(&rest, CASES[i].layout, &civil);
        expect_date(&CASES[i], taken, civil, rest);
    }
}

static void users_layouts_allow_any_padding(void **state) {
    static const DateCase CASES[] = {
        {"%m/%d/%y %I:%M:%S %p", "1/2/99  12:05:00 am", "1999-01-02T00:05:00.000Z", ""},
        {"%d %B %Y %I:%M:%S %p", "2 March 2026 1:05:00 PM", "2026-03-02T13:05:00.000Z", ""},
        {"iso", "2026-03-01 10:00:01,25+01 x", "2026-03-01T09:00:01.250Z", " x"},
        {"syslog", "Dec  5 05:25:49 gpu01 x", "2000-12-05T05:25:49.000Z", " gpu01 x"},
        {"syslog", "Fri Dec 25 05:25:49 UTC 2026", "2026-12-25T05:25:49.000Z", ""},
        {"epoch", "1772359201.5 x", "2026-03-01T10:00:01.500Z", " x"},
        {"epoch-ms", "1772359201500", "2026-03-01T10:00:01.500Z", ""},
        {"epoch", "4096 bytes"},
        {"%F %I:%M:%S %p", "2026-03-01 13:00:00 PM"}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Slice rest = slice_of(CASES[i].text);
        Civil civil = {0};
        bool taken = time_layout_take(CASES[i].layout, &rest, &civil);
        expect_date(&CASES[i], taken, civil, rest);
    }
}

static void expect_number(const char *text, double actual, double expected) {
    if (actual != expected && !(isnan(actual) && isnan(expected)))
        fail_msg("'%s' is read as %g, not %g", text, actual, expected);
}

static void sizes_follow_each_formats_rules(void **state) {
    static const struct {
        const char *text;
        DefaultUnit unit;
        double kb, leading_kb;
    } CASES[] = {{"2048", IN_BYTES, 2, 2},
                 {"2", IN_MIB, 2048, 2048},
                 {"2", NO_DEFAULT_UNIT, NAN, 0},
                 {"16gb", IN_BYTES, 16 << 20, 16 << 20},
                 {"1.5m", IN_BYTES, 1536, 1536},
                 {"3 MiB", IN_MIB, 3072, 3072},
                 {"2Mbytes", NO_DEFAULT_UNIT, 2048, 2048},
                 {"4kw", IN_BYTES, 32, 4},
                 {"4Gn", IN_MIB, NAN, 4 << 20},
                 {"4c", IN_MIB, NAN, 4096},
                 {"-1G", IN_MIB, NAN, 0},
                 {"", IN_MIB, NAN, 0}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Slice text = slice_of(CASES[i].text);
        expect_number(text.data, quantity_kb(text, CASES[i].unit), CASES[i].kb);
        expect_number(text.data, quantity_leading_kb(text, CASES[i].unit), CASES[i].leading_kb);
    }
}

static void durations_follow_each_formats_rules(void **state) {
    static const struct {
        const char *text;
        double parsed, seconds, leading_seconds;
    } CASES[] = {{"01:02:03", 3723, 3723, 3723}, {"100:00:00", 360000, 360000, 360000},
                 {"05:30.5", 330.5, 330.5, 330}, {"45", 45, 45, 45},
                 {"00:90", NAN, 90, 90},         {"2-00:00:01", 172801, NAN, 172801},
                 {"2-00:01", NAN, NAN, 172801},  {"10-00:01:+", NAN, NAN, 864060},
                 {"1h30m", 5400, NAN, 1},        {"1h30G", NAN, NAN, 1},
                 {"UNLIMITED", NAN, NAN, 0},     {"", NAN, NAN, 0}};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        Slice text = slice_of(CASES[i].text);
        Quantity span;
        expect_number(text.data, quantity_parse(text, &span) ? span.amount : NAN, CASES[i].parsed);
        expect_number(text.data, quantity_seconds(text), CASES[i].seconds);
        expect_number(text.data, quantity_leading_seconds(text), CASES[i].leading_seconds);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(schedulers_layouts_are_exact),
                                       cmocka_unit_test(users_layouts_allow_any_padding),
                                       cmocka_unit_test(sizes_follow_each_formats_rules),
                                       cmocka_unit_test(durations_follow_each_formats_rules)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
