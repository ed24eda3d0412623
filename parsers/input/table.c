/* The ways in which schedulers' tools and spreadsheets lay out a row; see table.h. */
#include "parsers/input/table.h"

#include "core/base/scan.h"
#include "parsers/input/fields.h"

#include <assert.h>

/* Counts the cell even if there is no room for it. */
static inline size_t add_cell(Slice *cells, size_t room, size_t count, Slice cell) {
    if (count < room)
        cells[count] = cell;
    return count + 1;
}

/* A million rows of sacct pass through this loop, so it walks the scan's bits itself. */
static size_t split_at_byte(Slice row, char delimiter, Slice *cells, size_t room) {
    size_t count = 0, from = 0;
    for (Scan scan = {row, delimiter}; scan_refill(&scan);)
        for (uint64_t places = scan.places; places; places &= places - 1) {
            size_t at = scan.scanned - SCAN_STRETCH + (size_t)__builtin_ctzll(places);
            count = add_cell(cells, room, count, (Slice){row.data + from, at - from});
            from = at + 1;
        }
    return add_cell(cells, room, count, slice_from(row, from));
}

static size_t split_delimited(Slice row, const char *delimiter, Slice *cells, size_t room) {
    if (!delimiter[1])
        return split_at_byte(row, delimiter[0], cells, room);
    size_t count = 0;
    for (Slice cell; slice_cut(row, delimiter, &cell, &row);)
        count = add_cell(cells, room, count, cell);
    return add_cell(cells, room, count, row);
}

/* The length of the cell at the front with its quotes, or 0 if it is not wholly in quotes. */
static size_t quoted_length(Slice row, char delimiter) {
    if (!slice_starts(row, "\""))
        return 0;
    for (size_t at = 1; at < row.length; at++) {
        if (row.data[at] != '"')
            continue;
        if (++at == row.length || row.data[at] == delimiter)
            return at;
        if (row.data[at] != '"')
            break;
    }
    return 0;
}

/* A quoted cell loses its quotes and may hold the delimiter. Quotes inside it stay doubled. */
static size_t split_csv(Slice row, char delimiter, Slice *cells, size_t room) {
    for (size_t count = 0;;) {
        size_t quoted = quoted_length(row, delimiter), length = quoted;
        while (length < row.length && row.data[length] != delimiter)
            length++;
        Slice cell = quoted ? (Slice){row.data + 1, quoted - 2} : slice_first(row, length);
        count = add_cell(cells, room, count, slice_trim(cell));
        if (length == row.length)
            return count;
        row = slice_from(row, length + 1);
    }
}

size_t table_split(const Table *table, Slice row, Slice *cells, size_t room) {
    size_t count = 0;
    switch (table->style) {
    case TABLE_DELIMITED:
        return split_delimited(row, table->delimiter, cells, room);
    case TABLE_CSV:
        return split_csv(row, table->delimiter[0], cells, room);
    case TABLE_FIXED:
        while (count < table->span_count) {
            ColumnSpan span = table->spans[count];
            Slice cell = slice_first(slice_from(row, span.from), span.width);
            count = add_cell(cells, room, count, slice_trim(cell));
        }
        break;
    case TABLE_WORDS:
        for (Slice word; slice_take_word(&row, &word);)
            count = add_cell(cells, room, count, word);
    }
    return count;
}

size_t table_split_at(Slice row, char delimiter, Slice *cells, size_t room) {
    size_t count = split_at_byte(row, delimiter, cells, room);
    for (size_t i = 0; i < MIN(count, room); i++)
        cells[i] = slice_trim(cells[i]);
    return count;
}

void table_read_ruler(Table *table, Slice ruler) {
    table->style = TABLE_FIXED;
    table->span_count = 0;
    Slice rest = ruler, dashes;
    while (table->span_count < MAX_COLUMNS && slice_take_word(&rest, &dashes))
        table->spans[table->span_count++] =
            (ColumnSpan){(size_t)(dashes.data - ruler.data), dashes.length};
}

void table_name_columns(Table *table, size_t count, WantedColumns wanted) {
    assert(wanted.count <= MAX_WANTED);
    table->count = MIN(count, MAX_COLUMNS);
    memset(table->place, 0, sizeof table->place);
    for (size_t column = 0; column < table->count; column++)
        for (size_t i = 0; i < wanted.count; i++)
            if (!table_has(table, i) && field_is_among(table->cells[column], wanted.titles[i]))
                table->place[i] = column + 1;
}

void table_read_csv_header(Table *table, Slice line, WantedColumns wanted) {
    char commonest = ',';
    for (const char *other = ";\t"; *other; other++)
        if (slice_count_byte(line, *other) > slice_count_byte(line, commonest))
            commonest = *other;
    table->style = TABLE_CSV;
    table->delimiter[0] = commonest;
    size_t count = table_split(table, line, table->cells, MAX_COLUMNS);
    for (size_t i = 0; i < MIN(count, MAX_COLUMNS); i++)
        slice_cut(table->cells[i], " [", &table->cells[i], NULL);
    table_name_columns(table, count, wanted);
}

bool table_read_csv_row(Table *table, Slice line, size_t free_text) {
    size_t count = table_split(table, line, table->cells, MAX_COLUMNS);
    if (slice_is_nocase(table->cells[0], "total"))
        return false;
    size_t place = free_text == NO_FREE_TEXT ? 0 : table->place[free_text];
    if (!place || count <= table->count || count > MAX_COLUMNS)
        return count == table->count;
    memmove(table->cells + place, table->cells + place + count - table->count,
            (table->count - place) * sizeof(Slice));
    return true;
}

bool table_row_is_filler(Slice row) {
    if (row.length == strlen("sep=;") && slice_starts(row, "sep="))
        return true;
    for (size_t at = 0; at < row.length; at++)
        if (is_digit(row.data[at]) || !strchr(",;|\t\" ", row.data[at]))
            return false;
    return true;
}
