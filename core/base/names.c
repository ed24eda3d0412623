/* The names are an open-addressed hash table over texts in an arena. Adding and finding take a lock
 * while the table is shared, but reading a text does not. */
#include "core/base/names.h"

#include "core/base/text.h"

#include <sched.h>

enum { SPINS_BEFORE_YIELD = 4096, PROBE_STEP = 11 };

typedef struct NameSlot {
    uint32_t hash;
    Name name;
} NameSlot;

/* Job ids count up. Those that differ only in their last byte get neighbouring slots, and probe
 * side by side, so nine in ten find their part of the table in the cache. */
static uint32_t hash_of(Slice text) {
    return (uint32_t)slice_hash(slice_first(text, text.length - 1)) +
           (uint8_t)text.data[text.length - 1];
}

static NameSlot *find(const Names *names, Slice text, uint32_t hash) {
    assert(names->count < names->slot_count); /* An empty slot ends every probe. */
    for (size_t at = hash;; at += PROBE_STEP) {
        NameSlot *slot = &names->slots[at & (names->slot_count - 1)];
        if (!slot->name ||
            (slot->hash == hash && slice_equal_inline(names_slice(names, slot->name), text)))
            return slot;
    }
}

static void grow(Names *names) {
    size_t count = names->slot_count ? names->slot_count * 2 : 64;
    NameSlot *slots = xcalloc_table(count, sizeof *slots);
    for (size_t i = 0; i < names->slot_count; i++) {
        NameSlot slot = names->slots[i];
        if (!slot.name)
            continue;
        size_t at = slot.hash & (count - 1);
        while (slots[at].name)
            at = (at + PROBE_STEP) & (count - 1);
        slots[at] = slot;
    }
    free(names->slots);
    names->slots = slots;
    names->slot_count = count;
}

/* The lock spins, since it is held for less time than a thread takes to fall asleep. */
static void lock(const Names *names) {
    for (int spins = 0;
         names->shared && __atomic_test_and_set((bool *)&names->locked, __ATOMIC_ACQUIRE);)
        while (__atomic_load_n(&names->locked, __ATOMIC_RELAXED))
            if (++spins % SPINS_BEFORE_YIELD == 0)
                sched_yield();
}

static void unlock(const Names *names) {
    if (names->shared)
        __atomic_clear((bool *)&names->locked, __ATOMIC_RELEASE);
}

static void append_text(Names *names, const char *text) {
    size_t count = names->count;
    if (count == names->capacity) {
        const char **old = names->texts,
                   **larger = vec_grow(NULL, &names->capacity, 32, sizeof *larger);
        if (old)
            memcpy(larger, old, count * sizeof *larger);
        __atomic_store_n(&names->texts, larger, __ATOMIC_RELEASE);
        if (names->shared)
            vec_push(&names->outgrown, old);
        else
            free(old);
    }
    names->texts[names->count++] = text;
}

static Name add(Names *names, Slice text) {
    if (text.length == 0)
        return NO_NAME;
    if (names->count * 3 >= names->slot_count * 2)
        grow(names);
    uint32_t hash = hash_of(text), length = (uint32_t)text.length;
    NameSlot *slot = find(names, text, hash);
    if (!slot->name) {
        char *stored = arena_alloc(&names->arena, sizeof length + text.length + 1);
        memcpy(stored, &length, sizeof length);
        memcpy(stored + sizeof length, text.data, text.length);
        append_text(names, stored + sizeof length);
        *slot = (NameSlot){hash, (Name)names->count};
    }
    assert(slot->name <= names->count);
    return slot->name;
}

Name names_add(Names *names, Slice text) {
    lock(names);
    Name name = add(names, text);
    unlock(names);
    return name;
}

Name names_printf(Names *names, const char *format, ...) {
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);
    Name name = names_add(names, text_slice(&text));
    vec_free(&text);
    return name;
}

Name names_find(const Names *names, Slice text) {
    lock(names);
    Name name = names->slot_count && text.length ? find(names, text, hash_of(text))->name : NO_NAME;
    unlock(names);
    return name;
}

static NameList split_list(Names *names, Name list) {
    uint32_t known = map_get(&names->list_of_name, list);
    if (known)
        return names->lists.items[known - 1];
    Slice rest = names_slice(names, list), item;
    Name *items = arena_alloc(&names->arena, (slice_count_byte(rest, ',') + 1) * sizeof *items);
    NameList split = {items, 0};
    while (slice_take_field(&rest, ',', &item))
        if ((item = slice_trim(item)).length)
            items[split.count++] = add(names, item);
    vec_push(&names->lists, split);
    *map_slot(&names->list_of_name, list) = (uint32_t)names->lists.count;
    return split;
}

NameList names_list(Names *names, Name list) {
    if (!list)
        return (NameList){0};
    lock(names);
    NameList split = split_list(names, list);
    unlock(names);
    return split;
}

bool names_list_has(Names *names, Name list, Name item) {
    NAME_EACH (member, names_list(names, list))
        if (*member == item)
            return true;
    return false;
}

void names_free(Names *names) {
    VEC_EACH (copy, &names->outgrown)
        free(*copy);
    vec_free(&names->outgrown);
    free(names->texts);
    vec_free(&names->lists);
    free(names->slots);
    map_free(&names->list_of_name);
    arena_free(&names->arena);
    *names = (Names){0};
}
