/* These macros walk linked lists and lists of names, and filter arrays in place. */
#pragma once

#include "core/base/memory.h"

#include <assert.h>

/* `item` points to each member in turn. The body must not unlink it. */
#define LIST_EACH(item, first, next)                                                               \
    for (__typeof__(*(first)) *item = (first); item; item = item->next)

/* `name` points to each item of a NameList in turn. The list is evaluated once. */
#define NAME_EACH(name, list)                                                                      \
    for (NameList name##_list = (list); name##_list.count; name##_list.count = 0)                  \
        for (const Name *name = name##_list.items; name < name##_list.items + name##_list.count;   \
             name++)

/* It keeps, in their order, the items for which the condition holds. `item` points to each in turn.
 */
#define vec_keep_if(item, vec, condition)                                                          \
    do {                                                                                           \
        size_t vec_kept = 0;                                                                       \
        VEC_EACH (item, vec)                                                                       \
            if (condition)                                                                         \
                (vec)->items[vec_kept++] = *item;                                                  \
        (vec)->count = vec_kept;                                                                   \
    } while (0)
