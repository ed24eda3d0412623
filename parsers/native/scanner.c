#include "parsers/native/scanner.h"

#include "core/base/lanes.h"

enum {
    TIME_LENGTH = 24, /* 2026-03-01T10:00:01.000Z */
    LOOK_AHEAD = 48,  /* the most that one step reads: a key, then a time and what follows it */
    CACHED_NAME_BITS = 12,
    FEW_NAME_BITS = 7,
    SHORT_FILE = 64 << 10,
    CACHED_MINUTE_BITS = 6,
    MAX_KEYS = 64,
    TEXT_AHEAD = 1024,
    EVENTS_AHEAD = 16,
};

/* Text to look for at the cursor. */
typedef struct Prefix {
    Lanes text;
    uint32_t unused_lanes, length;
} Prefix;

/* How to store a value. AS_USUAL leaves it to event_draft_set. */
typedef enum Storing { AS_NAME, AS_TIME, AS_WHOLE, AS_NUMBER, AS_USUAL } Storing;

typedef struct KeyPlan {
    Prefix prefix; /* " job=" */
    Storing storing;
    bool of_request;
    uint16_t place;
    uint64_t bit; /* Each required key of the event has one, and the others have 0. */
    const EventKey *key;
} KeyPlan;

typedef struct KindPlan {
    Prefix name; /* " assign " */
    EventKind kind;
    uint64_t required;
    KeyPlan keys[MAX_KEYS], *keys_end;
} KindPlan;

typedef struct CachedMinute {
    Lanes text;
    Time time;
} CachedMinute;

/* The two latest names with one hash, the newer first. */
typedef struct CachedNames {
    Lanes texts[2];
    Name names[2];
} CachedNames;

struct Scanner {
    KindPlan plans[EVENT_KIND_COUNT];
    uint8_t kind_of_start[256]; /* the kind last seen, by a hash of its first letters */
    /* A log keeps naming the same GPUs, running jobs and minutes. */
    CachedMinute minutes[1 << CACHED_MINUTE_BITS];
    int name_bits;
    CachedNames names[];
};

static inline uint64_t load_word(const char *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

static inline bool starts_with(Lanes text, const Prefix *prefix) {
    return (lanes_bits(text == prefix->text) | prefix->unused_lanes) == UINT32_MAX;
}

static Prefix prefix_of(const char *word, char then) {
    char text[LANES + 1] = "";
    uint32_t length = (uint32_t)snprintf(text, sizeof text, " %.14s%c", word, then);
    return (Prefix){lanes_load(text), UINT32_MAX << length, length};
}

static Storing storing_of(const EventKey *key) {
    if (key->home == IN_DETAIL)
        return AS_USUAL;
    return key->type == KEY_NAME || key->type == KEY_LIST ? AS_NAME
           : key->type == KEY_TIME                        ? AS_TIME
           : key->type == KEY_INT                         ? AS_WHOLE
           : key->type == KEY_NUMBER                      ? AS_NUMBER
                                                          : AS_USUAL;
}

static void plan_kind(KindPlan *plan, EventKind kind) {
    plan->name = prefix_of(event_kind_name(kind), ' ');
    plan->kind = kind;
    plan->keys_end = plan->keys;
    for (const EventKey *key = EVENT_KEYS; key < EVENT_KEYS + EVENT_KEY_COUNT; key++) {
        uint64_t bit = key->required & KIND_BIT(kind) ? plan->required + 1 : 0;
        plan->required |= bit;
        if (key->kinds & KIND_BIT(kind) && key->name.length + 2 <= LANES)
            *plan->keys_end++ = (KeyPlan){.prefix = prefix_of(key->name.data, '='),
                                          .storing = storing_of(key),
                                          .of_request = key->home == IN_REQUEST,
                                          .place = (uint16_t)key->place,
                                          .bit = bit,
                                          .key = key};
    }
}

Scanner *scanner_create(size_t head_length) {
    int name_bits = head_length < SHORT_FILE ? FEW_NAME_BITS : CACHED_NAME_BITS;
    Scanner *scanner = xcalloc(1, sizeof *scanner + (sizeof(CachedNames) << name_bits));
    scanner->name_bits = name_bits;
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
        plan_kind(&scanner->plans[kind], kind);
    return scanner;
}

void scanner_destroy(Scanner *scanner) {
    free(scanner);
}

/* Reads TIME_LENGTH bytes. Only the seconds are worked out each time. */
static inline bool take_time(Scanner *scanner, const char *at, Time *time) {
    /* Each byte becomes its digit's value, and overflows into its top bit if that is too high. */
    uint64_t digits = load_word(at + LANES) ^ load_word(":00.000Z");
    if ((digits | (digits + load_word("\x7f\x7a\x76\x7f\x76\x76\x76\x7f"))) & 0x8080808080808080U)
        return false;
    uint64_t pairs = digits * 10 + (digits >> 8);
    Duration into_minute =
        (Duration)((pairs >> 8 & 0xff) * 1000 + (pairs >> 32 & 0xff) * 10 + (digits >> 48));
    Lanes minute = lanes_load(at);
    CachedMinute *cached = &scanner->minutes[lanes_hash(minute, CACHED_MINUTE_BITS)];
    if (!lanes_equal(cached->text, minute) || !*at) {
        if (!time_parse((Slice){at, TIME_LENGTH}, time))
            return false;
        *cached = (CachedMinute){minute, *time - into_minute};
    }
    *time = cached->time + into_minute;
    return true;
}

static inline const KindPlan *take_kind(Scanner *scanner, const char *at) {
    Lanes text = lanes_load(at);
    uint8_t *guess = &scanner->kind_of_start[lanes_hash(lanes_first(text, 4), 8)];
    for (int tried = 0; tried <= EVENT_KIND_COUNT; *guess = (uint8_t)(tried++ % EVENT_KIND_COUNT))
        if (starts_with(text, &scanner->plans[*guess].name))
            return &scanner->plans[*guess];
    return NULL;
}

/* Keys mostly come in the table's order, so the search begins after the one before. */
static inline const KeyPlan *find_key(const KindPlan *plan, const KeyPlan *from, Lanes text) {
    for (const KeyPlan *key = from; key < plan->keys_end; key++)
        if (starts_with(text, &key->prefix))
            return key;
    for (const KeyPlan *key = plan->keys; key < from; key++)
        if (starts_with(text, &key->prefix))
            return key;
    return NULL;
}

/* The length up to the first blank, control character or quote; 0 if that is too near `end`. */
static inline size_t value_length(const char *at, const char *end) {
    size_t length = 0;
    do {
        Lanes text = lanes_load(at + length);
        uint32_t stops = lanes_bits((text <= '"') & (text >= 0));
        if (stops)
            return length + (size_t)__builtin_ctz(stops);
        length += LANES;
    } while (end - (at + length) >= LANES);
    return 0;
}

static inline Name intern(Scanner *scanner, Names *names, Slice value) {
    if (value.length > LANES)
        return names_add(names, value);
    Lanes text = lanes_first(lanes_load(value.data), value.length);
    CachedNames *cached = &scanner->names[lanes_hash(text, scanner->name_bits)];
    bool is_older = lanes_equal(cached->texts[1], text);
    if (lanes_equal(cached->texts[is_older], text))
        return cached->names[is_older];
    *cached = (CachedNames){{text, cached->texts[0]}, {names_add(names, value), cached->names[0]}};
    return cached->names[0];
}

static inline bool store_small_number(void *field, Storing storing, Slice value) {
    int number;
    if (value.length > 9 || !slice_take_digits(&value, value.length, &number))
        return false;
    if (storing == AS_NUMBER)
        *(double *)field = number;
    else
        *(int32_t *)field = number;
    return true;
}

__attribute__((noinline)) static bool store_as_usual(EventDraft *draft, Event *event,
                                                     const EventKey *key, Slice value) {
    Error unused;
    draft->event = *event;
    bool ok = event_draft_set(draft, key, value, &unused);
    *event = draft->event;
    return ok;
}

/* Returns the byte after the value, or NULL. */
static inline const char *take_value(Scanner *scanner, EventDraft *draft, Event *event,
                                     const KeyPlan *key, const char *at, const char *end) {
    /* Only a submit has a request, and only its plan has such keys. */
    char *home = key->of_request && draft->request ? (char *)draft->request : (char *)event,
         *field = home + key->place;
    if (key->storing == AS_TIME)
        return take_time(scanner, at, (Time *)field) ? at + TIME_LENGTH : NULL;
    Slice value = {at, value_length(at, end)};
    if (value.length == 0)
        return NULL;
    if (key->storing == AS_NAME)
        *(Name *)field = intern(scanner, draft->names, value);
    else if ((key->storing == AS_USUAL || !store_small_number(field, key->storing, value)) &&
             !store_as_usual(draft, event, key->key, value))
        return NULL;
    return at + value.length;
}

/* Fills the event in its final place, and returns the next line or NULL. */
static inline const char *take_line(Scanner *scanner, EventDraft *draft, Event *event,
                                    const char *at, const char *end) {
    Time time;
    const KindPlan *plan = end - at >= LOOK_AHEAD && take_time(scanner, at, &time)
                               ? take_kind(scanner, at + TIME_LENGTH)
                               : NULL;
    if (!plan)
        return NULL;
    event_draft_begin_at(draft, event, plan->kind, time);
    at += TIME_LENGTH + plan->name.length - 1;
    uint64_t given = 0;
    for (const KeyPlan *key = plan->keys; *at == ' '; key++) {
        if (end - at <= LOOK_AHEAD || !(key = find_key(plan, key, lanes_load(at))) ||
            !(at = take_value(scanner, draft, event, key, at + key->prefix.length, end)))
            return NULL;
        given |= key->bit;
    }
    event_draft_settle(draft);
    at += *at == '\r' && end - at >= 2;
    return *at == '\n' && !(plan->required & ~given) && event_is_placed(event) ? at + 1 : NULL;
}

__attribute__((noinline)) void scanner_take_lines(Scanner *scanner, Reading *reading,
                                                  EventDraft *draft, size_t enough) {
    Events *events = &reading->series->own.events;
    const char *at = reading->rest.data, *end = at + reading->rest.length;
    Time last = reading->last_stamp.time;
    Ref ref = reading->ref;
    for (; events->count < enough; events->count++) {
        vec_reserve(events, events->count + 1);
        Event *event = &events->items[events->count];
        /* Both were last in another core's cache. */
        __builtin_prefetch(at + MIN(end - at, TEXT_AHEAD));
        __builtin_prefetch(&events->items[MIN(events->count + EVENTS_AHEAD, events->capacity)], 1);
        const char *next = take_line(scanner, draft, event, at, end);
        if (!next || event->time < last)
            break;
        at = next;
        last = event->time;
        ref.line++;
        event->ref = ref;
    }
    reading->rest = (Slice){at, (size_t)(end - at)};
    reading->last_stamp.time = last;
    reading->ref = ref;
}
