/* Reads JSON one record at a time, so that a huge array is never whole in memory.
 *
 * A record is each object of a top-level array, or each of several objects back to back. With a
 * `container`, it is each object in the array or object under that key of a top-level object.
 * Lines between documents may be poll stamps. */
#pragma once

#include "core/base/text.h"
#include "parsers/input/poll_stamp.h"

#include <jansson.h>

/* Set `reading` and perhaps the next six; the rest starts as zero. */
typedef struct JsonRecords {
    Reading *reading;
    const char *container;
    const char *stamp_key;      /* a key beside the container, whose epoch seconds stamp the poll */
    void (*mend)(Text *text);   /* makes JSON of a record whose writer is known to stray from it */
    size_t json_flags;          /* for json_loadb */
    bool container_is_optional; /* A document without the container is a record itself. */
    PollListener on_poll;
    json_t *record; /* owned here, until the next call */
    Ref ref;        /* the line on which it begins */
    Text key;       /* its key, where the container is an object */
    Stamp poll;     /* the latest poll stamp; its time is 0 if there was none */
    Text text;      /* the record as it was written */
    size_t values;  /* in it, at most */
    Slice line;
    int depth, record_depth;
    bool in_container;
} JsonRecords;

/* A record that is not valid JSON is counted as malformed and skipped. */
bool json_records_next(JsonRecords *records);
/* It leaves the parsing of `text` to the caller. `depth` is above 0 for a part of a document. */
bool json_records_next_text(JsonRecords *records);
/* The line of the current record on which `needle` first stands, or else the record's first. */
Ref json_records_find(const JsonRecords *records, const char *needle);
void json_records_free(JsonRecords *records);

/* Empty for anything but a string. */
static inline Slice json_slice(const json_t *value) {
    return json_is_string(value) ? (Slice){json_string_value(value), json_string_length(value)}
                                 : (Slice){"", 0};
}
