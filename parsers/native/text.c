/* The native log's text form: TIME EVENT key=value ... */
#include "core/model/event_queue.h"
#include "parsers/input/streaming.h"
#include "parsers/native/native.h"
#include "parsers/native/scanner.h"

/* Takes a double-quoted value, unescaped into `scratch`. */
static bool take_quoted(Slice *cursor, Text *scratch) {
    scratch->count = 0;
    for (size_t at = 1; at < cursor->length; at++) {
        char c = cursor->data[at];
        if (c == '"') {
            *cursor = slice_from(*cursor, at + 1);
            return true;
        }
        if (c == '\\' && at + 1 < cursor->length && cursor->data[at + 1] &&
            strchr("\"\\nr", cursor->data[at + 1])) {
            c = cursor->data[++at];
            c = c == 'n' ? '\n' : c == 'r' ? '\r' : c;
        }
        text_add_char(scratch, c);
    }
    return false;
}

static bool read_keys(EventDraft *draft, Slice rest, Text *scratch, Error *error) {
    for (Slice word; slice_take_word(&rest, &word);) {
        const char *equals = memchr(word.data, '=', word.length);
        if (!equals)
            return FAIL(error, "'%.*s' is not key=value", SLICE_ARG(word));
        Slice name = {word.data, (size_t)(equals - word.data)},
              value = slice_from(word, name.length + 1);
        if (slice_starts(value, "\"")) {
            rest = (Slice){value.data, value.length + rest.length};
            if (!take_quoted(&rest, scratch))
                return FAIL(error, "the value of %.*s has no closing quote", SLICE_ARG(name));
            value = text_slice(scratch);
        }
        const EventKey *key = event_key_find(draft->event.kind, name);
        if (key && !event_draft_set(draft, key, value, error))
            return false;
    }
    return event_draft_end(draft, error);
}

static bool read_event(EventDraft *draft, Reading *reading, Slice line, Text *scratch,
                       Error *error) {
    Civil civil;
    Slice word = {0};
    EventKind kind;
    if (!civil_take_iso(&line, &civil) || (line.length && !is_blank(line.data[0])))
        return FAIL(error, "the line does not begin with an RFC 3339 time");
    if (!slice_take_word(&line, &word) || !event_kind_parse(word, &kind))
        return FAIL(error, "unknown event '%.*s'", SLICE_ARG(word));

    /* The order of lines settles a whole second. The loader adds the slack of a repeated hour, once
     * it knows whether a later line settles that too. */
    event_draft_begin(draft, kind, reading_log_time(reading, &civil).time);
    return read_keys(draft, line, scratch, error);
}

static Slice word_after(Slice line, const char *key) {
    Slice word = {0};
    if (slice_cut(line, key, NULL, &line))
        slice_take_word(&line, &word);
    return word;
}

/* False at the end of the file. */
static bool read_unusual_line(Reading *reading, EventDraft *draft, Text *scratch) {
    Slice line;
    Error cause;
    if (!reading_line(reading, &line))
        return false;
    line = slice_trim(line);
    if (line.length == 0 || line.data[0] == '#')
        return true;
    if (read_event(draft, reading, line, scratch, &cause)) {
        draft->event.ref = reading->ref;
        series_log(reading->series, &draft->event);
    } else {
        native_line_lost(reading, word_after(line, " job="), cause.message);
        native_doubt_gpus(reading, word_after(line, " gpu="));
    }
    return true;
}

static bool read_text(void *no_facts, Reading *reading) {
    Series *series = reading->series;
    EventDraft draft = {.names = series->names,
                        .arena = &series->own.arena,
                        .request_arena = streaming_request_arena(series)};
    Scanner *scanner = scanner_create(reading->rest.length);
    Text scratch = {0};
    for (bool more = true; more;) {
        size_t batch = series->streaming ? EVENT_BATCH : SIZE_MAX;
        /* The first stamp, and any step back, go the long way, past the file's clock. */
        if (is_dated(reading->last_stamp) && reading->rest.length)
            scanner_take_lines(scanner, reading, &draft, batch);
        if (series->own.events.count >= batch && reading->rest.length)
            more = streaming_offer(series, false);
        else
            more = read_unusual_line(reading, &draft, &scratch);
    }
    streaming_offer(series, true);
    scanner_destroy(scanner);
    vec_free(&scratch);
    return true;
}

static int detect_text(Slice head, const char *path) {
    Civil civil;
    EventKind kind;
    int others = 0;
    for (Slice line, word; others < 50 && slice_take_field(&head, '\n', &line);) {
        line = slice_trim(line);
        others += line.length && line.data[0] != '#';
        if (civil_take_iso(&line, &civil) && slice_take_word(&line, &word) &&
            event_kind_parse(word, &kind) && slice_take_word(&line, &word) &&
            slice_contains(word, "="))
            return 90;
    }
    return 0;
}

const Format NATIVE_TEXT = {"native", "leasetrace's own log, one event a line", detect_text,
                            read_text};
