/* Cleans text a line at a time, after a fast test for text that needs none; see clean.h. */
#include "parsers/input/clean.h"

#include "core/base/lanes.h"

enum { ESCAPE = 0x1b, END_OF_FILE_MARK = 0x1a, LONGEST_ESCAPE = 512, STAMP_SHAPE = 8 };
enum { LONG_STRIDE = 16 };

static bool is_plain(char c) {
    return (signed char)c >= ' ' || c == '\n' || c == '\t';
}

/* The length of the plain text at the front. `stride` vectors are tested with one branch. */
static inline size_t plain_length(Slice text, size_t stride) {
    size_t at = 0;
    for (; at + stride * LANES <= text.length; at += stride * LANES) {
        Lanes odd = {0};
        for (size_t i = 0; i < stride; i++) {
            Lanes bytes = lanes_load(text.data + at + i * LANES);
            odd |= (bytes < ' ') ^ (bytes == '\n') ^ (bytes == '\t');
        }
        if (lanes_bits(odd))
            break;
    }
    while (at < text.length && is_plain(text.data[at]))
        at++;
    return at;
}

bool text_is_plain(Slice text) {
    return plain_length(text, LONG_STRIDE) == text.length;
}

static size_t skip_range(Slice text, size_t at, char lowest, char highest) {
    while (at < text.length && text.data[at] >= lowest && text.data[at] <= highest)
        at++;
    return at;
}

/* Of the ECMA-48 sequence at the front. */
static size_t escape_length(Slice text) {
    text = slice_first(text, LONGEST_ESCAPE);
    if (slice_starts(text, "\x1b]")) /* a window title or a link */
        for (size_t at = 2; at < text.length && text.data[at] != '\n'; at++)
            if (text.data[at] == '\a' || text.data[at] == ESCAPE)
                return at + (text.data[at] == '\a');
    size_t at = slice_starts(text, "\x1b[") ? skip_range(text, 2, '0', '?') : 1;
    at = skip_range(text, at, ' ', '/');
    return at + (at < text.length && text.data[at] >= '0' && text.data[at] <= '~');
}

static Slice line_so_far(const Text *text, size_t line_start) {
    return slice_from(text_slice(text), line_start);
}

/* Whether two pieces of text begin as two stamps of one log would. */
static bool begin_alike(Slice a, Slice b) {
    size_t length = MIN(MIN(a.length, b.length), STAMP_SHAPE);
    for (size_t i = 0; i < length; i++)
        if (a.data[i] != b.data[i] && !(is_digit(a.data[i]) && is_digit(b.data[i])))
            return false;
    return b.length >= STAMP_SHAPE;
}

/* After a crash the daemon goes on with a new line, so the half line before the NULs is dropped.
 * Returns whether the NULs were a block inside a line. */
static bool take_nuls(Text *text, size_t line_start, Slice *line) {
    size_t run = skip_range(*line, 0, '\0', '\0');
    *line = slice_from(*line, run);
    bool torn = run >= NUL_BLOCK && text->count > line_start && line->length;
    if (torn && begin_alike(line_so_far(text, line_start), *line))
        text->count = line_start;
    return torn;
}

/* Few texts need the converter, so it is opened at first use. */
static void add_latin1(Text *text, char byte, iconv_t *latin1) {
    if (*latin1 == NO_ICONV)
        *latin1 = iconv_open("UTF-8", "ISO-8859-1");
    char utf8[2], *in = &byte, *out = utf8;
    size_t left = 1, room = sizeof utf8;
    if (*latin1 != NO_ICONV && iconv(*latin1, &in, &left, &out, &room) == 0)
        text_add(text, (Slice){utf8, sizeof utf8 - room});
    else
        text_add(text, SLICE("\xef\xbf\xbd"));
}

/* Bytes that are not UTF-8 are taken as Latin-1. A no-break space comes from mail and web pages. */
static size_t add_character(Text *text, Slice rest, iconv_t *latin1) {
    size_t length = utf8_length(rest);
    if (slice_starts(rest, "\xc2\xa0") || slice_starts(rest, "\xa0"))
        text_add_char(text, ' ');
    else if (!length)
        add_latin1(text, rest.data[0], latin1);
    else if (!slice_starts(rest, "\xef\xbb\xbf") && rest.data[0] != END_OF_FILE_MARK)
        text_add(text, slice_first(rest, length));
    return MAX(length, 1);
}

static bool add_line(Text *text, Slice line, iconv_t *latin1) {
    size_t start = text->count;
    bool torn = false;
    while (line.length && line.data[line.length - 1] == '\r')
        line.length--;
    while (line.length) {
        size_t plain = plain_length(line, 1);
        text_add(text, slice_first(line, plain));
        line = slice_from(line, plain);
        if (!line.length)
            break;
        if (line.data[0] == '\0')
            torn = take_nuls(text, start, &line) || torn;
        else if (line.data[0] == '\r' && text->count == start)
            line = slice_from(line, 1);
        else if (line.data[0] == ESCAPE)
            line = slice_from(line, escape_length(line));
        else
            line = slice_from(line, add_character(text, line, latin1));
    }
    while (text->count > start && text->items[text->count - 1] == '\r')
        text->count--;
    return torn;
}

bool text_add_cleaned(Text *text, Slice lines) {
    bool torn = false, ends_in_newline = slice_ends(lines, "\n");
    iconv_t latin1 = NO_ICONV;
    for (Slice line; slice_take_field(&lines, '\n', &line);) {
        torn = add_line(text, line, &latin1) || torn;
        if (lines.length || ends_in_newline)
            text_add_char(text, '\n');
    }
    if (latin1 != NO_ICONV)
        iconv_close(latin1);
    return torn;
}
