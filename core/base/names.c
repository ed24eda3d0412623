#include "core/base/names.h"

#include "core/base/text.h"

typedef struct NameSlot {
    uint32_t hash;
    Name name;
} NameSlot;

static NameSlot *find(const Names *names, Slice text, uint32_t hash) {
    for (size_t at = hash;; at++) {
        NameSlot *slot = &names->slots[at & (names->slot_count - 1)];
        if (!slot->name ||
            (slot->hash == hash && slice_equal(names_slice(names, slot->name), text)))
            return slot;
    }
}

static void grow(Names *names) {
    size_t count = names->slot_count ? names->slot_count * 2 : 256;
    NameSlot *slots = xcalloc(count, sizeof *slots);
    for (size_t i = 0; i < names->slot_count; i++) {
        NameSlot slot = names->slots[i];
        if (!slot.name)
            continue;
        size_t at = slot.hash & (count - 1);
        while (slots[at].name)
            at = (at + 1) & (count - 1);
        slots[at] = slot;
    }
    free(names->slots);
    names->slots = slots;
    names->slot_count = count;
}

Name names_add_hashed(Names *names, Slice text, uint64_t hash) {
    if (text.length == 0)
        return NO_NAME;
    if (names->texts.count * 3 >= names->slot_count * 2)
        grow(names);
    NameSlot *slot = find(names, text, (uint32_t)hash);
    if (!slot->name) {
        uint32_t length = (uint32_t)text.length;
        char *stored = arena_alloc(&names->arena, sizeof length + text.length + 1);
        memcpy(stored, &length, sizeof length);
        memcpy(stored + sizeof length, text.data, text.length);
        vec_push(&names->texts, stored + sizeof length);
        *slot = (NameSlot){(uint32_t)hash, (Name)names->texts.count};
    }
    return slot->name;
}

Name names_add(Names *names, Slice text) {
    return names_add_hashed(names, text, slice_hash(text));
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
    return names->slot_count && text.length ? find(names, text, (uint32_t)slice_hash(text))->name
                                            : NO_NAME;
}

NameList names_list(Names *names, Name list) {
    if (!list)
        return (NameList){0};
    uint32_t known = map_get(&names->list_of_name, list);
    if (known)
        return names->lists.items[known - 1];
    Slice rest = names_slice(names, list), item;
    Name *items = arena_alloc(&names->arena, (slice_count_byte(rest, ',') + 1) * sizeof *items);
    NameList split = {items, 0};
    while (slice_take_field(&rest, ',', &item))
        if ((item = slice_trim(item)).length)
            items[split.count++] = names_add(names, item);
    vec_push(&names->lists, split);
    *map_slot(&names->list_of_name, list) = (uint32_t)names->lists.count;
    return split;
}

bool names_list_has(Names *names, Name list, Name item) {
    NameList split = names_list(names, list);
    for (size_t i = 0; i < split.count; i++)
        if (split.items[i] == item)
            return true;
    return false;
}

void names_free(Names *names) {
    vec_free(&names->texts);
    vec_free(&names->lists);
    free(names->slots);
    map_free(&names->list_of_name);
    arena_free(&names->arena);
    *names = (Names){0};
}
