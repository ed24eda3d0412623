/* The native log's JSON Lines form. */
#include "parsers/input/json_records.h"
#include "parsers/native/native.h"

/* Spells a value as the text form would; false for one that has no spelling there. */
static bool spell(Text *text, const json_t *value, bool in_list) {
    if (json_is_array(value) && !in_list) {
        for (size_t i = 0; i < json_array_size(value); i++) {
            if (i)
                text_add_char(text, ',');
            if (!spell(text, json_array_get(value, i), true))
                return false;
        }
    } else if (json_is_string(value)) {
        text_add(text, json_slice(value));
    } else if (json_is_integer(value)) {
        text_add_int(text, json_integer_value(value));
    } else if (json_is_real(value)) {
        text_add_double(text, json_real_value(value));
    } else if (json_is_boolean(value)) {
        text_add_string(text, json_is_true(value) ? "true" : "false");
    } else {
        return json_is_null(value);
    }
    return true;
}

bool native_event_from_json(EventDraft *draft, const json_t *object, Time time, Error *error) {
    Slice stamp = json_slice(json_object_get(object, "time")),
          name = json_slice(json_object_get(object, "event"));
    EventKind kind;
    if ((stamp.length || time == NO_TIME) && !time_parse(stamp, &time))
        return FAIL(error, "\"time\" is missing, or is not an RFC 3339 time with a zone");
    if (!event_kind_parse(name, &kind))
        return FAIL(error, "unknown event '%.*s'", SLICE_ARG(name));
    event_draft_begin(draft, kind, time);
    Text text = {0};
    bool ok = true;
    for (void *at = json_object_iter((json_t *)object); at && ok;
         at = json_object_iter_next((json_t *)object, at)) {
        const EventKey *key = event_key_find(kind, slice_of(json_object_iter_key(at)));
        text.count = 0;
        if (key && !spell(&text, json_object_iter_value(at), false))
            ok = FAIL(error, "\"%s\" must be a string, number, boolean or flat array",
                      key->name.data);
        else if (key)
            ok = event_draft_set(draft, key, text_slice(&text), error);
    }
    vec_free(&text);
    return ok && event_draft_end(draft, error);
}

static Slice string_after(Slice line, const char *key) {
    Slice value = {0};
    if (slice_cut(line, key, NULL, &line) && slice_cut(line, "\"", NULL, &line))
        slice_cut(line, "\"", &value, NULL);
    return value;
}

static bool read_json(void *state, Reading *reading) {
    EventDraft draft = {.names = reading->series->names, .arena = &reading->series->own.arena};
    Error cause;
    for (Slice line; reading_line(reading, &line);) {
        line = slice_trim(line);
        if (line.length == 0 || line.data[0] == '#')
            continue;
        json_error_t problem;
        json_t *object = json_loadb(line.data, line.length, 0, &problem);
        if (object ? native_event_from_json(&draft, object, NO_TIME, &cause)
                   : FAIL(&cause, "not valid JSON: %s", problem.text)) {
            draft.event.ref = reading->ref;
            reading->last_stamp.time = draft.event.time;
            series_log(reading->series, &draft.event);
        } else {
            native_line_lost(reading, string_after(line, "\"job\""), cause.message);
            native_doubt_gpus(reading, string_after(line, "\"gpu\":"));
        }
        json_decref(object);
    }
    return true;
}

static int detect_json(Slice head, const char *path) {
    Slice line;
    for (int count = 0; count < 50 && slice_take_field(&head, '\n', &line); count++) {
        if (!slice_starts(slice_trim(line), "{") || !slice_contains(line, "\"event\""))
            continue;
        json_t *object = json_loadb(line.data, line.length, 0, NULL);
        EventKind kind;
        bool native = json_object_get(object, "time") &&
                      event_kind_parse(json_slice(json_object_get(object, "event")), &kind);
        json_decref(object);
        if (native)
            return 90;
    }
    return 0;
}

const Format NATIVE_JSON = {"native-json", "leasetrace's own log, as JSON Lines", detect_json,
                            read_json};
