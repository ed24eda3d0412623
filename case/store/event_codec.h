/* Events as JSON arrays, which SQL can take apart and this reads and writes at memory speed:
 *
 *     [[kind, time, source, line, job, gpu, {"field": value, ...}], ...]
 *
 * `time` counts from a base. Names are numbers. The object is left out when every other field has
 * its default; a field's number is its row in EVENT_KEYS. Nothing is lost on the way, not even a
 * field that the event's kind has no key for. A snapshot is its position, such an array, then
 * three arrays of numbers. */
#pragma once

#include "core/model/event_keys.h"
#include "core/model/snapshot.h"

/* For each kind of event, the rows of EVENT_KEYS that cover its fields once. */
typedef struct EventEncoder {
    KeySet fields[EVENT_KIND_COUNT][IN_DETAIL + 1];
    KeySet of_plain_events; /* the only rows to look at when most of an event is zero */
} EventEncoder;

EventEncoder event_encoder(void);
void events_encode(const EventEncoder *encoder, const Event *events, size_t count, Time base,
                   Text *text);
void snapshot_encode(const EventEncoder *encoder, const Snapshot *snapshot, Text *text);

typedef struct EventDecoder {
    Arena *arena; /* for requests and details */
    size_t source_count;
    /* Turns a stored name other than 0 into one of this program's; NO_NAME if there is none. */
    Name (*name)(void *context, int64_t stored);
    void *context;
} EventDecoder;

/* These append, and return false for anything that the encoder cannot have written. */
bool events_decode(const EventDecoder *decoder, Slice text, Time base, Events *events);
bool snapshot_decode(const EventDecoder *decoder, Slice text, Snapshot *snapshot);

/* The fields that follow those of EVENT_KEYS, counted from EVENT_KEY_COUNT. */
enum ExtraField {
    FIELD_HAS_DETAIL,
    FIELD_UNKNOWN_REQUEST,
    FIELD_ALSO, /* a source and a line for each */
    EXTRA_FIELD_COUNT = FIELD_ALSO + 2 * MAX_ALSO
};
