/* Small pieces of text that the corpus runner, the analyses and the reports all need. */
#pragma once

#include "core/base/text.h"
#include "core/model/finding.h"

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

typedef struct HoursText {
    char text[32];
} HoursText;

/* Few hours get more decimals, so that a minute does not read as nothing. */
HoursText hours_readable(double hours);

/* This is for JSON, where a millionth of an hour is fine enough. */
static inline double hours_rounded(double hours) {
    return round(hours * 1e6) / 1e6;
}

/* Appends "gpu01 GPU 0". Either name may be NO_NAME. */
void text_add_place(Text *text, const Names *names, Name node, Name gpu);
/* Replaces the text with the event as a native log has it, less the uncertainty of its stamp. */
void text_set_event(Text *text, const Names *names, const Event *event);
/* Appends the word, quoted for a shell if it needs that. */
void text_add_shell_word(Text *text, const char *word);
/* Appends the first character, or \xNN for a control character other than a tab and for a byte that
 * is not UTF-8. Returns how many bytes it took. */
size_t text_add_printable_character(Text *text, Slice raw);
/* The same for every character. */
void text_add_printable(Text *text, Slice raw);
/* Appends the line, trimmed. One that is longer than `width` bytes ends in " ...". */
void text_add_excerpt(Text *text, const char *line, size_t width);
