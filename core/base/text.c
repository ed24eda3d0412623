/* These functions append numbers and formatted text, and validate UTF-8. */
#include "core/base/text.h"

#include <math.h>
#include <stdio.h>

void text_add_item(Text *text, Slice item) {
    if (text->count)
        text_add_char(text, ',');
    text_add(text, item);
}

void text_add_int(Text *text, int64_t value) {
    char digits[20];
    size_t at = sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        digits[--at] = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        digits[--at] = '-';
    text_add(text, (Slice){digits + at, sizeof digits - at});
}

void text_add_double(Text *text, double value) {
    if (fabs(value) < 1e15 && value == trunc(value)) {
        text_add_int(text, (int64_t)value);
        return;
    }
    char spelled[32];
    locale_t callers = uselocale(c_locale());
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(spelled, sizeof spelled, "%.*g", digits, value);
        if (strtod(spelled, NULL) == value)
            break;
    }
    uselocale(callers);
    text_add_string(text, spelled);
}

static bool takes_only_strings(const char *format) {
    while ((format = strchr(format, '%')))
        if (*++format != 's')
            return false;
    return true;
}

void text_vprintf(Text *text, const char *format, va_list arguments) {
    /* Most messages are of this kind, and vsnprintf takes longer to set up than they do to join. */
    if (takes_only_strings(format)) {
        for (const char *mark; (mark = strchr(format, '%')); format = mark + 2) {
            text_add(text, (Slice){format, (size_t)(mark - format)});
            const char *string = va_arg(arguments, const char *);
            text_add_string(text, string ? string : "(null)");
        }
        text_add_string(text, format);
        text_string(text);
        return;
    }
    va_list again;
    va_copy(again, arguments);
    vec_reserve(text, text->count + 128);
    size_t room = text->capacity - text->count;
    locale_t callers = uselocale(c_locale());
    int written = vsnprintf(text->items + text->count, room, format, arguments);
    size_t length = written > 0 ? (size_t)written : 0;
    if (length >= room) {
        vec_reserve(text, text->count + length + 1);
        vsnprintf(text->items + text->count, length + 1, format, again);
    }
    uselocale(callers);
    va_end(again);
    text->count += length;
}

void text_printf(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(text, format, arguments);
    va_end(arguments);
}

const char *arena_vprintf(Arena *arena, const char *format, va_list arguments) {
    Text text = {0};
    text_vprintf(&text, format, arguments);
    const char *kept = arena_string(arena, text.items, text.count);
    vec_free(&text);
    return kept;
}

const char *text_string(Text *text) {
    vec_reserve(text, text->count + 1);
    text->items[text->count] = '\0';
    return text->items;
}

size_t utf8_length(Slice slice) {
    if (slice.length == 0)
        return 0;
    const uint8_t *bytes = (const uint8_t *)slice.data;
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || slice.length < length)
        return 0;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return overlong || surrogate || code > 0x10ffff ? 0 : length;
}
