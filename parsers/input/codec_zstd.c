/* One zstd frame at a time. Unlike libarchive's filter, this gives all that a cut file holds. */
#include "parsers/input/stream.h"

#include <zstd.h>
#include <zstd_errors.h>

/* `zstd --long=31` asks for a window of 2 GiB. Only as much of it is touched as is unpacked. */
static void *create(void) {
    ZSTD_DStream *state = ZSTD_createDStream();
    if (state)
        ZSTD_DCtx_setParameter(state, ZSTD_d_windowLogMax,
                               ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return state;
}

static CodecStatus step(void *state, Slice *packed, Room *room) {
    if (!state)
        return CODEC_NEEDS_MEMORY;
    ZSTD_inBuffer in = {packed->data, packed->length, 0};
    ZSTD_outBuffer out = {room->data, room->length, 0};
    size_t wanted = ZSTD_decompressStream(state, &out, &in);
    *packed = slice_from(*packed, in.pos);
    *room = (Room){room->data + out.pos, room->length - out.pos};
    switch (ZSTD_getErrorCode(wanted)) {
    case ZSTD_error_no_error:
        return wanted ? CODEC_MORE : CODEC_END;
    case ZSTD_error_memory_allocation:
        return CODEC_NEEDS_MEMORY;
    case ZSTD_error_dictionary_wrong:
        return CODEC_NEEDS_DICTIONARY;
    default:
        return CODEC_DAMAGED;
    }
}

static void destroy(void *state) {
    ZSTD_freeDStream(state);
}

const Codec CODEC_ZSTD = {"zstd", create, step, destroy};
