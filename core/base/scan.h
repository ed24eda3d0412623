/* Finds each place of one byte in a text, 64 bytes at a time. Lines and fields are so short
 * that a call to memchr for each would cost more than the search. */
#pragma once

#include "core/base/slice.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { SCAN_STRETCH = 64 };

/* Set `text` and `byte`; the rest starts as zero. */
typedef struct Scan {
    Slice text;
    char byte;
    size_t scanned;
    uint64_t places; /* in the last stretch, and not yet given */
} Scan;

static inline uint64_t scan_stretch(Slice stretch, char byte) {
    uint64_t places = 0;
    size_t at = 0;
#ifdef __SSE2__
    for (__m128i wanted = _mm_set1_epi8(byte), bytes; at + sizeof bytes <= stretch.length;
         at += sizeof bytes) {
        memcpy(&bytes, stretch.data + at, sizeof bytes);
        places |= (uint64_t)(uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, wanted)) << at;
    }
#endif
    for (; at < stretch.length; at++)
        places |= (uint64_t)(stretch.data[at] == byte) << at;
    return places;
}

/* The offset of the next one, or the text's length if there is none. */
static inline size_t scan_next(Scan *scan) {
    while (!scan->places) {
        if (scan->scanned >= scan->text.length)
            return scan->text.length;
        const char *from = scan->text.data + scan->scanned;
        size_t left = scan->text.length - scan->scanned;
        /* A constant length lets the compiler unroll the usual case. */
        scan->places = left >= SCAN_STRETCH ? scan_stretch((Slice){from, SCAN_STRETCH}, scan->byte)
                                            : scan_stretch((Slice){from, left}, scan->byte);
        scan->scanned += SCAN_STRETCH;
    }
    size_t offset = scan->scanned - SCAN_STRETCH + (size_t)__builtin_ctzll(scan->places);
    scan->places &= scan->places - 1;
    return offset;
}
