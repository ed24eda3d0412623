/* These functions work on sixteen bytes at once. The compiler turns these into the vector
 * instructions that every processor of its target has. A comparison sets each lane to all ones or
 * to zero. */
#pragma once

#include "core/base/memory.h"

#include <endian.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { LANES = 16 };

/* The lanes are signed, so that everything outside ASCII is below the blank, like the control
 * characters. */
typedef signed char Lanes __attribute__((vector_size(LANES)));

static inline Lanes lanes_load(const char *at) {
    Lanes lanes;
    memcpy(&lanes, at, sizeof lanes);
    return lanes;
}

/* It returns a bit for each lane of a comparison, the first lowest. */
static inline uint32_t lanes_bits(Lanes lanes) {
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)lanes);
#else
    /* The multiplication gathers one bit of each byte in the top byte. */
    uint64_t halves[2], ones = 0x0101010101010101U, gather = 0x0102040810204080U;
    memcpy(halves, &lanes, sizeof halves);
    return (uint32_t)((le64toh(halves[0]) & ones) * gather >> 56 |
                      (le64toh(halves[1]) & ones) * gather >> 56 << 8);
#endif
}

static inline bool lanes_equal(Lanes a, Lanes b) {
    return lanes_bits(a == b) == 0xffff;
}

/* It returns the first `count` lanes, and zeros after them. */
static inline Lanes lanes_first(Lanes lanes, size_t count) {
    static const char ones_then_zeros[2 * LANES] =
        "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff";
    return lanes & lanes_load(ones_then_zeros + LANES - count);
}

/* The hash suits a table of 2 to the power of `bits` entries. */
static inline size_t lanes_hash(Lanes lanes, int bits) {
    uint64_t halves[2];
    memcpy(halves, &lanes, sizeof halves);
    return ((halves[0] + halves[1] * 0xff51afd7ed558ccdU) * 0x9e3779b97f4a7c15U) >> (64 - bits);
}
