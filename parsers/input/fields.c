/* Reads one field's text as a value; see fields.h. */
#include "parsers/input/fields.h"

bool field_is_among(Slice text, const char *list) {
    for (Slice rest = slice_of(list), item; slice_take_field(&rest, '|', &item);)
        if (item.length == text.length && strncasecmp(item.data, text.data, item.length) == 0)
            return true;
    return false;
}

double field_number(Slice text) {
    double value;
    return slice_to_double(text, &value) && value >= 0 && value < 1e30 ? value : NAN;
}

int32_t field_count(Slice text) {
    int64_t count;
    return slice_to_int(text, &count) && count >= 0 && count <= MAX_COUNT ? (int32_t)count
                                                                          : UNKNOWN_COUNT;
}

Stamp field_epoch(Slice text) {
    int64_t seconds;
    Time time;
    return slice_to_int(text, &seconds) && time_from_epoch(seconds, &time) ? stamp_of_seconds(time)
                                                                           : NO_STAMP;
}

size_t head_count(Slice head, size_t lines, bool (*test)(Slice line)) {
    size_t count = 0;
    for (Slice line; lines-- && slice_take_field(&head, '\n', &line);) {
        line.length -= slice_ends(line, "\r");
        count += test(line);
    }
    return count;
}
