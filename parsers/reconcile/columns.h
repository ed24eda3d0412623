/* A comma-separated table whose header names its columns, or what a spreadsheet made of one. */
#pragma once

#include "parsers/reconcile/fields.h"

enum { MAX_COLUMNS = 256, MAX_WANTED = 16 };

typedef struct Columns {
    size_t count;             /* in the header; 0 before there is one */
    size_t place[MAX_WANTED]; /* of each wanted column, plus 1; 0 if it is absent */
    char separator;
    Slice row[MAX_COLUMNS];
} Columns;

/* Each of `wanted` lists one column's spellings, as "uuid|gpu_uuid". A unit in square brackets is
 * no part of a name. Returns the bits of those that the line names. */
uint32_t columns_read_header(Columns *columns, Slice line, const char *const *wanted, size_t count);
/* False unless the row has the header's number of fields and is no sum. Spare commas are taken to
 * be in the wanted column `free_text`, if the table has it. */
bool columns_read_row(Columns *columns, Slice line, size_t free_text);

/* Empty if the column is absent. */
static inline Slice columns_get(const Columns *columns, size_t wanted) {
    return columns->place[wanted] ? columns->row[columns->place[wanted] - 1] : SLICE("");
}
