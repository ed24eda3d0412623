/* The tables that sacct and sacctmgr print: with any delimiter, or in fixed-width columns.
 * Slurm escapes nothing, so free text may hold the delimiter or a line break. A
 * spreadsheet may have saved the table again. */
#pragma once

#include "parsers/slurm/values.h"

enum { MAX_COLUMNS = 256 };

typedef struct TableColumn {
    size_t from, width; /* in a fixed-width table */
    uint8_t shape;
} TableColumn;

typedef struct SlurmTable {
    Reading *reading;
    char delimiter[8]; /* empty for fixed width */
    bool resaved;      /* cells may be quoted or padded */
    size_t count;      /* of columns; 0 if there is no header */
    TableColumn columns[MAX_COLUMNS];
    Slice titles[MAX_COLUMNS];
    Text header;
    Ref ref;                      /* the first line of the current row */
    Slice cells[MAX_COLUMNS + 1]; /* the last is always empty */
    VEC(Slice) fields;
    Text joined; /* a row that spans lines */
} SlurmTable;

/* Whether one of the first lines is a header with all of these columns; the list ends with NULL. */
bool slurm_table_has(Slice head, const char *const *titles);
/* Reads up to the header that has `title`. */
void slurm_table_open(SlurmTable *table, Reading *reading, const char *title);
/* For a table without a header; `titles` is a comma-separated list. */
void slurm_table_open_bare(SlurmTable *table, Reading *reading, const char *titles);
/* An index into `cells`; MAX_COLUMNS if there is no such column. */
size_t slurm_table_column(const SlurmTable *table, const char *title);
/* Fills `cells`, until the next call. Broken rows are counted as malformed and passed over. */
bool slurm_table_next(SlurmTable *table);
/* Whether a fixed-width column was too narrow for the cell. */
static inline bool slurm_table_is_cut(const SlurmTable *table, Slice cell) {
    return !table->delimiter[0] && slice_ends(cell, "+");
}
void slurm_table_close(SlurmTable *table);
