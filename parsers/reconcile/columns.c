#include "parsers/reconcile/columns.h"

#include "parsers/input/sheet.h"

static size_t split(Columns *columns, Slice line) {
    size_t count = sheet_split(line, columns->separator, columns->row, MAX_COLUMNS);
    for (size_t i = 0; i < MIN(count, MAX_COLUMNS); i++)
        columns->row[i] = slice_trim(columns->row[i]);
    return count;
}

static bool is_spelled(Slice name, const char *spellings) {
    for (Slice rest = slice_of(spellings), spelling; slice_take_field(&rest, '|', &spelling);)
        if (spelling.length == name.length &&
            strncasecmp(spelling.data, name.data, name.length) == 0)
            return true;
    return false;
}

uint32_t columns_read_header(Columns *columns, Slice line, const char *const *wanted,
                             size_t count) {
    uint32_t found = 0;
    columns->separator = sheet_separator(line);
    size_t fields = split(columns, line);
    columns->count = MIN(fields, MAX_COLUMNS);
    memset(columns->place, 0, sizeof columns->place);
    for (size_t i = 0; i < columns->count; i++) {
        Slice name = columns->row[i];
        slice_cut(name, " [", &name, NULL);
        for (size_t k = 0; k < count; k++)
            if (!columns->place[k] && is_spelled(name, wanted[k])) {
                columns->place[k] = i + 1;
                found |= (uint32_t)1 << k;
            }
    }
    return found;
}

bool columns_read_row(Columns *columns, Slice line, size_t free_text) {
    size_t count = split(columns, line);
    if (slice_is_nocase(columns->row[0], "total"))
        return false;
    size_t place = free_text < MAX_WANTED ? columns->place[free_text] : 0;
    if (!place || count <= columns->count || count > MAX_COLUMNS)
        return count == columns->count;
    memmove(columns->row + place, columns->row + place + count - columns->count,
            (columns->count - place) * sizeof(Slice));
    return true;
}
