/* Undoes the encodings that hide where lines end: UTF-16, and CR alone. It judges a file by its
 * head, and so does not see a change of encoding further on. */
#include "parsers/input/stream.h"

#include "parsers/input/clean.h"

#include <errno.h>

enum { BUFFER_SIZE = 1 << 16, BYTE_ORDER_MARK = 0xfeff };

typedef enum Encoding { BYTES, CR_LINES, UTF16_LITTLE, UTF16_BIG } Encoding;

typedef struct Decoder {
    Stream stream;
    Stream *raw;
    iconv_t utf16; /* NULL for CR_LINES */
    Slice unread;  /* of `decoded` */
    bool after_cr;
    size_t count; /* in `buffer` */
    char buffer[BUFFER_SIZE];
    char decoded[BUFFER_SIZE / 2 * 3]; /* two bytes of UTF-16 make at most three */
} Decoder;

static uint32_t unit_at(const char *bytes, Encoding encoding) {
    bool big = encoding == UTF16_BIG;
    return (uint32_t)(uint8_t)bytes[!big] << 8 | (uint8_t)bytes[big];
}

/* Without a byte-order mark, UTF-16 shows in that nearly every unit is plain ASCII. */
static bool is_utf16(Slice head, Encoding encoding) {
    size_t units = MIN(head.length / 2, 256), plain = 0;
    if (units && unit_at(head.data, encoding) == BYTE_ORDER_MARK)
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

/* Half a character stays in the buffer to wait for the rest. A broken one becomes U+FFFD, since
 * dropping it could join two ids into a third. */
static void decode_utf16(Decoder *decoder) {
    char *in = decoder->buffer, *out = decoder->decoded;
    size_t room = sizeof decoder->decoded;
    while (iconv(decoder->utf16, &in, &decoder->count, &out, &room) == (size_t)-1 &&
           errno == EILSEQ) {
        out = mempcpy(out, "\xef\xbf\xbd", 3);
        room -= 3;
        in += 2;
        decoder->count -= 2;
    }
    memmove(decoder->buffer, in, decoder->count);
    decoder->unread = (Slice){decoder->decoded, sizeof decoder->decoded - room};
}

static void decode_cr_lines(Decoder *decoder) {
    size_t length = 0;
    for (size_t at = 0; at < decoder->count; at++) {
        char c = decoder->buffer[at];
        if (c != '\n' || !decoder->after_cr)
            decoder->decoded[length++] = c == '\r' ? '\n' : c;
        decoder->after_cr = c == '\r';
    }
    decoder->count = 0;
    decoder->unread = (Slice){decoder->decoded, length};
}

static ssize_t read_decoded(Stream *stream, char *buffer, size_t size, Error *error) {
    Decoder *decoder = (Decoder *)stream;
    if (decoder->utf16 == NO_ICONV) {
        (void)FAIL(error, "this is UTF-16, which the system's iconv cannot convert");
        return -1;
    }
    while (!decoder->unread.length) {
        ssize_t got = decoder->raw->read(decoder->raw, decoder->buffer + decoder->count,
                                         sizeof decoder->buffer - decoder->count, error);
        if (got <= 0)
            return got;
        decoder->count += (size_t)got;
        if (decoder->utf16)
            decode_utf16(decoder);
        else
            decode_cr_lines(decoder);
    }
    size = MIN(size, decoder->unread.length);
    memcpy(buffer, decoder->unread.data, size);
    decoder->unread = slice_from(decoder->unread, size);
    return (ssize_t)size;
}

static void close_decoded(Stream *stream) {
    Decoder *decoder = (Decoder *)stream;
    decoder->raw->close(decoder->raw);
    if (decoder->utf16 && decoder->utf16 != NO_ICONV)
        iconv_close(decoder->utf16);
    free(decoder);
}

Stream *stream_decoded(Stream *raw, Slice head) {
    Encoding encoding = encoding_of(head);
    if (encoding == BYTES)
        return raw;
    Decoder *decoder = xcalloc(1, sizeof *decoder);
    decoder->stream = (Stream){read_decoded, close_decoded};
    decoder->raw = raw;
    if (encoding != CR_LINES)
        decoder->utf16 = iconv_open("UTF-8", encoding == UTF16_BIG ? "UTF-16BE" : "UTF-16LE");
    return &decoder->stream;
}
