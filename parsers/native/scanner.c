#include "parsers/native/scanner.h"

#include <endian.h>

enum {
    SHORT_TEXT = 16,  /* bytes that fit a Short */
    TIME_LENGTH = 24, /* 2026-03-01T10:00:01.000Z */
    LOOK_AHEAD = 48,  /* the most that one step reads: a key, then a time and what follows it */
    CACHED_NAME_BITS = 12,
    CACHED_MINUTE_BITS = 6,
    MAX_KEYS = 64,
};

#define EACH_BYTE(byte) (0x0101010101010101U * (uint8_t)(byte))

/* Up to 16 bytes of text, padded with zeros. */
typedef struct Short {
    uint64_t low, high;
} Short;

/* Text to look for at the cursor. */
typedef struct Prefix {
    Short text, mask;
    size_t length;
} Prefix;

typedef struct KindPlan {
    Prefix name;           /* "assign " */
    Prefix keys[MAX_KEYS]; /* "job=" */
    const EventKey *rows[MAX_KEYS];
    size_t key_count;
    uint64_t required;
} KindPlan;

typedef struct CachedMinute {
    Short text;
    Time time;
} CachedMinute;

/* The two latest names with one hash, the newer first. */
typedef struct CachedNames {
    Short texts[2];
    Name names[2];
} CachedNames;

struct Scanner {
    KindPlan plans[EVENT_KIND_COUNT];
    uint8_t kind_of_start[256]; /* the kind last seen, by a hash of its first letters */
    /* A log keeps naming the same GPUs, running jobs and minutes. */
    CachedNames names[1 << CACHED_NAME_BITS];
    CachedMinute minutes[1 << CACHED_MINUTE_BITS];
};

static inline uint64_t load_word(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

static inline Short load_short(const char *at) {
    return (Short){load_word(at), load_word(at + 8)};
}

static inline Short mask_of(size_t length) {
    static const char ones_then_zeros[2 * SHORT_TEXT + 1] =
        "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff";
    return load_short(ones_then_zeros + SHORT_TEXT - length);
}

static inline Short masked(Short text, Short mask) {
    return (Short){text.low & mask.low, text.high & mask.high};
}

static inline bool short_equal(Short a, Short b) {
    return ((a.low ^ b.low) | (a.high ^ b.high)) == 0;
}

static inline size_t short_hash(Short text, int bits) {
    return ((text.low + text.high * 0xff51afd7ed558ccdU) * 0x9e3779b97f4a7c15U) >> (64 - bits);
}

static inline bool starts_with(Short text, const Prefix *prefix) {
    return short_equal(masked(text, prefix->mask), prefix->text);
}

static Prefix prefix_of(const char *word, char then) {
    char text[SHORT_TEXT + 1] = "";
    size_t length = (size_t)snprintf(text, sizeof text, "%.15s%c", word, then);
    return (Prefix){load_short(text), mask_of(length), length};
}

Scanner *scanner_create(void) {
    Scanner *scanner = xcalloc(1, sizeof *scanner);
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++) {
        KindPlan *plan = &scanner->plans[kind];
        plan->name = prefix_of(event_kind_name(kind), ' ');
        for (size_t i = 0; i < EVENT_KEY_COUNT; i++) {
            const EventKey *key = &EVENT_KEYS[i];
            plan->required |= (uint64_t)((key->required & KIND_BIT(kind)) != 0) << i;
            if (key->kinds & KIND_BIT(kind) && key->name.length < SHORT_TEXT) {
                plan->keys[plan->key_count] = prefix_of(key->name.data, '=');
                plan->rows[plan->key_count++] = key;
            }
        }
    }
    return scanner;
}

void scanner_destroy(Scanner *scanner) {
    free(scanner);
}

/* Reads TIME_LENGTH bytes. Only the seconds are worked out each time. */
static inline bool take_time(Scanner *scanner, const char *at, Time *time) {
    const uint64_t pattern = load_word(":00.000Z"),
                   digits = load_word("\0\xff\xff\0\xff\xff\xff\0");
    uint64_t tail = load_word(at + SHORT_TEXT) ^ pattern; /* leaves each digit's value */
    if (tail & ~digits || (tail | (tail + EACH_BYTE(6))) & EACH_BYTE(0xf0) || (tail >> 8 & 15) > 5)
        return false;
    Short minute = load_short(at);
    CachedMinute *cached = &scanner->minutes[short_hash(minute, CACHED_MINUTE_BITS)];
    Duration into_minute =
        (Duration)((tail >> 8 & 15) * 10000 + (tail >> 16 & 15) * 1000 + (tail >> 32 & 15) * 100 +
                   (tail >> 40 & 15) * 10 + (tail >> 48 & 15));
    if (!short_equal(cached->text, minute) || !minute.low) {
        if (!time_parse((Slice){at, TIME_LENGTH}, time))
            return false;
        cached->text = minute;
        cached->time = *time - into_minute;
    }
    *time = cached->time + into_minute;
    return true;
}

static inline const KindPlan *take_kind(Scanner *scanner, const char *at) {
    Short text = load_short(at);
    uint8_t *guess = &scanner->kind_of_start[short_hash((Short){text.low & 0xffffff, 0}, 8)];
    for (int tried = 0; tried <= EVENT_KIND_COUNT; *guess = (uint8_t)(tried++ % EVENT_KIND_COUNT))
        if (starts_with(text, &scanner->plans[*guess].name))
            return &scanner->plans[*guess];
    return NULL;
}

/* The length up to the first blank, control character or quote; SIZE_MAX if that is too near `end`.
 */
static inline size_t value_length(const char *at, const char *end) {
    for (size_t length = 0; end - (at + length) >= 8; length += 8) {
        uint64_t word = load_word(at + length);
        uint64_t below = (word - EACH_BYTE('"' + 1)) & ~word & EACH_BYTE(0x80);
        if (below)
            return length + (size_t)__builtin_ctzll(below) / 8;
    }
    return SIZE_MAX;
}

static inline Name intern(Scanner *scanner, Names *names, Slice value) {
    if (value.length > SHORT_TEXT)
        return names_add(names, value);
    Short text = masked(load_short(value.data), mask_of(value.length));
    CachedNames *cached = &scanner->names[short_hash(text, CACHED_NAME_BITS)];
    bool is_older = short_equal(cached->texts[1], text);
    if (short_equal(cached->texts[is_older], text))
        return cached->names[is_older];
    *cached = (CachedNames){{text, cached->texts[0]}, {names_add(names, value), cached->names[0]}};
    return cached->names[0];
}

static inline bool store_small_number(void *field, KeyType type, Slice value) {
    int number;
    if (value.length > 9 || !slice_take_digits(&value, value.length, &number))
        return false;
    if (type == KEY_NUMBER)
        *(double *)field = number;
    else
        *(int32_t *)field = number;
    return true;
}

/* Returns the byte after the value, or NULL. */
static inline const char *take_value(Scanner *scanner, EventDraft *draft, const EventKey *key,
                                     const char *at, const char *end) {
    draft->given |= (uint64_t)1 << (key - EVENT_KEYS);
    bool of_request = draft->request && key->home == IN_REQUEST;
    char *field = (of_request ? (char *)draft->request : (char *)&draft->event) + key->place;
    bool direct = key->home != IN_DETAIL;
    if (direct && key->type == KEY_TIME)
        return take_time(scanner, at, (Time *)field) ? at + TIME_LENGTH : NULL;
    Slice value = {at, value_length(at, end)};
    if (value.length == 0 || value.length == SIZE_MAX || !is_blank(at[value.length]))
        return NULL;
    Error unused;
    if (direct && (key->type == KEY_NAME || key->type == KEY_LIST))
        *(Name *)field = intern(scanner, draft->names, value);
    else if (!(direct && (key->type == KEY_INT || key->type == KEY_NUMBER) &&
               store_small_number(field, key->type, value)) &&
             !event_draft_set(draft, key, value, &unused))
        return NULL;
    return at + value.length;
}

bool scanner_take_line(Scanner *scanner, Slice *block, Time earliest, EventDraft *draft) {
    Time time;
    if (block->length < LOOK_AHEAD || !take_time(scanner, block->data, &time) || time < earliest ||
        block->data[TIME_LENGTH] != ' ')
        return false;
    const char *at = block->data + TIME_LENGTH + 1, *end = block->data + block->length;
    const KindPlan *plan = take_kind(scanner, at);
    if (!plan)
        return false;
    event_draft_begin(draft, (EventKind)(plan - scanner->plans), time);
    at += plan->name.length - 1;
    while (at && *at == ' ' && end - ++at >= LOOK_AHEAD) {
        Short text = load_short(at);
        size_t key = 0;
        while (key < plan->key_count && !starts_with(text, &plan->keys[key]))
            key++;
        at = key < plan->key_count
                 ? take_value(scanner, draft, plan->rows[key], at + plan->keys[key].length, end)
                 : NULL;
    }
    if (at && end - at >= 2 && *at == '\r')
        at++;
    if (!at || at == end || *at != '\n' || plan->required & ~draft->given ||
        !event_draft_is_placed(draft))
        return false;
    *block = (Slice){at + 1, (size_t)(end - at - 1)};
    return true;
}
