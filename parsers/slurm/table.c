#include "parsers/slurm/table.h"

#include "parsers/input/paste.h"
#include "parsers/input/sheet.h"

#include "core/base/scan.h"

#include <ctype.h>

enum { HEADER_WITHIN = 8, MAX_ROW = 1 << 20, MAX_EXTRA_FIELDS = 256 };

/* What a column's values look like, to tell where a stray delimiter belongs. */
enum { SHAPE_ANY, SHAPE_FREE, SHAPE_NUMERIC, SHAPE_STATE };

static bool is_among(Slice title, const char *list) {
    Slice rest = slice_of(list), item;
    while (slice_take_field(&rest, ' ', &item))
        if (item.length == title.length && strncasecmp(item.data, title.data, item.length) == 0)
            return true;
    return false;
}

static uint8_t shape_of(Slice title) {
    if (is_among(title, "JobName Constraints SubmitLine Comment AdminComment SystemComment Extra "
                        "WorkDir Reason"))
        return SHAPE_FREE;
    if (is_among(title, "JobID JobIDRaw Submit Eligible Start End Elapsed ElapsedRaw ExitCode "
                        "Timelimit Priority Suspended ReqMem MaxRSS NNodes NCPUS AllocCPUS DBIndex "
                        "ConsumedEnergy CPUTime UID TimeStart TimeEnd"))
        return SHAPE_NUMERIC;
    return is_among(title, "State") ? SHAPE_STATE : SHAPE_ANY;
}

static bool fits_shape(uint8_t shape, Slice cell) {
    if (shape == SHAPE_NUMERIC)
        return cell.length == 0 || is_digit(cell.data[0]) ||
               is_among(cell, "Unknown None UNLIMITED Partition_Limit INVALID");
    return shape != SHAPE_STATE || cell.length == 0 || isupper((uint8_t)cell.data[0]);
}

static bool is_title_letter(char c) {
    return isalnum((uint8_t)c) || c == '_';
}

static bool take_title(Slice *line, Slice *title) {
    while (line->length && !is_title_letter(line->data[0]))
        *line = slice_from(*line, 1);
    size_t length = 0;
    while (length < line->length && is_title_letter(line->data[length]))
        length++;
    *title = slice_first(*line, length);
    *line = slice_from(*line, length);
    return length > 0;
}

/* A command line such as `sacct -o JobID,Start` names columns too, but is no header. */
static bool names_column(Slice line, const char *wanted) {
    if (line.length > 8192 || slice_contains(line, "sacct") || slice_contains(line, "=") ||
        slice_contains(line, "\":") || slice_contains(line, "{"))
        return false;
    for (Slice title; take_title(&line, &title);)
        if (is_among(title, wanted))
            return true;
    return false;
}

bool slurm_table_has(Slice head, const char *const *titles) {
    Slice line;
    for (int i = 0; i < HEADER_WITHIN && slice_take_field(&head, '\n', &line); i++) {
        const char *const *title = titles;
        while (*title && names_column(line, *title))
            title++;
        if (!*title)
            return true;
    }
    return false;
}

/* The first run of punctuation in a line. */
static void find_delimiter(SlurmTable *table, Slice line, const char *not_these) {
    size_t length = 0;
    for (size_t at = 0; at < line.length && length < sizeof table->delimiter - 1; at++) {
        char c = line.data[at];
        if (c && !is_title_letter(c) && !strchr(not_these, c))
            table->delimiter[length++] = c;
        else if (length)
            break;
    }
}

static void add_column(SlurmTable *table, Slice title) {
    if (table->count == MAX_COLUMNS)
        return;
    table->titles[table->count] = title;
    table->columns[table->count++].shape = shape_of(title);
}

static void read_ruler(SlurmTable *table, Slice ruler) {
    const char *start = ruler.data;
    for (Slice dashes; table->count < MAX_COLUMNS && slice_take_word(&ruler, &dashes);) {
        TableColumn *column = &table->columns[table->count];
        column->from = (size_t)(dashes.data - start);
        column->width = dashes.length;
        add_column(table,
                   slice_trim(slice_first(slice_from(text_slice(&table->header), column->from),
                                          dashes.length)));
    }
}

/* The usual table. */
static size_t split_at_byte(Slice row, char delimiter, Slice *fields, size_t room) {
    size_t count = 0, from = 0;
    for (Scan scan = {row, delimiter}; scan_refill(&scan);)
        for (uint64_t places = scan.places; places; places &= places - 1, count++) {
            size_t at = scan.scanned - SCAN_STRETCH + (size_t)__builtin_ctzll(places);
            if (count < room)
                fields[count] = (Slice){row.data + from, at - from};
            from = at + 1;
        }
    if (count < room)
        fields[count] = slice_from(row, from);
    return count + 1;
}

/* Returns the number of fields, which may be more than there is room for. */
static size_t split(const SlurmTable *table, Slice row, Slice *fields, size_t room) {
    size_t count = 0, width = strlen(table->delimiter), from = 0;
    char first = table->delimiter[0];
    while (first != ' ' && row.length && row.data[row.length - 1] == ' ')
        row.length--;
    if (table->resaved) {
        count = sheet_split(row, first, fields, room);
        for (size_t i = 0; i < MIN(count, room); i++)
            fields[i] = slice_trim(fields[i]);
        return count;
    }
    if (width == 1)
        return split_at_byte(row, first, fields, room);
    Scan scan = {row, first};
    for (size_t at; (at = scan_next(&scan)) + width <= row.length;) {
        if (at < from || memcmp(row.data + at, table->delimiter, width) != 0)
            continue;
        if (count < room)
            fields[count] = (Slice){row.data + from, at - from};
        count++;
        from = at + width;
    }
    if (count < room)
        fields[count] = slice_from(row, from);
    return count + 1;
}

void slurm_table_open(SlurmTable *table, Reading *reading, const char *title) {
    *table = (SlurmTable){.reading = reading};
    Slice line;
    do {
        if (reading->ref.line >= HEADER_WITHIN || !reading_line(reading, &line))
            return;
    } while (!names_column(line, title));
    text_add(&table->header, line);
    if (slice_starts(reading->rest, "---") && reading_line(reading, &line)) {
        read_ruler(table, line);
        return;
    }
    Slice header = text_slice(&table->header), titles[MAX_COLUMNS] = {header};
    find_delimiter(table, header, slice_contains(header, "|") ? "\" " : "\"");
    /* Slurm itself neither quotes nor pads, and its own delimiter is the bar. */
    table->resaved = strlen(table->delimiter) == 1 &&
                     (strchr(",;\t", table->delimiter[0]) ||
                      (table->delimiter[0] == '|' &&
                       (slice_contains(header, "\"") || slice_contains(slice_trim(header), " "))));
    size_t count = table->delimiter[0] ? split(table, header, titles, MAX_COLUMNS) : 1;
    for (size_t i = 0; i < MIN(count, MAX_COLUMNS); i++)
        add_column(table, titles[i]);
}

void slurm_table_open_bare(SlurmTable *table, Reading *reading, const char *titles) {
    *table = (SlurmTable){.reading = reading};
    Slice rest = slice_of(titles), title, first = reading->rest;
    while (slice_take_field(&rest, ',', &title)) {
        slice_cut(title, "%", &title, NULL);
        add_column(table, slice_trim(title));
    }
    slice_cut(first, "\n", &first, NULL);
    if (slice_contains(first, "|"))
        table->delimiter[0] = '|';
    else
        find_delimiter(table, first, " .+-:[]/=");
    /* `sacct -p` ends each row with the delimiter. */
    if (table->delimiter[0] && slice_count_byte(first, table->delimiter[0]) == table->count &&
        slice_ends(slice_trim(first), table->delimiter))
        add_column(table, SLICE(""));
    table->count = table->delimiter[0] ? table->count : 0;
}

size_t slurm_table_column(const SlurmTable *table, const char *title) {
    for (size_t i = 0; i < table->count; i++)
        if (slice_is_nocase(table->titles[i], title))
            return i;
    return MAX_COLUMNS;
}

/* Whether the columns after `column`, up to the next free text, suit the fields from `field` on. */
static bool fits_after(const SlurmTable *table, size_t column, size_t field, size_t extra_left) {
    while (++column < table->count && table->columns[column].shape != SHAPE_FREE)
        if (!fits_shape(table->columns[column].shape, table->fields.items[field++]))
            return false;
    return column < table->count || extra_left == 0;
}

/* Gives each surplus field to the first free-text column after which the rest falls into place. */
static bool absorb(SlurmTable *table, Slice row, size_t count) {
    size_t extra = count - table->count, field = 0;
    if (extra > MAX_EXTRA_FIELDS)
        return false;
    vec_extend(&table->fields, count);
    split(table, row, table->fields.items, count);
    for (size_t column = 0; column < table->count; column++) {
        size_t taken = 0;
        while (table->columns[column].shape == SHAPE_FREE &&
               !fits_after(table, column, field + taken + 1, extra - taken))
            if (++taken > extra)
                return false;
        Slice first = table->fields.items[field], last = table->fields.items[field + taken];
        table->cells[column] = (Slice){first.data, (size_t)(last.data - first.data) + last.length};
        field += taken + 1;
        extra -= taken;
    }
    return extra == 0;
}

static bool ends_in_free_text(const SlurmTable *table) {
    return table->columns[table->count - 1].shape == SHAPE_FREE;
}

/* A short line that came to nothing: the tail of the last row's free text, or else broken. */
static void drop_fragment(SlurmTable *table) {
    Slice fragment = text_slice(&table->joined), first = fragment;
    bool is_tail =
        ends_in_free_text(table) && !(slice_cut(fragment, table->delimiter, &first, NULL) &&
                                      first.length && fits_shape(SHAPE_NUMERIC, first));
    if (fragment.length && !is_tail)
        load_malformed(table->reading->load, table->ref, "this row has fewer than %zu fields: %.*s",
                       table->count, SLICE_ARG(first));
    table->joined.count = 0;
}

static bool next_delimited(SlurmTable *table) {
    size_t joined_count = 1;
    table->joined.count = 0;
    for (Slice row; reading_line(table->reading, &row);) {
        /* What follows a line break in free text may be only empty fields. */
        if (row.length == 0 || slice_equal(row, text_slice(&table->header)) ||
            (!table->joined.count && sheet_row_is_filler(row)))
            continue;
        size_t count = split(table, row, table->cells, table->count);
        if (count < table->count && !table->joined.count && line_is_prompt(row))
            continue;
        if (count >= table->count || table->joined.count > MAX_ROW) {
            if (table->joined.count)
                drop_fragment(table);
            joined_count = 1;
        }
        if (table->joined.count == 0)
            table->ref = table->reading->ref;
        if (count < table->count) {
            text_add(&table->joined, row);
            text_add_char(&table->joined, ' ');
            joined_count += count - 1;
            if (joined_count < table->count)
                continue;
            row = slice_first(text_slice(&table->joined), table->joined.count - 1);
            count = split(table, row, table->cells, table->count);
        }
        if (count == table->count || (count > table->count && absorb(table, row, count)))
            return true;
        load_malformed(table->reading->load, table->ref, "this row has %zu fields, not %zu", count,
                       table->count);
        table->joined.count = 0;
        joined_count = 1;
    }
    drop_fragment(table);
    return false;
}

bool slurm_table_next(SlurmTable *table) {
    if (table->delimiter[0])
        return next_delimited(table);
    for (Slice row; reading_line(table->reading, &row);) {
        if (slice_trim(row).length == 0 || slice_starts(row, "---") || line_is_prompt(row) ||
            slice_equal(row, text_slice(&table->header)))
            continue;
        table->ref = table->reading->ref;
        for (size_t i = 0; i < table->count; i++)
            table->cells[i] = slice_trim(
                slice_first(slice_from(row, table->columns[i].from), table->columns[i].width));
        return true;
    }
    return false;
}

void slurm_table_close(SlurmTable *table) {
    vec_free(&table->header);
    vec_free(&table->fields);
    vec_free(&table->joined);
}
