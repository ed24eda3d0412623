/* This reads events, job ads and slot ads in JSON, and rewrites each value as ClassAd text. */
#include "parsers/htcondor/classad/classad.h"
#include "parsers/htcondor/condor.h"

static int detect(Slice head, const char *path) {
    bool ours = slice_contains(head, "\"EventTypeNumber\":") ||
                (slice_contains(head, "\"ClusterId\":") && slice_contains(head, "\"ProcId\":")) ||
                slice_contains(head, "\"MyType\": \"Machine\"") ||
                slice_contains(head, "\"Name\": \"slot");
    return ours ? 90 : 0;
}

static void print_value(Text *text, json_t *value);

static void print_string(Text *text, Slice string) {
    if (slice_ends(string, ")/") && slice_take(&string, "/Expr("))
        text_add(text, slice_first(string, string.length - 2));
    else
        classad_print_string(text, string);
}

static void print_object(Text *text, json_t *object) {
    const char *key, *separator = " ";
    json_t *member;
    text_add_char(text, '[');
    json_object_foreach(object, key, member) {
        text_printf(text, "%s%s = ", separator, key);
        print_value(text, member);
        separator = "; ";
    }
    text_add_string(text, " ]");
}

static void print_array(Text *text, json_t *array) {
    text_add_char(text, '{');
    for (size_t i = 0; i < json_array_size(array); i++) {
        text_add_string(text, i ? "," : "");
        print_value(text, json_array_get(array, i));
    }
    text_add_char(text, '}');
}

static void print_real(Text *text, double real) {
    size_t start = text->count;
    text_add_double(text, real);
    if (!strpbrk(text_string(text) + start, ".e"))
        text_add_string(text, ".0");
}

/* This prints a ClassAd expression. Jansson limits the depth. */
static void print_value(Text *text, json_t *value) {
    if (json_is_string(value))
        print_string(text, json_slice(value));
    else if (json_is_integer(value))
        text_add_int(text, json_integer_value(value));
    else if (json_is_real(value))
        print_real(text, json_real_value(value));
    else if (json_is_object(value))
        print_object(text, value);
    else if (json_is_array(value))
        print_array(text, value);
    else if (json_is_null(value))
        text_add_string(text, "undefined");
    else
        text_add_string(text, json_is_true(value) ? "true" : "false");
}

static void add_members(Record *record, json_t *object, Text *text) {
    const char *key;
    json_t *member;
    json_object_foreach(object, key, member) {
        if (json_is_object(member) && attribute_is_wrapper(slice_of(key))) {
            add_members(record, member, text);
            continue;
        }
        text->count = 0;
        print_value(text, member);
        record_add(record, slice_of(key), text_slice(text), 0);
    }
}

static bool read_json(void *state, Reading *reading) {
    /* An ad has each attribute once, so a second one comes from another ad. */
    JsonRecords json = {.reading = reading, .json_flags = JSON_REJECT_DUPLICATES};
    Record record = {reading, .json = &json};
    Text text = {0};
    while (json_records_next(&json)) {
        record_clear(&record);
        record.ref = json.ref;
        record.poll = json.poll;
        add_members(&record, json.record, &text);
        condor_take_record(state, &record);
    }
    condor_extent(state, reading->ref.source)->last_poll = json.poll.time;
    vec_free(&text);
    record_free(&record);
    json_records_free(&json);
    return true;
}

const Format FORMAT_CONDOR_JSON = {
    "htcondor-json",
    "HTCondor's event log in JSON; condor_history, condor_q or condor_status -json", detect,
    read_json};
