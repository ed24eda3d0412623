#include "parsers/input/json_records.h"

/* Jansson takes up to 250 bytes for a value. */
enum { MAX_RECORD = 64 << 20, MAX_VALUES = 3000000 };

static bool read_poll_stamp(JsonRecords *records, Slice line) {
    if (!poll_stamp_read(records->reading, line, &records->poll))
        return false;
    records->depth = 0;
    poll_listener_call(records->on_poll, records->poll);
    return true;
}

static bool next_line(JsonRecords *records) {
    while (reading_line(records->reading, &records->line)) {
        if (records->depth > 0 && !slice_starts(records->line, POLL_MARK))
            return true;
        Slice text = slice_trim(records->line);
        if (read_poll_stamp(records, records->line))
            continue;
        if (slice_starts(text, "{") || slice_starts(text, "["))
            return true;
        if (text.length && text.data[0] != '#' && !slice_is(text, "...") && !slice_is(text, ",") &&
            records->ref.line)
            reading_malformed(records->reading, "text between JSON documents: %.*s",
                              SLICE_ARG(text));
    }
    return false;
}

static bool begins_record(const JsonRecords *records) {
    if (records->container && records->in_container && records->depth == 2)
        return true;
    return (!records->container || records->container_is_optional) &&
           records->depth == records->record_depth;
}

/* The line is just after a string outside any record. */
static void read_stamp_key(JsonRecords *records) {
    Slice value = slice_trim(records->line);
    int64_t seconds;
    Time time;
    if (records->depth != 1 || !records->stamp_key ||
        !slice_is(text_slice(&records->key), records->stamp_key) || !slice_take(&value, ":"))
        return;
    value = slice_trim(value);
    if (slice_take_int(&value, &seconds) && time_from_epoch(seconds, &time))
        records->poll = stamp_of_seconds(time);
}

/* Moves to the opening brace of the next record. */
static bool seek_record(JsonRecords *records) {
    Slice *line = &records->line;
    while (line->length || next_line(records)) {
        char c = line->length ? line->data[0] : ' ';
        Slice string;
        if (slice_take_quoted(line, &string)) {
            records->key.count = 0;
            text_add(&records->key, string);
            read_stamp_key(records);
            continue;
        }
        if (records->depth == 0 && (c == '{' || c == '['))
            records->record_depth = c == '[';
        if (c == '{' && begins_record(records))
            return true;
        if (records->depth == 1 && (c == '{' || c == '['))
            records->in_container =
                records->container && slice_is(text_slice(&records->key), records->container);
        records->depth += (c == '{' || c == '[') - ((c == '}' || c == ']') && records->depth > 0);
        *line = slice_from(*line, 1);
    }
    return false;
}

/* Where members are indented, a brace in the first column opens the next record. Without this, a
 * record that has lost its end would take the rest of the file with it. */
static bool opens_next_record(const JsonRecords *records, Slice line) {
    Slice so_far = text_slice(&records->text);
    bool is_one_a_line = records->container_is_optional && slice_starts(so_far, "{\"");
    if (is_one_a_line)
        return slice_starts(line, "{\"");
    return slice_is(line, "{") && (slice_starts(so_far, "{\n ") || slice_is(so_far, "{\n"));
}

/* The line is just after a string in a document that is being copied whole. */
static bool enter_container(JsonRecords *records, Slice key) {
    Slice rest = slice_trim(records->line);
    if (!slice_is(key, records->container) || !slice_take(&rest, ":") ||
        !slice_starts(rest = slice_trim(rest), "["))
        return false;
    records->line = slice_from(rest, 1);
    records->in_container = true;
    records->depth = 2;
    return true;
}

typedef enum CopyResult { COPIED, CUT_SHORT, HAS_CONTAINER } CopyResult;

/* Copies the record into `text`, unless the file ends or another record begins first. */
static CopyResult copy_record(JsonRecords *records) {
    bool may_have_container = records->container_is_optional && records->depth == 0;
    Slice *line = &records->line;
    records->text.count = records->values = 0;
    for (int64_t depth = 0;;) {
        Slice start = *line;
        while (line->length) {
            char c = line->data[0];
            Slice string;
            if (c == '"' && slice_take_quoted(line, &string)) {
                if (may_have_container && depth == 1 && enter_container(records, string))
                    return HAS_CONTAINER;
                continue;
            }
            *line = slice_from(*line, 1);
            depth += (c == '{' || c == '[') - (c == '}' || c == ']');
            records->values += c == ',' || c == '{' || c == '[';
            if (depth == 0)
                break;
        }
        if (records->text.count <= MAX_RECORD)
            text_add(&records->text, slice_first(start, start.length - line->length));
        if (depth == 0)
            return COPIED;
        text_add_char(&records->text, '\n');
        if (!reading_line(records->reading, line) || opens_next_record(records, *line))
            return CUT_SHORT;
        if (slice_starts(*line, POLL_MARK) && read_poll_stamp(records, *line)) {
            line->length = 0;
            return CUT_SHORT;
        }
    }
}

bool json_records_next_text(JsonRecords *records) {
    records->reading->long_lines = true;
    Series *series = records->reading->series;
    while (seek_record(records)) {
        records->ref = records->reading->ref;
        CopyResult result = copy_record(records);
        if (result == HAS_CONTAINER)
            continue;
        if (result == CUT_SHORT)
            series_malformed(series, records->ref, "this JSON record is cut short");
        else if (records->text.count > MAX_RECORD)
            series_malformed(series, records->ref, "this JSON record is larger than %d MiB",
                             MAX_RECORD >> 20);
        else if (records->values > MAX_VALUES)
            series_malformed(series, records->ref, "this JSON record has more than %d values",
                             MAX_VALUES);
        else
            return true;
    }
    if (records->depth > 0 && !series->failure) {
        reading_malformed(records->reading, "the JSON is cut short");
        records->depth = 0;
    }
    return false;
}

bool json_records_next(JsonRecords *records) {
    json_decref(records->record);
    records->record = NULL;
    while (!records->record && json_records_next_text(records)) {
        if (records->mend)
            records->mend(&records->text);
        json_error_t problem;
        records->record =
            json_loadb(records->text.items, records->text.count, records->json_flags, &problem);
        if (!records->record)
            series_malformed(
                records->reading->series,
                (Ref){records->ref.source, records->ref.line + (uint32_t)MAX(problem.line - 1, 0)},
                "not valid JSON: %s", problem.text);
    }
    return records->record;
}

Ref json_records_find(const JsonRecords *records, const char *needle) {
    Ref ref = records->ref;
    Slice before;
    if (slice_cut(text_slice(&records->text), needle, &before, NULL))
        ref.line += (uint32_t)slice_count_byte(before, '\n');
    return ref;
}

void json_records_free(JsonRecords *records) {
    json_decref(records->record);
    vec_free(&records->key);
    vec_free(&records->text);
}
