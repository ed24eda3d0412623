/* Names are interned strings: equal text gives the same small integer. All zero is an empty table.
 * A comma-separated list is a name too, so equal lists are stored and split only once. Text, once
 * added, stays at its address. While `shared` is set, several threads may use the table; the
 * numbers then depend on timing, so nothing that is printed may depend on them. */
#pragma once

#include "core/base/arena.h"
#include "core/base/loops.h"
#include "core/base/map.h"
#include "core/base/slice.h"

typedef uint32_t Name;
enum { NO_NAME = 0 }; /* the empty string: absent or unknown */

typedef struct NameList {
    const Name *items;
    size_t count;
} NameList;

typedef struct Names {
    /* Other threads keep reading this, so it has a cache line to itself. */
    char before[CACHE_LINE];
    const char **texts; /* by Name - 1; each is preceded by its uint32_t length */
    char after[CACHE_LINE];
    size_t count, capacity;
    struct NameSlot *slots;
    size_t slot_count;
    Map list_of_name; /* index into `lists`, plus 1 */
    VEC(NameList) lists;
    Arena arena;
    bool shared; /* change it only while one thread is running */
    bool locked;
    VEC(void *) outgrown; /* earlier copies of `texts`, which another thread may still be reading */
} Names;

Name names_add(Names *names, Slice text);
PRINTF_LIKE(2) Name names_printf(Names *names, const char *format, ...);
/* It returns NO_NAME if the text was never added. */
Name names_find(const Names *names, Slice text);
NameList names_list(Names *names, Name list);
bool names_list_has(Names *names, Name list, Name item);
void names_free(Names *names);

static inline Name names_add_string(Names *names, const char *text) {
    return text ? names_add(names, slice_of(text)) : NO_NAME;
}

/* The text is NUL-terminated, and is "" for NO_NAME. */
static inline const char *names_text(const Names *names, Name name) {
    return name ? __atomic_load_n(&names->texts, __ATOMIC_ACQUIRE)[name - 1] : "";
}

static inline Slice names_slice(const Names *names, Name name) {
    const char *text = names_text(names, name);
    uint32_t length = 0;
    if (name)
        memcpy(&length, text - sizeof length, sizeof length);
    return (Slice){text, length};
}

/* `text` is a pointer to each text in turn. The body must not add to these names. */
#define NAMES_EACH_TEXT(text, names)                                                               \
    for (const char **text = (names)->texts; text && text < (names)->texts + (names)->count; text++)

/* A table has a number for each name, which is 0 until it is set. It is faster than a Map where
 * most names have one. */
typedef VEC(uint32_t) NameTable;

static inline uint32_t name_table_get(const NameTable *table, Name name) {
    return name < table->count ? table->items[name] : 0;
}

static inline void name_table_set(NameTable *table, Name name, uint32_t value) {
    if (name >= table->count)
        vec_extend(table, (size_t)name + 256);
    table->items[name] = value;
}
