/* Turns what schedulers print as JSON into JSON; see json_mend.h. */
#include "parsers/batch/json_mend.h"

static bool is_among(char c, const char *set) {
    return c && strchr(set, c);
}

static bool is_punctuation(char c) {
    return is_blank(c) || is_among(c, "{}[]:,\"");
}

static bool begins_escape(Slice text) {
    if (text.length < 2 || text.data[1] != 'u')
        return text.length >= 2 && is_among(text.data[1], "\"\\/bfnrt");
    size_t end = 2;
    while (end < text.length && end < 6 && is_among(text.data[end], "0123456789abcdefABCDEF"))
        end++;
    return end == 6;
}

/* It returns the length of the string at the front, with its quotes. */
static size_t copy_string(Slice text, Text *mended) {
    text_add_char(mended, '"');
    size_t at = 1;
    for (; at < text.length && text.data[at] != '\n'; at++) {
        char c = text.data[at];
        text_add_char(mended, (char)((unsigned char)c < ' ' ? ' ' : c));
        if (c == '"')
            return at + 1;
        if (c == '\\')
            text_add_char(mended, text.data[begins_escape(slice_from(text, at)) ? ++at : at]);
    }
    return at;
}

/* It returns the length of the value at the front. */
static size_t copy_bare_value(Slice text, Text *mended) {
    Slice value = {text.data, 0};
    while (value.length < text.length && !is_punctuation(text.data[value.length]))
        value.length++;
    const char *quote = slice_is(value, "null") ? "" : "\"";
    text_add_string(mended, quote);
    text_add(mended, value);
    text_add_string(mended, quote);
    return value.length;
}

void json_quote_values(Text *text) {
    Text mended = {0};
    vec_reserve(&mended, text->count + text->count / 4);
    for (Slice rest = text_slice(text); rest.length;) {
        size_t length = 1;
        if (rest.data[0] == '"')
            length = copy_string(rest, &mended);
        else if (is_punctuation(rest.data[0]))
            text_add_char(&mended, rest.data[0]);
        else
            length = copy_bare_value(rest, &mended);
        rest = slice_from(rest, length);
    }
    vec_free(text);
    *text = mended;
}
