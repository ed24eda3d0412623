#include "case/store/frame.h"

#include <stdio.h>
#include <zstd.h>

enum { LARGEST_TEXT = 1 << 30 };
enum { LEVEL = -3 };     /* on logs, twice as fast as level 1 and half as large again */
enum { HASH_BITS = 11 }; /* lines repeat their neighbours, so a table that fits the cache will do */

Slice frame_pack(Packer *packer, Slice text, Arena *arena) {
    if (!packer->context && (packer->context = ZSTD_createCCtx())) {
        ZSTD_CCtx_setParameter(packer->context, ZSTD_c_compressionLevel, LEVEL);
        ZSTD_CCtx_setParameter(packer->context, ZSTD_c_hashLog, HASH_BITS);
        ZSTD_CCtx_setParameter(packer->context, ZSTD_c_checksumFlag, 1);
    }
    vec_reserve(&packer->buffer, ZSTD_compressBound(text.length));
    size_t size = packer->context ? ZSTD_compress2(packer->context, packer->buffer.items,
                                                   packer->buffer.capacity, text.data, text.length)
                                  : 0;
    if (size == 0 || ZSTD_isError(size)) { /* with room for the worst case, only memory can lack */
        fputs("leasetrace: out of memory\n", stderr);
        exit(2);
    }
    return (Slice){arena_copy(arena, packer->buffer.items, size), size};
}

void packer_free(Packer *packer) {
    ZSTD_freeCCtx(packer->context);
    vec_free(&packer->buffer);
    packer->context = NULL;
}

bool frame_unpack(Slice frame, Text *text) {
    unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.length);
    text->count = 0;
    if (size > LARGEST_TEXT)
        return false;
    vec_reserve(text, size + 1);
    if (ZSTD_decompress(text->items, size, frame.data, frame.length) != size)
        return false;
    text->count = size;
    return true;
}
