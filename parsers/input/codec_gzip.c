/* One gzip member at a time, with ISA-L where the build found it and otherwise with zlib. */
#include "parsers/input/stream.h"

#ifdef HAVE_ISAL
#include <isa-l/igzip_lib.h>

static void *create(void) {
    struct inflate_state *state = xmalloc(sizeof *state);
    isal_inflate_init(state);
    state->crc_flag = ISAL_GZIP;
    return state;
}

static CodecStatus step(void *context, Slice *packed, Room *room) {
    struct inflate_state *state = context;
    state->next_in = (uint8_t *)packed->data;
    state->avail_in = (uint32_t)packed->length;
    state->next_out = (uint8_t *)room->data;
    state->avail_out = (uint32_t)room->length;
    int status = isal_inflate(state);
    *packed = (Slice){(const char *)state->next_in, state->avail_in};
    *room = (Room){(char *)state->next_out, state->avail_out};
    if (status != ISAL_DECOMP_OK)
        return CODEC_DAMAGED;
    if (state->block_state != ISAL_BLOCK_FINISH)
        return CODEC_MORE;
    isal_inflate_reset(state);
    state->crc_flag = ISAL_GZIP;
    return CODEC_END;
}

static void destroy(void *state) {
    free(state);
}

#else
#include <zlib.h>

static void *create(void) {
    z_stream *state = xcalloc(1, sizeof *state);
    /* If this fails, so does every inflate. */
    (void)inflateInit2(state, 16 + MAX_WBITS);
    return state;
}

static CodecStatus step(void *context, Slice *packed, Room *room) {
    z_stream *state = context;
    state->next_in = (Bytef *)packed->data;
    state->avail_in = (uInt)packed->length;
    state->next_out = (Bytef *)room->data;
    state->avail_out = (uInt)room->length;
    int status = inflate(state, Z_NO_FLUSH);
    *packed = (Slice){(const char *)state->next_in, state->avail_in};
    *room = (Room){(char *)state->next_out, state->avail_out};
    if (status != Z_STREAM_END)
        return status == Z_OK || status == Z_BUF_ERROR ? CODEC_MORE : CODEC_DAMAGED;
    inflateReset(state);
    return CODEC_END;
}

static void destroy(void *state) {
    inflateEnd(state);
    free(state);
}
#endif

const Codec CODEC_GZIP = {"gzip", create, step, destroy};
