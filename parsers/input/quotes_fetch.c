/* Reads the cited lines again, in one pass over each file that has any. */
#include "core/base/scan.h"
#include "parsers/input/reader.h"

enum { LONGEST_QUOTE = 2000 };

static void fetch_from(Reader *reader, Quote *quote, const Quote *end, Arena *arena) {
    size_t first_line = 1;
    for (Slice block; quote < end && reader_block(reader, &block);) {
        Scan newlines = {block, '\n'};
        size_t line = first_line;
        /* Counting a block's lines is much faster than finding each, and most have no quote. */
        first_line += slice_count_byte(block, '\n') + !slice_ends(block, "\n");
        for (size_t at = 0; quote < end && quote->ref.line < first_line && at < block.length;
             line++) {
            size_t length = scan_next(&newlines) - at;
            if (quote->ref.line <= line)
                (quote++)->text = arena_string(arena, block.data + at, MIN(length, LONGEST_QUOTE));
            at += length + 1;
        }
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
