/* A Text is a growing string. All zero is empty. */
#pragma once

#include "core/base/arena.h"
#include "core/base/slice.h"

#include <stdarg.h>

typedef VEC(char) Text;

static inline void text_add(Text *text, Slice slice) {
    vec_reserve(text, text->count + slice.length + 1);
    if (slice.length)
        memcpy(text->items + text->count, slice.data, slice.length);
    text->count += slice.length;
}

static inline void text_add_string(Text *text, const char *string) {
    text_add(text, slice_of(string));
}

static inline void text_add_char(Text *text, char c) {
    vec_push(text, c);
}

static inline Slice text_slice(const Text *text) {
    return (Slice){text->items ? text->items : "", text->count};
}

/* It appends one item of a comma-separated list. */
void text_add_item(Text *text, Slice item);
void text_add_int(Text *text, int64_t value);
/* It appends the shortest spelling that reads back as the same number. */
void text_add_double(Text *text, double value);
PRINTF_LIKE(2) void text_printf(Text *text, const char *format, ...);
void text_vprintf(Text *text, const char *format, va_list arguments);
/* It formats a string that belongs to the arena. */
const char *arena_vprintf(Arena *arena, const char *format, va_list arguments);
/* The string is NUL-terminated, and lasts until the text changes. */
const char *text_string(Text *text);

/* It returns the length of the UTF-8 character at the front of `slice`, or 0 if there is no valid
 * one. */
size_t utf8_length(Slice slice);
