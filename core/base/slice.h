/* A slice is a bounded view of text, and the cursor functions take from its front. A slice_take_*
 * function moves the cursor only when it returns true. */
#pragma once

#include "core/base/c_locale.h"
#include "core/base/memory.h"

#include <strings.h>

typedef struct Slice {
    const char *data; /* not NUL-terminated */
    size_t length;
} Slice;

#define SLICE(literal) ((Slice){"" literal, sizeof(literal) - 1})
/* This gives the arguments of a "%.*s". Messages quote at most 200 bytes of input. */
#define SLICE_ARG(slice) (int)MIN((slice).length, 200), (slice).data ? (slice).data : ""

/* Inlined, a comparison with a literal is a few instructions. In a long parser the compiler would
 * rather call strlen and memcmp. */
#ifdef __OPTIMIZE__
#define LITERAL_INLINE __attribute__((always_inline)) static inline
#else
#define LITERAL_INLINE static inline
#endif

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

static inline Slice slice_of(const char *text) {
    return (Slice){text, strlen(text)};
}

static inline Slice slice_from(Slice slice, size_t offset) {
    return offset == 0             ? slice
           : offset > slice.length ? (Slice){"", 0}
                                   : (Slice){slice.data + offset, slice.length - offset};
}

static inline Slice slice_first(Slice slice, size_t length) {
    return (Slice){slice.data, MIN(length, slice.length)};
}

static inline bool slice_equal(Slice a, Slice b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

/* It returns up to eight bytes as a number, which is good for comparing and hashing only. */
static inline uint64_t load_bytes(const char *at, size_t size) {
    uint64_t word = 0;
    memcpy(&word, at, size);
    return word;
}

/* It does what slice_equal does, for the few places where a call to memcmp shows in a profile. */
static inline bool slice_equal_inline(Slice a, Slice b) {
    size_t length = a.length;
    if (length != b.length || length < 4 || length > 16)
        return slice_equal(a, b);
    if (length < 8)
        return !((load_bytes(a.data, 4) ^ load_bytes(b.data, 4)) |
                 (load_bytes(a.data + length - 4, 4) ^ load_bytes(b.data + length - 4, 4)));
    return !((load_bytes(a.data, 8) ^ load_bytes(b.data, 8)) |
             (load_bytes(a.data + length - 8, 8) ^ load_bytes(b.data + length - 8, 8)));
}

LITERAL_INLINE bool slice_is(Slice slice, const char *text) {
    size_t length = strlen(text);
    return slice.length == length && (length == 0 || memcmp(slice.data, text, length) == 0);
}

LITERAL_INLINE bool slice_starts(Slice slice, const char *prefix) {
    size_t length = strlen(prefix);
    return slice.length >= length && (length == 0 || memcmp(slice.data, prefix, length) == 0);
}

LITERAL_INLINE bool slice_take(Slice *cursor, const char *prefix) {
    if (!slice_starts(*cursor, prefix))
        return false;
    *cursor = slice_from(*cursor, strlen(prefix));
    return true;
}

/* It takes the text up to `separator` or the end, and moves past it. It returns false once the
 * cursor is empty. */
static inline bool slice_take_field(Slice *cursor, char separator, Slice *field) {
    if (cursor->length == 0)
        return false;
    const char *end = memchr(cursor->data, separator, cursor->length);
    *field = end ? slice_first(*cursor, (size_t)(end - cursor->data)) : *cursor;
    *cursor = slice_from(*cursor, field->length + (end != NULL));
    return true;
}

bool slice_ends(Slice slice, const char *suffix);
static inline bool slice_is_nocase(Slice slice, const char *text) {
    return slice.length == strlen(text) &&
           (slice.length == 0 || strncasecmp_l(slice.data, text, slice.length, c_locale()) == 0);
}
bool slice_contains(Slice slice, const char *needle);
Slice slice_trim(Slice slice);
/* It splits around the first `separator`; either output may be NULL. */
bool slice_cut(Slice slice, const char *separator, Slice *before, Slice *after);
bool slice_cut_last(Slice slice, char separator, Slice *before, Slice *after);

/* It takes the next run of non-blanks. */
bool slice_take_word(Slice *cursor, Slice *word);
/* It takes "text", in which a backslash escapes the next character. Without a closing quote it
 * takes the rest. */
bool slice_take_quoted(Slice *cursor, Slice *text);
/* It takes a signed decimal number, and fails if there is none or it overflows. */
bool slice_take_int(Slice *cursor, int64_t *value);
/* It takes exactly `count` digits, at most 9. */
static inline bool slice_take_digits(Slice *cursor, size_t count, int *value) {
    if (cursor->length < count)
        return false;
    int number = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_digit(cursor->data[i]))
            return false;
        number = number * 10 + (cursor->data[i] - '0');
    }
    *value = number;
    *cursor = (Slice){cursor->data + count, cursor->length - count};
    return true;
}

/* These need the whole slice to be one finite number. */
bool slice_to_int(Slice slice, int64_t *value);
bool slice_to_double(Slice slice, double *value);

size_t slice_count_byte(Slice slice, char byte);
/* It moves past up to `count` newlines, and returns how many there were. With too few, it ends
 * empty. */
size_t slice_skip_lines(Slice *cursor, size_t count);
uint64_t slice_hash(Slice slice);
