#include "parsers/input/sheet.h"

char sheet_separator(Slice header) {
    char best = ',';
    for (const char *other = ";\t"; *other; other++)
        if (slice_count_byte(header, *other) > slice_count_byte(header, best))
            best = *other;
    return best;
}

/* With its quotes; 0 if the cell at the front is not a quoted one. */
static size_t quoted_length(Slice row, char separator) {
    if (!slice_starts(row, "\""))
        return 0;
    for (size_t at = 1; at < row.length; at++) {
        if (row.data[at] != '"')
            continue;
        if (++at == row.length || row.data[at] == separator)
            return at;
        if (row.data[at] != '"')
            break;
    }
    return 0;
}

size_t sheet_split(Slice row, char separator, Slice *cells, size_t room) {
    for (size_t count = 0;; count++) {
        size_t quoted = quoted_length(row, separator), length = quoted;
        while (length < row.length && row.data[length] != separator)
            length++;
        if (count < room)
            cells[count] = quoted ? (Slice){row.data + 1, quoted - 2} : slice_first(row, length);
        if (length == row.length)
            return count + 1;
        row = slice_from(row, length + 1);
    }
}

bool sheet_row_is_filler(Slice row) {
    if (row.length == 5 && slice_starts(row, "sep="))
        return true;
    for (size_t at = 0; at < row.length; at++)
        if (is_digit(row.data[at]) || !strchr(",;|\t\" ", row.data[at]))
            return false;
    return true;
}
