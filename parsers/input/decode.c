/* Encodings that have to be undone before lines can be found. */
#include "parsers/input/stream.h"

#include "parsers/input/clean.h"

typedef enum Encoding { BYTES, CR_LINES, UTF16_LITTLE, UTF16_BIG } Encoding;

typedef struct Decoder {
    Stream stream;
    Stream *raw;
    Encoding encoding;
    Text decoded;
    Slice unread; /* of `decoded` */
    bool after_cr;
    size_t count; /* in `buffer` */
    char buffer[1 << 16];
} Decoder;

static uint32_t unit_at(const char *bytes, Encoding encoding) {
    bool big = encoding == UTF16_BIG;
    return (uint32_t)(uint8_t)bytes[!big] << 8 | (uint8_t)bytes[big];
}

/* Without a byte-order mark, UTF-16 shows in that nearly every unit is plain ASCII. */
static bool is_utf16(Slice head, Encoding encoding) {
    size_t units = MIN(head.length / 2, 256), plain = 0;
    if (units && unit_at(head.data, encoding) == 0xfeff)
        return true;
    for (size_t i = 0; i < units; i++) {
        uint32_t unit = unit_at(head.data + 2 * i, encoding);
        plain += unit >= '\t' && unit < 0x7f;
        if (i - plain + 1 > units / 8)
            return false;
    }
    return units >= 4;
}

static Encoding encoding_of(Slice head) {
    if (is_utf16(head, UTF16_LITTLE))
        return UTF16_LITTLE;
    if (is_utf16(head, UTF16_BIG))
        return UTF16_BIG;
    bool only_cr = head.length && !memchr(head.data, '\n', head.length) &&
                   memchr(head.data, '\r', head.length - 1);
    return only_cr ? CR_LINES : BYTES;
}

bool head_is_binary(Slice head) {
    Encoding encoding = encoding_of(head);
    if (encoding == UTF16_LITTLE || encoding == UTF16_BIG)
        return false;
    /* These hold pieces of text, which could be mistaken for a log. */
    if (slice_starts(head, "SQLite format 3") || slice_starts(head, "b0VIM ") ||
        slice_starts(head, "\177ELF"))
        return true;
    size_t controls = 0;
    for (size_t i = 0; i < MIN(head.length, 1024); i++) {
        uint8_t byte = (uint8_t)head.data[i];
        controls += (byte > 0 && byte < '\a') || (byte > 0x0f && byte < 0x1a);
    }
    return controls > 2 + MIN(head.length, 1024) / 40;
}

/* Returns how many bytes it used: half a character waits for the rest. */
static size_t decode_utf16(Decoder *decoder) {
    size_t at = 0;
    for (; at + 2 <= decoder->count; at += 2) {
        uint32_t code = unit_at(decoder->buffer + at, decoder->encoding);
        if (code >> 10 == 0x36) {
            if (at + 4 > decoder->count)
                break;
            uint32_t low = unit_at(decoder->buffer + at + 2, decoder->encoding);
            if (low >> 10 == 0x37) {
                code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
                at += 2;
            }
        }
        text_add_code_point(&decoder->decoded, code >> 11 == 0x1b ? 0xfffd : code);
    }
    return at;
}

static size_t decode_cr_lines(Decoder *decoder) {
    for (size_t at = 0; at < decoder->count; at++) {
        char c = decoder->buffer[at];
        if (c != '\n' || !decoder->after_cr)
            text_add_char(&decoder->decoded, c == '\r' ? '\n' : c);
        decoder->after_cr = c == '\r';
    }
    return decoder->count;
}

static ssize_t read_decoded(Stream *stream, char *buffer, size_t size, Error *error) {
    Decoder *decoder = (Decoder *)stream;
    while (!decoder->unread.length) {
        ssize_t got = decoder->raw->read(decoder->raw, decoder->buffer + decoder->count,
                                         sizeof decoder->buffer - decoder->count, error);
        if (got <= 0)
            return got;
        decoder->count += (size_t)got;
        decoder->decoded.count = 0;
        size_t used =
            decoder->encoding == CR_LINES ? decode_cr_lines(decoder) : decode_utf16(decoder);
        decoder->count -= used;
        memmove(decoder->buffer, decoder->buffer + used, decoder->count);
        decoder->unread = text_slice(&decoder->decoded);
    }
    size = MIN(size, decoder->unread.length);
    memcpy(buffer, decoder->unread.data, size);
    decoder->unread = slice_from(decoder->unread, size);
    return (ssize_t)size;
}

static void close_decoded(Stream *stream) {
    Decoder *decoder = (Decoder *)stream;
    decoder->raw->close(decoder->raw);
    vec_free(&decoder->decoded);
    free(decoder);
}

Stream *stream_decoded(Stream *raw, Slice head) {
    Encoding encoding = encoding_of(head);
    if (encoding == BYTES)
        return raw;
    Decoder *decoder = xcalloc(1, sizeof *decoder);
    decoder->stream = (Stream){read_decoded, close_decoded};
    decoder->raw = raw;
    decoder->encoding = encoding;
    return &decoder->stream;
}
