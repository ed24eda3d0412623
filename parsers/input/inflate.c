/* Drives a codec over a stream: member after member, with any padding of zeros between them. */
#include "parsers/input/stream.h"

/* ISA-L 2.30 misreads a gzip header that comes in two parts, so a member starts with this much. */
enum { HEADER_ROOM = 4096, MOST_AT_ONCE = 1 << 30 };

static const char *const REFUSALS[] = {
    [CODEC_DAMAGED] = "is damaged",
    [CODEC_NEEDS_MEMORY] = "needs more memory than this process may have; unpack it elsewhere",
    [CODEC_NEEDS_DICTIONARY] = "needs the dictionary that it was packed with; unpack it first"};

typedef struct Inflater {
    Stream stream;
    Stream *raw;
    const Codec *codec;
    void *state;
    bool in_member, drained, failed;
    const char *refusal; /* why the codec stopped, or NULL */
    Slice packed;
    Error raw_error; /* with `failed`; what came before it is unpacked first */
    char buffer[1 << 16];
} Inflater;

static void refill(Inflater *inflater, size_t wanted) {
    size_t count = inflater->packed.length;
    if (count >= wanted || inflater->drained)
        return;
    memmove(inflater->buffer, inflater->packed.data, count);
    while (count < wanted && !inflater->drained) {
        ssize_t got = inflater->raw->read(inflater->raw, inflater->buffer + count,
                                          sizeof inflater->buffer - count, &inflater->raw_error);
        inflater->drained = got <= 0;
        inflater->failed = got < 0;
        count += got > 0 ? (size_t)got : 0;
    }
    inflater->packed = (Slice){inflater->buffer, count};
}

static bool find_member(Inflater *inflater) {
    Slice *packed = &inflater->packed;
    for (refill(inflater, 1); packed->length && !packed->data[0]; refill(inflater, 1))
        *packed = slice_from(*packed, 1);
    refill(inflater, HEADER_ROOM);
    return packed->length;
}

static ssize_t stop(const Inflater *inflater, Error *error) {
    if (inflater->failed)
        *error = inflater->raw_error;
    else if (inflater->refusal || inflater->in_member)
        error_set(error, "the %s data %s", inflater->codec->name,
                  inflater->refusal ? inflater->refusal : "is cut short");
    else
        return 0;
    return -1;
}

static ssize_t read_inflated(Stream *stream, char *buffer, size_t size, Error *error) {
    Inflater *inflater = (Inflater *)stream;
    Room room = {buffer, MIN(size, MOST_AT_ONCE)};
    while (room.data == buffer) {
        if (inflater->refusal || (!inflater->in_member && !find_member(inflater)))
            return stop(inflater, error);
        refill(inflater, 1);
        size_t before = inflater->packed.length;
        CodecStatus status = inflater->codec->step(inflater->state, &inflater->packed, &room);
        bool stuck =
            status == CODEC_MORE && room.data == buffer && inflater->packed.length == before;
        inflater->in_member = status != CODEC_END;
        inflater->refusal = REFUSALS[stuck && before ? CODEC_DAMAGED : status];
        if (stuck)
            return stop(inflater, error);
    }
    return room.data - buffer;
}

static void close_inflated(Stream *stream) {
    Inflater *inflater = (Inflater *)stream;
    inflater->codec->destroy(inflater->state);
    inflater->raw->close(inflater->raw);
    free(inflater);
}

Stream *stream_inflated(Stream *raw, const Codec *codec) {
    Inflater *inflater = xmalloc(sizeof *inflater);
    memset(inflater, 0, offsetof(Inflater, buffer));
    inflater->stream = (Stream){read_inflated, close_inflated};
    inflater->raw = raw;
    inflater->codec = codec;
    inflater->state = codec->create();
    inflater->packed.data = inflater->buffer;
    return &inflater->stream;
}
