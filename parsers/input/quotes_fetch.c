/* Reads the cited lines again, in one pass over each file that has any. */
#include "parsers/input/reader.h"
#include "parsers/input/redact.h"

enum { LONGEST_QUOTE = 2000 };

static void fetch_from(Reader *reader, Quote *quote, const Quote *end, Arena *arena) {
    size_t line = 1; /* at the front of `block` */
    bool redacts = false;
    Text redacted = {0};
    for (Slice block, text; quote < end && reader_block(reader, &block);) {
        redacts |= line == 1 && head_may_hold_secrets(block);
        while (quote < end) {
            line += slice_skip_lines(&block, MAX(quote->ref.line, line) - line);
            if (!slice_take_field(&block, '\n', &text))
                break;
            if (redacts) {
                redacted.count = 0;
                redactor_add(&(Redactor){.has_seen_object = true}, &redacted, text);
                text = text_slice(&redacted);
            }
            (quote++)->text = arena_string(arena, text.data, MIN(text.length, LONGEST_QUOTE));
            line++;
        }
    }
    vec_free(&redacted);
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
