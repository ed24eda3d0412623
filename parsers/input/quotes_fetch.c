/* Reads the cited lines again, in one pass over each file that has any. */
#include "parsers/input/reader.h"

enum { LONGEST_QUOTE = 2000, STRIDE = 4096 };

/* Moves the cursor past up to `count` lines, and returns how many it passed. */
static size_t skip_lines(Slice *cursor, size_t count) {
    size_t skipped = 0;
    /* Counting newlines a stride at a time is much faster than finding each. */
    while (cursor->length > STRIDE && count - skipped > 32) {
        size_t in_stride = slice_count_byte(slice_first(*cursor, STRIDE), '\n');
        if (skipped + in_stride >= count)
            break;
        skipped += in_stride;
        *cursor = slice_from(*cursor, STRIDE);
    }
    for (Slice line; skipped < count && slice_take_field(cursor, '\n', &line);)
        skipped++;
    return skipped;
}

static void fetch_from(Reader *reader, Quote *quote, const Quote *end, Arena *arena) {
    size_t next_line = 1;
    for (Slice block, line; quote < end && reader_block(reader, &block);)
        while (quote < end) {
            next_line += skip_lines(&block, MAX(quote->ref.line, next_line) - next_line);
            if (!slice_take_field(&block, '\n', &line))
                break;
            (quote++)->text = arena_string(arena, line.data, MIN(line.length, LONGEST_QUOTE));
            next_line++;
        }
}

void quotes_fetch(Quotes *quotes, const Inputs *inputs) {
    quotes_settle(quotes);
    for (size_t first = 0, end = 0; first < quotes->lines.count; first = end) {
        uint32_t source = quotes->lines.items[first].ref.source;
        while (end < quotes->lines.count && quotes->lines.items[end].ref.source == source)
            end++;
        Error gone; /* the lines then stay without text */
        Reader *reader = source <= inputs->files.count
                             ? reader_open(&inputs->files.items[source - 1], &gone)
                             : NULL;
        if (!reader)
            continue;
        fetch_from(reader, quotes->lines.items + first, quotes->lines.items + end, &quotes->arena);
        reader_close(reader);
    }
}
