/* Reads YAML one record at a time, and gives each as JSON.
 *
 * A record is each item of the block sequence under the top-level key `container`, or else each
 * document. Documents may follow one another with ---, a poll stamp or nothing between them. */
#pragma once

#include "core/base/text.h"
#include "parsers/input/poll_stamp.h"

/* Set the first three; the rest starts as zero. */
typedef struct YamlRecords {
    Reading *reading;
    const char *container;
    PollListener on_poll;
    Ref ref;         /* This is the record's first line. */
    Text text, json; /* These are the record as it was written, and as JSON. */
    bool is_item;

    Slice line; /* This was read and not yet used, if `has_line`. */
    bool has_line, in_container;
    size_t item_indent;
} YamlRecords;

/* A record that is not valid YAML is counted as malformed and skipped. */
bool yaml_records_next(YamlRecords *records);
void yaml_records_free(YamlRecords *records);
