/* One zstd frame at a time. Unlike libarchive's filter, this gives all that a cut file holds. */
#include "parsers/input/stream.h"

#include <zstd.h>

static void *create(void) {
    return ZSTD_createDStream();
}

static CodecStatus step(void *state, Slice *packed, Room *room) {
    if (!state)
        return CODEC_DAMAGED;
    ZSTD_inBuffer in = {packed->data, packed->length, 0};
    ZSTD_outBuffer out = {room->data, room->length, 0};
    size_t wanted = ZSTD_decompressStream(state, &out, &in);
    *packed = slice_from(*packed, in.pos);
    *room = (Room){room->data + out.pos, room->length - out.pos};
    return ZSTD_isError(wanted) ? CODEC_DAMAGED : wanted ? CODEC_MORE : CODEC_END;
}

static void destroy(void *state) {
    ZSTD_freeDStream(state);
}

const Codec CODEC_ZSTD = {"zstd", create, step, destroy};
