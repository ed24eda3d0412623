/* A bit set is a set of small integers that grows as needed. All zero is empty. */
#pragma once

#include "core/base/memory.h"

typedef VEC(uint64_t) Bitset;

static inline uint64_t bitset_word(const Bitset *set, size_t word) {
    return word < set->count ? set->items[word] : 0;
}

static inline bool bitset_has(const Bitset *set, size_t bit) {
    return bitset_word(set, bit / 64) >> (bit % 64) & 1;
}

static inline void bitset_put(Bitset *set, size_t bit, bool present) {
    vec_extend(set, bit / 64 + 1);
    uint64_t mask = (uint64_t)1 << (bit % 64);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it thinks bit / 64 + 1 can be 0
    set->items[bit / 64] = (set->items[bit / 64] & ~mask) | (present ? mask : 0);
}

/* `set` becomes the members that `a` and `b` have in common; it may be either of them. */
static inline void bitset_intersect(Bitset *set, const Bitset *a, const Bitset *b) {
    size_t count = MIN(a->count, b->count);
    vec_reserve(set, count);
    for (size_t i = 0; i < count; i++)
        set->items[i] = a->items[i] & b->items[i];
    set->count = count;
}

static inline void bitset_copy(Bitset *set, const Bitset *other) {
    bitset_intersect(set, other, other);
}

static inline void bitset_subtract(Bitset *set, const Bitset *other) {
    uint64_t *words = set->items;
    for (size_t i = 0, count = MIN(set->count, other->count); i < count; i++)
        words[i] &= ~other->items[i];
}

static inline bool bitset_meets(const Bitset *a, const Bitset *b) {
    uint64_t common = 0;
    for (size_t i = 0; i < MIN(a->count, b->count); i++)
        common |= a->items[i] & b->items[i];
    return common;
}

static inline void bitset_unite(Bitset *set, const Bitset *other) {
    vec_extend(set, other->count);
    for (size_t i = 0; i < other->count; i++)
        set->items[i] |= other->items[i];
}

/* It returns the smallest member that is `from` or more, or SIZE_MAX. */
static inline size_t bitset_next(const Bitset *set, size_t from) {
    size_t word = from / 64;
    uint64_t bits = bitset_word(set, word) & (~(uint64_t)0 << (from % 64));
    while (!bits) {
        if (++word >= set->count)
            return SIZE_MAX;
        bits = set->items[word];
    }
    return word * 64 + (size_t)__builtin_ctzll(bits);
}

/* It returns the member after `bit`, where `*bits` holds what is left of its word, `bit` included.
 */
static inline size_t bitset_step(const Bitset *set, size_t bit, uint64_t *bits) {
    *bits &= *bits - 1;
    if (*bits)
        return (bit & ~(size_t)63) + (size_t)__builtin_ctzll(*bits);
    bit = bitset_next(set, (bit | 63) + 1);
    *bits = bitset_word(set, bit / 64);
    return bit;
}

/* The members come in rising order. The body may remove the current member, and must not change the
 * others. */
#define BITSET_EACH(bit, set)                                                                      \
    for (uint64_t bit##_word = 0, bit = bitset_step(set, SIZE_MAX, &bit##_word); bit != SIZE_MAX;  \
         bit = bitset_step(set, bit, &bit##_word))
