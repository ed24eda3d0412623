#include "reports/anonymize/vocabulary.h"

#include <ctype.h>

enum { LONGEST_WORD = 40 };

static const unsigned char SCHEDULER_WORDS[] = {
#include "generated/scheduler_words.inc"
};

Names vocabulary_load(void) {
    Names vocabulary = {0};
    Slice rest = {(const char *)SCHEDULER_WORDS, sizeof SCHEDULER_WORDS}, line, word;
    while (slice_take_field(&rest, '\n', &line))
        while (!slice_starts(line, "#") && slice_take_word(&line, &word))
            names_add(&vocabulary, word);
    return vocabulary;
}

/* `mark` is added to the word, unless it is 0. */
static bool has_word(const Names *vocabulary, Slice word, char mark) {
    char lower[LONGEST_WORD + 1];
    if (word.length > LONGEST_WORD)
        return false;
    for (size_t i = 0; i < word.length; i++)
        lower[i] = (char)tolower((uint8_t)word.data[i]);
    lower[word.length] = mark;
    return names_find(vocabulary, (Slice){lower, word.length + (mark != 0)});
}

static bool is_lower_at(Slice token, size_t at) {
    return at < token.length && islower((uint8_t)token.data[at]);
}

/* Job|ID|Raw and GPUs|Usage: a capital after a small letter, or before two of them. */
static size_t first_part(Slice token) {
    size_t at = 1;
    while (at < token.length && !(isupper((uint8_t)token.data[at]) &&
                                  (is_lower_at(token, at - 1) ||
                                   (is_lower_at(token, at + 1) && is_lower_at(token, at + 2)))))
        at++;
    return at;
}

static bool is_run_together(const Names *vocabulary, Slice token) {
    for (size_t length; token.length; token = slice_from(token, length)) {
        length = first_part(token);
        if (length < 2 || !has_word(vocabulary, slice_first(token, length), 0))
            return false;
    }
    return true;
}

static size_t span_of(Slice token, bool digits) {
    size_t length = 0;
    while (length < token.length && is_digit(token.data[length]) == digits)
        length++;
    return length;
}

bool token_is_public(const Names *vocabulary, Slice token) {
    Slice after_number = slice_from(token, span_of(token, true));
    Slice letters = slice_first(after_number, span_of(after_number, false));
    Slice tail = slice_from(after_number, letters.length);
    if (span_of(tail, true) < tail.length)
        return false;
    if (after_number.length < token.length) /* 42, 2876K, 40gb, 25T05 */
        return tail.length ? slice_is(letters, "T")
                           : letters.length <= 1 || has_word(vocabulary, letters, '$');
    if (tail.length) /* slot1, but never gpu01 or user7 */
        return has_word(vocabulary, letters, '#');
    return (token.length == 1 && (uint8_t)token.data[0] < 0x80) || has_word(vocabulary, token, 0) ||
           is_run_together(vocabulary, token);
}
