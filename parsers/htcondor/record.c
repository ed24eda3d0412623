/* This stores one ad's attributes and reads their literal values. It evaluates nothing. */
#include "parsers/htcondor/record.h"

#include <strings.h>

/* An ad beyond this is no ad; what follows is left out, so that offsets cannot overflow. */
enum { MAX_RECORD_TEXT = 1 << 26 };

void record_add(Record *record, Slice name, Slice value, uint32_t line) {
    if (record->text.count + name.length + value.length > MAX_RECORD_TEXT) {
        reading_malformed(record->reading, "this ad is larger than %d MiB", MAX_RECORD_TEXT >> 20);
        return;
    }
    vec_push(&record->fields, (Field){(uint32_t)record->text.count, (uint32_t)name.length,
                                      (uint32_t)value.length, line});
    text_add(&record->text, name);
    text_add(&record->text, value);
}

void record_clear(Record *record) {
    record->text.count = record->fields.count = 0;
    record->banner = SLICE("");
}

void record_free(Record *record) {
    vec_free(&record->text);
    vec_free(&record->fields);
}

const Field *record_find(const Record *record, const char *name) {
    size_t length = strlen(name);
    for (size_t i = record->fields.count; i-- > 0;) {
        const Field *field = &record->fields.items[i];
        if (field->name_length == length &&
            strncasecmp(record->text.items + field->at, name, length) == 0)
            return field;
    }
    return NULL;
}

Slice record_text(const Record *record, const char *name) {
    const Field *field = record_find(record, name);
    return field ? field_value(record, field) : SLICE("");
}

Slice unquoted(Slice value) {
    bool quoted = value.length >= 2 && value.data[0] == '"' && value.data[value.length - 1] == '"';
    return quoted ? (Slice){value.data + 1, value.length - 2} : SLICE("");
}

Slice record_string(const Record *record, const char *name) {
    return unquoted(record_text(record, name));
}

double record_number(const Record *record, const char *name) {
    double number;
    return slice_to_double(record_text(record, name), &number) ? number : NAN;
}

int32_t record_count(const Record *record, const char *name, int32_t otherwise) {
    return count_or(record_number(record, name), otherwise);
}

bool record_is_true(const Record *record, const char *name) {
    return slice_is_nocase(record_text(record, name), "true");
}

Time record_time(const Record *record, const char *name) {
    double seconds = record_number(record, name);
    Time time;
    if (!(seconds >= 1))
        return NO_TIME;
    if (seconds < 1e18 && time_from_epoch((int64_t)seconds, &time))
        return time;
    series_malformed(record->reading->series, record_ref(record, name),
                     "%s is not in seconds since 1970", name);
    return NO_TIME;
}

Ref record_ref(const Record *record, const char *name) {
    const Field *field = record_find(record, name);
    if (!field)
        return record->ref;
    if (!record->json)
        return (Ref){record->ref.source, field->line};
    Text key = {0};
    text_printf(&key, "\"%.*s\"", SLICE_ARG(field_name(record, field)));
    Ref ref = json_records_find(record->json, text_string(&key));
    vec_free(&key);
    return ref;
}

void record_print(const Record *record, bool (*leaves_out)(Slice name), Text *text) {
    VEC_EACH (field, &record->fields) {
        if (leaves_out(field_name(record, field)))
            continue;
        text_add(text, field_name(record, field));
        text_add_string(text, " = ");
        text_add(text, field_value(record, field));
        text_add_char(text, '\n');
    }
}

static bool is_in_name(char c) {
    return ((c | ' ') >= 'a' && (c | ' ') <= 'z') || is_digit(c) || c == '_' || c == '.';
}

bool attribute_split(Slice line, Slice *name, Slice *value) {
    size_t length = 0;
    while (length < line.length && is_in_name(line.data[length]))
        length++;
    *name = slice_first(line, length);
    *value = slice_from(line, length);
    if (!length || !slice_take(value, " = "))
        return false;
    *value = slice_trim(*value);
    return true;
}

bool name_is_listed(Slice name, const char *const *list) {
    for (; name.length && *list; list++) {
        if ((**list | ' ') != (name.data[0] | ' '))
            continue;
        size_t length = strlen(*list);
        bool prefix = (*list)[length - 1] == '*';
        length -= prefix;
        if ((prefix ? name.length >= length : name.length == length) &&
            strncasecmp(name.data, *list, length) == 0)
            return true;
    }
    return false;
}
