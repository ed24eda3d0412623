/* This file finds each place of one byte in a text, 64 bytes at a time. Lines and fields are so
 * short that a call to memchr for each would cost more than the search. */
#pragma once

#include "core/base/lanes.h"
#include "core/base/slice.h"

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
    for (; at + LANES <= stretch.length; at += LANES)
        places |= (uint64_t)lanes_bits(lanes_load(stretch.data + at) == (signed char)byte) << at;
    /* The last load overlaps the one before it. */
    if (at && at < stretch.length) {
        at = stretch.length - LANES;
        return places | (uint64_t)lanes_bits(lanes_load(stretch.data + at) == (signed char)byte)
                            << at;
    }
    for (; at < stretch.length; at++)
        places |= (uint64_t)(stretch.data[at] == byte) << at;
    return places;
}

static inline bool scan_refill(Scan *scan) {
    if (scan->scanned >= scan->text.length)
        return false;
    const char *from = scan->text.data + scan->scanned;
    size_t left = scan->text.length - scan->scanned;
    /* A constant length lets the compiler unroll the usual case. */
    scan->places = left >= SCAN_STRETCH ? scan_stretch((Slice){from, SCAN_STRETCH}, scan->byte)
                                        : scan_stretch((Slice){from, left}, scan->byte);
    scan->scanned += SCAN_STRETCH;
    return true;
}

/* It returns the offset of the next one, or the text's length if there is none. */
static inline size_t scan_next(Scan *scan) {
    while (!scan->places)
        if (!scan_refill(scan))
            return scan->text.length;
    size_t offset = scan->scanned - SCAN_STRETCH + (size_t)__builtin_ctzll(scan->places);
    scan->places &= scan->places - 1;
    return offset;
}
