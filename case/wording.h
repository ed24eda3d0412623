/* Small pieces of text that the corpus runner, the analyses and the reports all need. */
#pragma once

#include "core/base/text.h"

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* Appends the word, quoted for a shell if it needs that. */
void text_add_shell_word(Text *text, const char *word);
/* Appends the first character, or \xNN for a control character other than a tab and for a byte that
 * is not UTF-8. Returns how many bytes it took. */
size_t text_add_printable_character(Text *text, Slice raw);
/* The same for every character. */
void text_add_printable(Text *text, Slice raw);
/* Appends the line, trimmed. One that is longer than `width` bytes ends in " ...". */
void text_add_excerpt(Text *text, const char *line, size_t width);
