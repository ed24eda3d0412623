/* This file spells an Event in the two forms of the native log. */
#include "core/model/event_keys.h"

static const void *field_of(const Event *event, const EventKey *key) {
    const void *home = key->home == IN_EVENT     ? (const void *)event
                       : key->home == IN_REQUEST ? (const void *)event->request
                                                 : (const void *)event_detail(event);
    return (const char *)home + key->place;
}

static bool flag_of(const Event *event, const EventKey *key) {
    return key->type == KEY_FLAG ? event->flags & key->place : *(const bool *)field_of(event, key);
}

/* It returns false for a key that this event lacks, or has at its default. */
static bool is_set(const Event *event, const EventKey *key) {
    if (!(key->kinds & KIND_BIT(event->kind)) || (key->home == IN_DETAIL && !event->detail))
        return false;
    if (key->type == KEY_FLAG || key->type == KEY_BOOL)
        return key->required & KIND_BIT(event->kind) || flag_of(event, key);
    const void *field = field_of(event, key);
    if (key->type == KEY_TIME)
        return *(const Time *)field != FOREVER;
    if (key->type == KEY_NUMBER)
        return key->home == IN_REQUEST || !isnan(*(const double *)field);
    if (key->home == IN_REQUEST)
        return memcmp(field, (const char *)&REQUEST_DEFAULT + key->place, sizeof(int32_t)) != 0;
    return *(const int32_t *)field != 0;
}

/* It returns NAN for "unknown". */
static double number_of(const Event *event, const EventKey *key) {
    if (key->home == IN_REQUEST && key->place == offsetof(Request, priority))
        return request_written_priority(event->request);
    if (key->type == KEY_NUMBER)
        return *(const double *)field_of(event, key);
    int32_t whole = *(const int32_t *)field_of(event, key);
    return whole == (key->type == KEY_SLACK ? UNKNOWN_SLACK : UNKNOWN_COUNT) ? (double)NAN : whole;
}

static void add_value(Text *text, Slice value) {
    bool plain = true;
    for (size_t i = 0; i < value.length; i++)
        plain = plain && !is_blank(value.data[i]) && value.data[i] != '"';
    if (plain) {
        text_add(text, value);
        return;
    }
    text_add_char(text, '"');
    for (size_t i = 0; i < value.length; i++) {
        char c = value.data[i];
        if (c == '"' || c == '\\' || c == '\n' || c == '\r')
            text_add_char(text, '\\');
        text_add_char(text, c == '\n' ? 'n' : c == '\r' ? 'r' : c);
    }
    text_add_char(text, '"');
}

void event_write_keys(Text *text, const Names *names, const Event *event, KeySet skipped) {
    for (const EventKey *key = EVENT_KEYS; key < EVENT_KEYS + EVENT_KEY_COUNT; key++) {
        if (skipped >> (key - EVENT_KEYS) & 1 || !is_set(event, key))
            continue;
        text_add_char(text, ' ');
        text_add(text, key->name);
        text_add_char(text, '=');
        if (key->type == KEY_NAME || key->type == KEY_LIST)
            add_value(text, names_slice(names, *(const Name *)field_of(event, key)));
        else if (key->type == KEY_FLAG || key->type == KEY_BOOL)
            text_add_string(text, flag_of(event, key) ? "true" : "false");
        else if (key->type == KEY_TIME)
            text_add_string(text, time_iso(*(const Time *)field_of(event, key)).text);
        else if (isnan(number_of(event, key)))
            text_add_string(text, "unknown");
        else
            text_add_double(text, number_of(event, key));
    }
}

void event_write_text(Text *text, const Names *names, const Event *event) {
    text_add_string(text, time_iso(event->time).text);
    text_add_char(text, ' ');
    text_add_string(text, event_kind_name(event->kind));
    event_write_keys(text, names, event, 0);
}

static void write_list(JsonWriter *json, Names *names, const EventKey *key, Name value) {
    NameList list = names_list(names, value);
    if (list.count == 1 && slice_is(key->name, "gpu")) {
        jw_name(json, key->name.data, names, value);
        return;
    }
    jw_array(json, key->name.data);
    for (size_t i = 0; i < list.count; i++)
        jw_name(json, NULL, names, list.items[i]);
    jw_end_array(json);
}

void event_write_json(JsonWriter *json, Names *names, const Event *event) {
    jw_time(json, "time", event->time);
    jw_string(json, "event", event_kind_name(event->kind));
    for (const EventKey *key = EVENT_KEYS; key < EVENT_KEYS + EVENT_KEY_COUNT; key++) {
        if (!is_set(event, key))
            continue;
        if (key->type == KEY_NAME)
            jw_name(json, key->name.data, names, *(const Name *)field_of(event, key));
        else if (key->type == KEY_LIST)
            write_list(json, names, key, *(const Name *)field_of(event, key));
        else if (key->type == KEY_FLAG || key->type == KEY_BOOL)
            jw_bool(json, key->name.data, flag_of(event, key));
        else if (key->type == KEY_TIME)
            jw_time(json, key->name.data, *(const Time *)field_of(event, key));
        else if (isnan(number_of(event, key)))
            jw_string(json, key->name.data, "unknown");
        else
            jw_double(json, key->name.data, number_of(event, key));
    }
}
