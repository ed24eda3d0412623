/* Allocation that cannot fail, and growing arrays.
 * Running out of memory is the one error that library code does not return: it exits with 2. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

__attribute__((returns_nonnull)) void *xmalloc(size_t size);
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
/* As xcalloc, for a table that is read before it is written. A fresh page of calloc's would be
 * faulted in twice, and the second time interrupts the other threads. */
__attribute__((returns_nonnull)) void *xcalloc_table(size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);

/* A growing array; all zero is empty. Growing moves the items. */
#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

__attribute__((returns_nonnull)) void *vec_grow(void *items, size_t *capacity, size_t wanted,
                                                size_t item_size);

#define vec_reserve(vec, wanted)                                                                   \
    ((wanted) > (vec)->capacity || !(vec)->items                                                   \
         ? (void)((vec)->items =                                                                   \
                      vec_grow((vec)->items, &(vec)->capacity, (wanted), sizeof *(vec)->items))    \
         : (void)0)
#define vec_push(vec, ...)                                                                         \
    (vec_reserve(vec, (vec)->count + 1), (void)((vec)->items[(vec)->count] = (__VA_ARGS__)),       \
     (void)(vec)->count++)
/* Appends a zeroed item and yields its address. */
#define vec_add(vec)                                                                               \
    (vec_reserve(vec, (vec)->count + 1),                                                           \
     memset(&(vec)->items[(vec)->count], 0, sizeof *(vec)->items), &(vec)->items[(vec)->count++])
/* Lengthens the array with zeroed items; never shortens it. */
#define vec_extend(vec, wanted)                                                                    \
    do {                                                                                           \
        size_t vec_length = (wanted);                                                              \
        if (vec_length > (vec)->count) {                                                           \
            vec_reserve(vec, vec_length);                                                          \
            memset(&(vec)->items[(vec)->count], 0,                                                 \
                   (vec_length - (vec)->count) * sizeof *(vec)->items);                            \
            (vec)->count = vec_length;                                                             \
        }                                                                                          \
    } while (0)
#define vec_sort(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)
/* Gives the index of the first item of a sorted array that is not less than the key. `compare` is
 * given an item and then the key, which may be of another type. */
size_t lower_bound(const void *key, const void *items, size_t count, size_t size,
                   int (*compare)(const void *, const void *));
#define vec_lower_bound(vec, key, compare)                                                         \
    lower_bound(key, (vec)->items, (vec)->count, sizeof *(vec)->items, compare)
#define vec_free(vec)                                                                              \
    (free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))
/* `item` is a pointer to each item in turn. The body must not grow the array. */
#define VEC_EACH(item, vec)                                                                        \
    for (__typeof__(*(vec)->items) *item = (vec)->items;                                           \
         item && item < (vec)->items + (vec)->count; item++)
