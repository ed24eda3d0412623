/* Reads the text that event_codec.h describes. The text may be damaged, so every value is checked.
 */
#include "case/store/event_codec.h"

/* Once `bad` is set the values read mean nothing, but they are still safe to store. */
typedef struct DecodeCursor {
    const char *at, *end;
    bool bad;
    const EventDecoder *decoder;
} DecodeCursor;

static bool take(DecodeCursor *cursor, char wanted) {
    bool there = cursor->at < cursor->end && *cursor->at == wanted;
    cursor->at += there;
    return there;
}

static void expect(DecodeCursor *cursor, char wanted) {
    cursor->bad |= !take(cursor, wanted);
}

static int64_t take_int(DecodeCursor *cursor) {
    bool negative = take(cursor, '-');
    const char *at = cursor->at;
    uint64_t value = 0;
    for (; at < cursor->end && is_digit(*at); at++)
        value = value * 10 + (uint64_t)(*at - '0');
    cursor->bad |= at == cursor->at;
    cursor->at = at;
    return (int64_t)(negative ? -value : value);
}

static int64_t take_within(DecodeCursor *cursor, int64_t least, int64_t most) {
    int64_t value = take_int(cursor);
    bool fits = value >= least && value <= most;
    cursor->bad |= !fits;
    return fits ? value : least;
}

static Name take_name(DecodeCursor *cursor) {
    int64_t stored = take_int(cursor);
    Name name = stored ? cursor->decoder->name(cursor->decoder->context, stored) : NO_NAME;
    cursor->bad |= stored && !name;
    return name;
}

static uint32_t take_source(DecodeCursor *cursor) {
    return (uint32_t)take_within(cursor, 0, (int64_t)cursor->decoder->source_count);
}

static Time take_time(DecodeCursor *cursor, Time base) {
    Time time = (Time)((uint64_t)base + (uint64_t)take_int(cursor));
    cursor->bad |= time < -2 * LATEST_TIME || time > 2 * LATEST_TIME;
    return time;
}

static double take_number(DecodeCursor *cursor) {
    Slice number = {cursor->at, 0};
    for (; cursor->at < cursor->end && *cursor->at != ',' && *cursor->at != '}'; cursor->at++)
        number.length++;
    double value = NAN;
    if (slice_ends(number, "9e999"))
        return *number.data == '-' ? -INFINITY : INFINITY;
    cursor->bad |= !slice_is(number, "null") && !slice_to_double(number, &value);
    return value;
}

/* An event being read, with the parts of it that may be written to. */
typedef struct Decoding {
    Event *event;
    Request *request;
    Detail *detail;
} Decoding;

static Detail *need_detail(DecodeCursor *cursor, Decoding *decoding) {
    if (!decoding->detail)
        decoding->detail = event_new_detail(decoding->event, cursor->decoder->arena);
    return decoding->detail;
}

static void take_key(DecodeCursor *cursor, Decoding *decoding, const EventKey *key) {
    Event *event = decoding->event;
    /* An expiry shares its place with a request. */
    bool lacks_request = key->home == IN_REQUEST && !decoding->request;
    bool lacks_expiry = key->type == KEY_TIME && !(key->kinds & KIND_BIT(event->kind));
    if (lacks_request || lacks_expiry) {
        cursor->bad = true;
        return;
    }
    if (key->type == KEY_FLAG) {
        event->flags |= take_int(cursor) ? key->place : 0;
        return;
    }
    void *home = event;
    if (key->home == IN_REQUEST)
        home = decoding->request;
    else if (key->home == IN_DETAIL)
        home = need_detail(cursor, decoding);
    void *field = (char *)home + key->place;
    if (key->type == KEY_NAME || key->type == KEY_LIST)
        *(Name *)field = take_name(cursor);
    else if (key->type == KEY_TIME)
        *(Time *)field = take_time(cursor, event->time);
    else if (key->type == KEY_BOOL)
        *(bool *)field = take_int(cursor);
    else if (key->type == KEY_NUMBER)
        *(double *)field = take_number(cursor);
    else
        *(int32_t *)field = (int32_t)take_within(cursor, INT32_MIN, INT32_MAX);
}

static void take_extra(DecodeCursor *cursor, Decoding *decoding, size_t extra) {
    if (extra == FIELD_UNKNOWN_REQUEST) {
        if (take_int(cursor) && decoding->request)
            decoding->event->request = &REQUEST_UNKNOWN;
        return;
    }
    Detail *detail = need_detail(cursor, decoding);
    if (extra == FIELD_HAS_DETAIL)
        take_int(cursor);
    else if ((extra - FIELD_ALSO) % 2 == 0)
        detail->also[(extra - FIELD_ALSO) / 2].source = take_source(cursor);
    else
        detail->also[(extra - FIELD_ALSO) / 2].line = (uint32_t)take_int(cursor);
}

static void take_fields(DecodeCursor *cursor, Decoding *decoding) {
    expect(cursor, '{');
    do {
        expect(cursor, '"');
        size_t field =
            (size_t)take_within(cursor, 0, (int64_t)EVENT_KEY_COUNT + EXTRA_FIELD_COUNT - 1);
        expect(cursor, '"');
        expect(cursor, ':');
        if (field < EVENT_KEY_COUNT)
            take_key(cursor, decoding, &EVENT_KEYS[field]);
        else
            take_extra(cursor, decoding, field - EVENT_KEY_COUNT);
    } while (!cursor->bad && take(cursor, ','));
    expect(cursor, '}');
}

static void take_event(DecodeCursor *cursor, Time base, Event *event) {
    Decoding decoding = {event};
    expect(cursor, '[');
    event->kind = (uint8_t)take_within(cursor, 0, EVENT_KIND_COUNT - 1);
    expect(cursor, ',');
    event->time = take_time(cursor, base);
    expect(cursor, ',');
    event->ref.source = take_source(cursor);
    expect(cursor, ',');
    event->ref.line = (uint32_t)take_int(cursor);
    expect(cursor, ',');
    event->job = take_name(cursor);
    expect(cursor, ',');
    event->gpu = take_name(cursor);
    if (kind_has_expiry(event->kind))
        event->expires = FOREVER;
    if (event->kind == EVENT_SUBMIT)
        event->request = decoding.request =
            arena_copy(cursor->decoder->arena, &REQUEST_DEFAULT, sizeof(Request));
    if (take(cursor, ','))
        take_fields(cursor, &decoding);
    expect(cursor, ']');
}

/* Steps through an array: true before each item. `first` is true for the first call. */
static bool has_item(DecodeCursor *cursor, bool first) {
    if (first)
        expect(cursor, '[');
    if (take(cursor, ']'))
        return false;
    if (!first)
        expect(cursor, ',');
    return !cursor->bad;
}

static void take_events(DecodeCursor *cursor, Time base, Events *events) {
    for (bool first = true; has_item(cursor, first); first = false)
        take_event(cursor, base, vec_add(events));
}

bool events_decode(const EventDecoder *decoder, Slice text, Time base, Events *events) {
    DecodeCursor cursor = {text.data, text.data + text.length, false, decoder};
    take_events(&cursor, base, events);
    return !cursor.bad && cursor.at == cursor.end;
}

bool snapshot_decode(const EventDecoder *decoder, Slice text, Snapshot *snapshot) {
    DecodeCursor cursor = {text.data, text.data + text.length, false, decoder};
    snapshot->position = (size_t)take_within(&cursor, 1, UINT32_MAX);
    take_events(&cursor, snapshot->time, &snapshot->events);
    for (bool first = true; has_item(&cursor, first); first = false)
        vec_push(&snapshot->numbers, take_int(&cursor));
    for (bool first = true; has_item(&cursor, first); first = false)
        vec_push(&snapshot->names, take_name(&cursor));
    int64_t last_ref = (int64_t)map_key((uint32_t)decoder->source_count, UINT32_MAX);
    for (bool first = true; has_item(&cursor, first); first = false) {
        int64_t packed = take_within(&cursor, 0, last_ref);
        vec_push(&snapshot->refs, (Ref){(uint32_t)(packed >> 32), (uint32_t)packed});
    }
    return !cursor.bad && cursor.at == cursor.end;
}
