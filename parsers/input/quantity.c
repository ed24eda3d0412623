#include "parsers/input/quantity.h"

#include <ctype.h>
#include <math.h>

static bool size_unit(Slice name, Quantity *unit) {
    static const char prefixes[] = "BKMGTP";
    const char *prefix =
        name.length && name.data[0] ? strchr(prefixes, toupper((uint8_t)name.data[0])) : NULL;
    Slice rest = slice_from(name, 1);
    if (!prefix || (rest.length && !slice_is_nocase(rest, "B") && !slice_is_nocase(rest, "iB") &&
                    !slice_is(rest, "i") && !slice_is_nocase(name, "bytes")))
        return false;
    *unit = (Quantity){exp2(10.0 * (double)(prefix - prefixes)), DIMENSION_SIZE};
    return true;
}

bool quantity_unit(Slice name, Quantity *unit) {
    static const struct {
        const char *names;
        double seconds;
    } spans[] = {{"s sec secs second seconds", 1},
                 {"ms", 1e-3},
                 {"us", 1e-6},
                 {"m min mins minute minutes", 60},
                 {"h hr hour hours", 3600},
                 {"d day days", 86400}};
    if (!slice_is(name, "m") && size_unit(name, unit))
        return true;
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        for (Slice names = slice_of(spans[i].names), word; slice_take_word(&names, &word);)
            if (word.length == name.length && strncasecmp(word.data, name.data, word.length) == 0) {
                *unit = (Quantity){spans[i].seconds, DIMENSION_TIME};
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

static bool parse_clock(Slice text, Quantity *quantity) {
    double days = 0, seconds = 0, part;
    Slice day_count;
    bool has_days = slice_cut(text, "-", &day_count, &text);
    if (has_days && !slice_to_double(day_count, &days))
        return false;
    int parts = 0;
    do {
        if (!slice_to_double(take_run(&text, true), &part) || (parts++ && part >= 60))
            return false;
        seconds = seconds * 60 + part;
    } while (slice_take(&text, ":"));
    *quantity = (Quantity){days * 86400 + seconds, DIMENSION_TIME};
    return !text.length && (parts == 3 || (parts == 2 && !has_days)) && isfinite(quantity->amount);
}

bool quantity_parse(Slice text, Quantity *quantity) {
    *quantity = (Quantity){0};
    if (slice_to_double(text, &quantity->amount))
        return quantity->amount >= 0;
    if (slice_contains(text, ":"))
        return parse_clock(text, quantity);
    *quantity = (Quantity){0};
    do {
        double number;
        Quantity unit;
        if (!slice_to_double(take_run(&text, true), &number) ||
            !quantity_unit(slice_trim(take_run(&text, false)), &unit))
            return false;
        if (quantity->dimension &&
            (quantity->dimension != DIMENSION_TIME || unit.dimension != DIMENSION_TIME))
            return false;
        *quantity = (Quantity){quantity->amount + number * unit.amount, unit.dimension};
    } while (text.length);
    return isfinite(quantity->amount);
}
