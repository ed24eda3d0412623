#include "case/printable.h"

#include "case/wording.h"

/* With the format's newlines blanked, the result has the same length and only the arguments'. */
static void format_blanked(Text *text, const char *format, va_list arguments) {
    char *blanked = xstrdup(format);
    for (char *newline = blanked; (newline = strchr(newline, '\n'));)
        *newline = ' ';
    text_vprintf(text, blanked, arguments);
    free(blanked);
}

/* Nearly all text is printable ASCII, and has no newline but the format's. */
static bool is_plain(Slice formatted, const char *format) {
    size_t others = 0;
    for (size_t i = 0; i < formatted.length; i++)
        others += formatted.data[i] < ' ' || formatted.data[i] > '~';
    return others == slice_count_byte(slice_of(format), '\n');
}

static void add_escaped(Text *text, Slice formatted, const char *format, va_list arguments) {
    Text raw = {0}, blanked = {0};
    text_add(&raw, formatted); /* It lies in the room that `text` is about to use. */
    format_blanked(&blanked, format, arguments);
    for (size_t at = 0; at < raw.count;) {
        if (raw.items[at] == '\n' && blanked.items[at] != '\n')
            text_add_char(text, raw.items[at++]);
        else
            at += text_add_printable_character(text, slice_from(text_slice(&raw), at));
    }
    vec_free(&raw);
    vec_free(&blanked);
}

void text_vprintf_printable(Text *text, const char *format, va_list arguments) {
    size_t start = text->count;
    va_list again;
    va_copy(again, arguments);
    text_vprintf(text, format, arguments);
    Slice formatted = slice_from(text_slice(text), start);
    if (!is_plain(formatted, format)) {
        text->count = start;
        add_escaped(text, formatted, format, again);
    }
    va_end(again);
}

void text_printf_printable(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vprintf_printable(text, format, arguments);
    va_end(arguments);
}
