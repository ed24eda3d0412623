/* A table says where each key of the native log lives in an Event. Reading, writing and storing all
 * go through this table, so a new key is one field, in Detail or Request, and one row. */
#pragma once

#include "core/base/error.h"
#include "core/base/json_writer.h"
#include "core/model/event.h"

typedef enum KeyType {
    KEY_NAME,
    KEY_LIST,
    KEY_INT,
    KEY_SLACK,
    KEY_NUMBER,
    KEY_BOOL,
    KEY_FLAG,
    KEY_TIME
} KeyType;

typedef enum KeyHome { IN_EVENT, IN_REQUEST, IN_DETAIL } KeyHome;

typedef struct EventKey {
    Slice name;
    uint32_t kinds;    /* KIND_BITs of the events that have it */
    uint32_t required; /* KIND_BITs of the events that need it */
    KeyType type;
    KeyHome home;
    size_t place; /* the field's offset, or for KEY_FLAG the flag */
} EventKey;

extern const EventKey EVENT_KEYS[];
extern const size_t EVENT_KEY_COUNT;

/* Several keys may share a field. The one that the kind has stands for it, or else the first. */
bool event_key_stands_for_field(const EventKey *key, EventKind kind);

/* A set of keys has a bit for each row of EVENT_KEYS. */
typedef __uint128_t KeySet;
#define KEY_BIT(row) ((KeySet)1 << (row))

/* It returns NULL if that kind of event has no such key. */
const EventKey *event_key_find(EventKind kind, Slice name);

/* A draft builds one event from text: event_draft_begin, any number of event_draft_set,
 * event_draft_end. */
typedef struct EventDraft {
    Names *names;
    Arena *arena; /* owns the request and the detail */
    Event event;
    Request *request;
    Detail *detail;
    Arena *request_arena; /* if set, owns the request instead */
    KeySet given;
} EventDraft;

/* This serves a reader that keeps the event itself elsewhere. */
static inline void event_draft_begin_at(EventDraft *draft, Event *event, EventKind kind,
                                        Time time) {
    *event = (Event){
        .time = time, .expires = kind_has_expiry(kind) ? FOREVER : 0, .kind = (uint8_t)kind};
    draft->request = NULL;
    draft->detail = NULL;
    draft->given = 0;
    if (kind == EVENT_SUBMIT) {
        draft->request =
            arena_new(draft->request_arena ? draft->request_arena : draft->arena, Request);
        *draft->request = REQUEST_DEFAULT;
        event->request = draft->request;
    }
}

static inline void event_draft_begin(EventDraft *draft, EventKind kind, Time time) {
    event_draft_begin_at(draft, &draft->event, kind, time);
}

/* An assignment, a change of health and a run that leaves have to say where. */
static inline bool event_is_placed(const Event *event) {
    const Detail *detail = event_detail(event);
    const uint32_t placed_kinds =
        KIND_BIT(EVENT_ASSIGN) | KIND_BIT(EVENT_HEALTH) | KIND_BIT(EVENT_LEAVE);
    return event->gpu || !(KIND_BIT(event->kind) & placed_kinds) || detail->node || detail->nodes ||
           detail->count || event->flags & EVENT_LEASED;
}

/* It applies the keys of a request that change what others mean, once all are read. */
static inline void event_draft_settle(EventDraft *draft) {
    Request *request = draft->request;
    if (request && request->shared)
        request->shares = MAX(request->shares, 1);
    if (request && request->lower_wins)
        request->priority = request_written_priority(request);
}

bool event_draft_set(EventDraft *draft, const EventKey *key, Slice value, Error *error);
/* It fails if a key that the event needs was not given. */
bool event_draft_end(EventDraft *draft, Error *error);

/* It appends one line of the text form, without the newline. */
void event_write_text(Text *text, const Names *names, const Event *event);
/* It appends " key=value" for each key that is set, apart from those in `skipped` (a bit a row). */
void event_write_keys(Text *text, const Names *names, const Event *event, KeySet skipped);
/* It writes the keys of the JSON Lines form into the object that is open. */
void event_write_json(JsonWriter *json, Names *names, const Event *event);
