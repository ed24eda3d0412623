/* One ClassAd as it is read, whichever way it was spelled: every value is expression text. */
#pragma once

#include "parsers/input/fields.h"
#include "parsers/input/json_records.h"

typedef struct Field {
    uint32_t at, name_length, value_length; /* in the record's text: the name, then the value */
    uint32_t line;                          /* 0 in JSON, where it is looked for when needed */
} Field;

/* All zero but `reading` is empty. */
typedef struct Record {
    Reading *reading;
    Text text;
    VEC(Field) fields;
    const JsonRecords *json;
    Ref ref;      /* its first line */
    Slice banner; /* the *** line after it, or empty */
    Stamp poll;   /* the latest poll stamp; its time is 0 if there was none */
} Record;

void record_add(Record *record, Slice name, Slice value, uint32_t line);
void record_clear(Record *record);
void record_free(Record *record);

static inline Slice field_name(const Record *record, const Field *field) {
    return (Slice){record->text.items + field->at, field->name_length};
}

static inline Slice field_value(const Record *record, const Field *field) {
    return (Slice){record->text.items + field->at + field->name_length, field->value_length};
}

/* Names compare without case, and the last of two wins. NULL if it is absent. */
const Field *record_find(const Record *record, const char *name);
/* The expression; empty if it is absent. */
Slice record_text(const Record *record, const char *name);
/* What is between the quotes; empty for anything but a string. */
Slice record_string(const Record *record, const char *name);
/* NAN for anything but a number. */
double record_number(const Record *record, const char *name);
/* `otherwise` for anything but a number from 0 up that fits. */
int32_t record_count(const Record *record, const char *name, int32_t otherwise);
bool record_is_true(const Record *record, const char *name);
/* From epoch seconds; NO_TIME if it is absent or 0. */
Time record_time(const Record *record, const char *name);
/* The attribute's line, or else the record's first. */
Ref record_ref(const Record *record, const char *name);

/* Adds a line `Name = expression` for each attribute that is not left out. */
void record_print(const Record *record, bool (*leaves_out)(Slice name), Text *text);

/* This gives `otherwise` for a number that is negative, too large or NAN. */
static inline int32_t count_or(double number, int32_t otherwise) {
    return number >= 0 && number < INT32_MAX ? (int32_t)number : otherwise;
}

/* Splits `Name = expression`. */
bool attribute_split(Slice line, Slice *name, Slice *value);
Slice unquoted(Slice value);
/* Whether a NULL-ended list has the name. An entry that ends in * is a prefix. */
bool name_is_listed(Slice name, const char *const *list);

/* An event's nested ad whose attributes are read as the event's own. */
static inline bool attribute_is_wrapper(Slice name) {
    return slice_is(name, "ExecuteProps") || slice_is(name, "StructuredNotes");
}
