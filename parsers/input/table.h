/* Splits the rows of a table into cells, and finds its columns by their titles. It sees one line at
 * a time: which lines are headers, and whether a row goes on in the next, is for each format. */
#pragma once

#include "core/base/slice.h"

enum { MAX_COLUMNS = 256, MAX_WANTED = 32, NO_FREE_TEXT = MAX_WANTED };

typedef enum TableStyle {
    TABLE_WORDS,     /* Blanks separate the cells. */
    TABLE_FIXED,     /* Each cell lies under one run of a ruler's dashes. */
    TABLE_DELIMITED, /* A cell is all that lies between two delimiters. */
    TABLE_CSV,       /* As a spreadsheet saves it: cells may also be quoted or padded. */
} TableStyle;

typedef struct ColumnSpan {
    size_t from, width;
} ColumnSpan;

/* The columns that a format reads. Each title lists its spellings, as in "uuid|gpu_uuid". */
typedef struct WantedColumns {
    const char *const *titles;
    size_t count; /* at most MAX_WANTED */
} WantedColumns;

/* All zero is a table of words that has no header yet. */
typedef struct Table {
    TableStyle style;
    char delimiter[8];
    ColumnSpan spans[MAX_COLUMNS];
    size_t span_count;
    size_t count;             /* of columns; 0 before there is a header */
    size_t place[MAX_WANTED]; /* of each wanted column, plus 1; 0 if it is absent */
    Slice cells[MAX_COLUMNS];
} Table;

/* Returns the number of cells, which may be more than there is room for. */
size_t table_split(const Table *table, Slice row, Slice *cells, size_t room);
/* The same for a line that has no table: it is split at every `delimiter`, and trimmed. */
size_t table_split_at(Slice row, char delimiter, Slice *cells, size_t room);
/* Makes the table one of fixed width, by a line such as "----- ---". */
void table_read_ruler(Table *table, Slice ruler);
/* Takes the first `count` of the table's cells as the titles of its columns. */
void table_name_columns(Table *table, size_t count, WantedColumns wanted);

/* The delimiter is the comma, semicolon or tab, whichever the line has most of. A unit in square
 * brackets is no part of a title. The table need not have been initialised. */
void table_read_csv_header(Table *table, Slice line, WantedColumns wanted);
/* False unless the row has the header's number of cells and is no sum. Spare delimiters are taken
 * to be in the wanted column `free_text`, if the table has it. */
bool table_read_csv_row(Table *table, Slice line, size_t free_text);
/* Whether a spreadsheet added the row: it has only empty cells, or is Excel's "sep=;". */
bool table_row_is_filler(Slice row);

static inline bool table_has(const Table *table, size_t wanted) {
    return table->place[wanted] != 0;
}

/* The cell is empty if the column is absent. */
static inline Slice table_cell(const Table *table, size_t wanted) {
    return table_has(table, wanted) ? table->cells[table->place[wanted] - 1] : SLICE("");
}
