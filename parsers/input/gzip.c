/* Reads gzip, known by its first bytes, of any number of members. */
#include "parsers/input/input.h"

#include <zlib.h>

typedef struct Unpacker {
    Stream stream;
    Stream *raw;
    enum { UNDECIDED, PLAIN, GZIP } form;
    bool in_member;
    z_stream zlib;
    unsigned char packed[1 << 16];
} Unpacker;

static ssize_t refill(Unpacker *unpacker, Error *error) {
    ssize_t got = unpacker->raw->read(unpacker->raw, (char *)unpacker->packed,
                                      sizeof unpacker->packed, error);
    unpacker->zlib.next_in = unpacker->packed;
    unpacker->zlib.avail_in = got > 0 ? (uInt)got : 0;
    return got;
}

static ssize_t read_gzip(Unpacker *unpacker, char *buffer, size_t size, Error *error) {
    z_stream *zlib = &unpacker->zlib;
    zlib->next_out = (Bytef *)buffer;
    zlib->avail_out = (uInt)size;
    while (zlib->avail_out == size) {
        ssize_t got = zlib->avail_in ? 1 : refill(unpacker, error);
        if (got < 0 || (got == 0 && !unpacker->in_member))
            return got;
        int status = inflate(zlib, Z_NO_FLUSH);
        unpacker->in_member = status != Z_STREAM_END;
        if (status == Z_STREAM_END) {
            inflateReset(zlib);
        } else if (status != Z_OK && zlib->avail_out == size) {
            error_set(error, got == 0 ? "the gzip data is cut short" : "the gzip data is damaged");
            return -1;
        }
    }
    return (ssize_t)(size - zlib->avail_out);
}

static ssize_t read_unpacked(Stream *stream, char *buffer, size_t size, Error *error) {
    Unpacker *unpacker = (Unpacker *)stream;
    z_stream *zlib = &unpacker->zlib;
    if (unpacker->form == UNDECIDED) {
        ssize_t got = refill(unpacker, error);
        if (got < 0)
            return got;
        bool gzip = got >= 2 && unpacker->packed[0] == 0x1f && unpacker->packed[1] == 0x8b;
        unpacker->form = gzip && inflateInit2(zlib, 16 + MAX_WBITS) == Z_OK ? GZIP : PLAIN;
    }
    if (unpacker->form == GZIP)
        return read_gzip(unpacker, buffer, size, error);
    if (zlib->avail_in == 0)
        return unpacker->raw->read(unpacker->raw, buffer, size, error);
    size = MIN(size, zlib->avail_in);
    memcpy(buffer, zlib->next_in, size);
    zlib->next_in += size;
    zlib->avail_in -= (uInt)size;
    return (ssize_t)size;
}

static void close_unpacked(Stream *stream) {
    Unpacker *unpacker = (Unpacker *)stream;
    if (unpacker->form == GZIP)
        inflateEnd(&unpacker->zlib);
    unpacker->raw->close(unpacker->raw);
    free(unpacker);
}

Stream *stream_unpacked(Stream *raw) {
    Unpacker *unpacker = xmalloc(sizeof *unpacker);
    memset(unpacker, 0, offsetof(Unpacker, packed));
    unpacker->stream = (Stream){read_unpacked, close_unpacked};
    unpacker->raw = raw;
    return &unpacker->stream;
}
