/* This file turns the text of keys into an Event. */
#include "core/model/event_keys.h"

static void *field_of(EventDraft *draft, const EventKey *key) {
    if (key->home == IN_DETAIL && !draft->detail)
        draft->detail = event_new_detail(&draft->event, draft->arena);
    void *home = key->home == IN_EVENT     ? (void *)&draft->event
                 : key->home == IN_REQUEST ? (void *)draft->request
                                           : (void *)draft->detail;
    return (char *)home + key->place;
}

static bool parse_bool(Slice text, bool *value) {
    *value = slice_is_nocase(text, "true") || slice_is(text, "1") || slice_is_nocase(text, "yes");
    return *value || slice_is_nocase(text, "false") || slice_is(text, "0") ||
           slice_is_nocase(text, "no");
}

static bool parse_whole(const EventKey *key, Slice text, int32_t *value) {
    double number;
    bool is_gpus = key->home == IN_REQUEST && key->place == offsetof(Request, gpus);
    if (slice_is(text, "unknown"))
        number = key->type == KEY_SLACK ? UNKNOWN_SLACK : is_gpus ? UNKNOWN_COUNT : 0;
    else if (!slice_to_double(text, &number) || number < 0 || number > INT32_MAX ||
             number != trunc(number))
        return false;
    *value = (int32_t)number;
    return true;
}

/* It returns what the value should have been, or NULL if it was good. */
static const char *store(EventDraft *draft, const EventKey *key, Slice text) {
    bool flag;
    switch (key->type) {
    case KEY_NAME:
    case KEY_LIST:
        *(Name *)field_of(draft, key) = names_add(draft->names, text);
        return NULL;
    case KEY_INT:
    case KEY_SLACK:
        return parse_whole(key, text, field_of(draft, key)) ? NULL
                                                            : "a whole number from 0 to 2147483647";
    case KEY_NUMBER:
        *(double *)field_of(draft, key) = NAN;
        return slice_to_double(text, field_of(draft, key)) || slice_is(text, "unknown")
                   ? NULL
                   : "a number";
    case KEY_BOOL:
        return parse_bool(text, field_of(draft, key)) ? NULL : "true or false";
    case KEY_FLAG:
        if (!parse_bool(text, &flag))
            return "true or false";
        draft->event.flags =
            (uint8_t)((draft->event.flags & ~key->place) | (flag ? key->place : 0));
        return NULL;
    case KEY_TIME:
        return time_parse(text, field_of(draft, key)) || slice_is(text, "never")
                   ? NULL
                   : "an RFC 3339 time such as 2026-03-01T10:00:00Z";
    }
    return NULL;
}

bool event_draft_set(EventDraft *draft, const EventKey *key, Slice value, Error *error) {
    if (value.length == 0)
        return true;
    const char *wanted = store(draft, key, value);
    if (wanted)
        return FAIL(error, "%s=%.*s is not %s", key->name.data, SLICE_ARG(value), wanted);
    draft->given |= KEY_BIT(key - EVENT_KEYS);
    return true;
}

bool event_draft_end(EventDraft *draft, Error *error) {
    const Event *event = &draft->event;
    const char *kind = event_kind_name(event->kind);
    for (size_t i = 0; i < EVENT_KEY_COUNT; i++)
        if (EVENT_KEYS[i].required & KIND_BIT(event->kind) && !(draft->given >> i & 1))
            return FAIL(error, "this %s event has no %s", kind, EVENT_KEYS[i].name.data);
    if (!event_is_placed(event))
        return FAIL(error, "this %s event has no gpu", kind);
    event_draft_settle(draft);
    return true;
}
