/* Writes the text that event_codec.h describes. */
#include "case/store/event_codec.h"

#include <endian.h>

/* No event takes more than this: under 128 keys and the extra fields, at 32 bytes each. */
enum { LONGEST_EVENT = 8192, LONGEST_NUMBER = 24, EIGHT_DIGITS = 100000000 };

/* Whether the key is one of the two that have a place of their own in the array. */
static bool key_has_own_place(const EventKey *key) {
    return key->home == IN_EVENT && key->type != KEY_FLAG &&
           (key->place == offsetof(Event, job) || key->place == offsetof(Event, gpu));
}

/* Whether its expiry is all that it can have beyond the fields with a place of their own. */
static bool is_plain(const Event *event) {
    _Static_assert(sizeof(Event) == 64, "a new field of Event belongs here too");
    return !(event->by || event->status || event->early || event->late || event->run ||
             event->flags);
}

EventEncoder event_encoder(void) {
    EventEncoder encoder = {0};
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
        for (size_t i = 0; i < EVENT_KEY_COUNT; i++)
            if (!key_has_own_place(&EVENT_KEYS[i]) &&
                event_key_stands_for_field(&EVENT_KEYS[i], kind))
                encoder.fields[kind][EVENT_KEYS[i].home] |= KEY_BIT(i);
    for (size_t i = 0; i < EVENT_KEY_COUNT; i++)
        if (EVENT_KEYS[i].type == KEY_TIME || EVENT_KEYS[i].required)
            encoder.of_plain_events |= KEY_BIT(i);
    return encoder;
}

/* The eight digits of a number below 10^8, one a byte and the first lowest. Each step splits every
 * lane in two at once, dividing by multiplication. */
static uint64_t eight_digits(uint64_t number) {
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007fU;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000fU;
    return tens | (twos - 10 * tens) << 8;
}

static inline char *put_last_digits(char *out, uint64_t digits, int zeros) {
    digits = htole64((digits | 0x3030303030303030U) >> 8 * zeros);
    memcpy(out, &digits, sizeof digits);
    return out + 8 - zeros;
}

static inline char *put_short(char *out, uint64_t number) {
    uint64_t digits = eight_digits(number);
    return put_last_digits(out, digits, __builtin_ctzll(digits | (uint64_t)1 << 56) / 8);
}

static char *put_long(char *out, uint64_t number) {
    if (number < EIGHT_DIGITS)
        return put_short(out, number);
    return put_last_digits(put_long(out, number / EIGHT_DIGITS),
                           eight_digits(number % EIGHT_DIGITS), 0);
}

/* Writes the number and one character after it. */
__attribute__((always_inline)) static inline char *put_int(char *out, int64_t value, char after) {
    if (value >= 0 && value < 10) {
        *out++ = (char)('0' + value);
    } else if (value >= 0 && value < EIGHT_DIGITS) {
        out = put_short(out, (uint64_t)value);
    } else {
        *out = '-';
        out = put_long(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
    }
    *out++ = after;
    return out;
}

static char *put_field(char *out, size_t field) {
    *out++ = '"';
    out = put_int(out, (int64_t)field, '"');
    *out++ = ':';
    return out;
}

static char *put_pair(char *out, size_t field, int64_t value) {
    return put_int(put_field(out, field), value, ',');
}

static char *put_number(char *out, size_t field, double value) {
    if (fabs(value) < 1e15 && value == trunc(value))
        return put_pair(out, field, (int64_t)value);
    out = put_field(out, field);
    if (isnan(value))
        return stpcpy(out, "null,");
    if (isinf(value))
        return stpcpy(out, value > 0 ? "9e999," : "-9e999,");
    return out + sprintf(out, "%.17g,", value);
}

static int64_t difference(Time time, Time base) {
    return (int64_t)((uint64_t)time - (uint64_t)base);
}

/* Writes the field unless it is as in `usual`, the default of the structure `home`. */
static inline char *put_key(char *out, size_t field, const Event *event, const void *home,
                            const void *usual) {
    const EventKey *key = &EVENT_KEYS[field];
    if (key->type == KEY_FLAG) {
        bool set = event->flags & key->place;
        return set || key->required & KIND_BIT(event->kind) ? put_pair(out, field, set) : out;
    }
    const void *value = (const char *)home + key->place, *same = (const char *)usual + key->place;
    switch (key->type) {
    case KEY_TIME:
        return *(const Time *)value == FOREVER
                   ? out
                   : put_pair(out, field, difference(*(const Time *)value, event->time));
    case KEY_BOOL:
        return *(const bool *)value ? put_pair(out, field, 1) : out;
    case KEY_NUMBER:
        return key->home == IN_DETAIL && isnan(*(const double *)value)
                   ? out
                   : put_number(out, field, *(const double *)value);
    default:
        return *(const int32_t *)value == *(const int32_t *)same
                   ? out
                   : put_pair(out, field, *(const int32_t *)value);
    }
}

static char *put_keys(char *out, KeySet fields, const Event *event, const void *home,
                      const void *usual) {
    for (size_t first = 0; fields; first += 64, fields >>= 64)
        for (uint64_t word = (uint64_t)fields; word; word &= word - 1)
            out = put_key(out, first + (size_t)__builtin_ctzll(word), event, home, usual);
    return out;
}

static char *put_detail(char *out, KeySet fields, const Event *event) {
    const char *start = out;
    out = put_keys(out, fields, event, event->detail, &DETAIL_NONE);
    for (size_t i = 0; i < MAX_ALSO; i++) {
        Ref ref = event->detail->also[i];
        if (ref.source) {
            out = put_pair(out, EVENT_KEY_COUNT + FIELD_ALSO + 2 * i, ref.source);
            out = put_pair(out, EVENT_KEY_COUNT + FIELD_ALSO + 2 * i + 1, ref.line);
        }
    }
    return out == start ? put_pair(out, EVENT_KEY_COUNT + FIELD_HAS_DETAIL, 1) : out;
}

static char *put_event(char *out, const EventEncoder *encoder, const Event *event, Time base) {
    static const Event usual = {0};
    const KeySet *fields = encoder->fields[event->kind];
    KeySet possible = is_plain(event) ? encoder->of_plain_events : ~(KeySet)0;
    *out++ = '[';
    out = put_int(out, event->kind, ',');
    out = put_int(out, difference(event->time, base), ',');
    out = put_int(out, event->ref.source, ',');
    out = put_int(out, event->ref.line, ',');
    out = put_int(out, event->job, ',');
    out = put_int(out, event->gpu, ',');
    char *object = out;
    *out++ = '{';
    out = put_keys(out, fields[IN_EVENT] & possible, event, event, &usual);
    if (event->kind == EVENT_SUBMIT && event->request == &REQUEST_UNKNOWN)
        out = put_pair(out, EVENT_KEY_COUNT + FIELD_UNKNOWN_REQUEST, 1);
    else if (event->kind == EVENT_SUBMIT)
        out = put_keys(out, fields[IN_REQUEST], event, event->request, &REQUEST_DEFAULT);
    if (event->detail)
        out = put_detail(out, fields[IN_DETAIL], event);
    return out == object + 1 ? stpcpy(object - 1, "],") : stpcpy(out - 1, "}],");
}

/* Closes an array whose items each end in a comma. */
static void end_array(Text *text) {
    text->count -= text->items[text->count - 1] == ',';
    text_add_char(text, ']');
}

void events_encode(const EventEncoder *encoder, const Event *events, size_t count, Time base,
                   Text *text) {
    text_add_char(text, '[');
    for (const Event *event = events; count--; event++) {
        vec_reserve(text, text->count + LONGEST_EVENT);
        char *end = put_event(text->items + text->count, encoder, event, base);
        text->count = (size_t)(end - text->items);
    }
    end_array(text);
}

static void add_item(Text *text, int64_t value) {
    vec_reserve(text, text->count + LONGEST_NUMBER);
    text->count = (size_t)(put_int(text->items + text->count, value, ',') - text->items);
}

void snapshot_encode(const EventEncoder *encoder, const Snapshot *snapshot, Text *text) {
    text_printf(text, "%zu", snapshot->position);
    events_encode(encoder, snapshot->events.items, snapshot->events.count, snapshot->time, text);
    text_add_char(text, '[');
    VEC_EACH (number, &snapshot->numbers)
        add_item(text, *number);
    end_array(text);
    text_add_char(text, '[');
    VEC_EACH (name, &snapshot->names)
        add_item(text, *name);
    end_array(text);
    text_add_char(text, '[');
    VEC_EACH (ref, &snapshot->refs)
        add_item(text, (int64_t)map_key(ref->source, ref->line));
    end_array(text);
}
