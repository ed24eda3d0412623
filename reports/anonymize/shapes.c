#include "reports/anonymize/shapes.h"

#include "reports/anonymize/vocabulary.h"

#include <ctype.h>

static size_t count_while_in(Slice text, const char *set) {
    size_t length = 0;
    while (length < text.length && is_one_of(text.data[length], set))
        length++;
    return length;
}

size_t path_length(Slice line, size_t at) {
    Slice rest = slice_from(line, at);
    bool inside = at && (is_token_byte(line.data[at - 1]) || is_one_of(line.data[at - 1], "<)]*"));
    if (inside || slice_starts(rest, "/dev/nvidia") || slice_starts(rest, "/dev/null") ||
        !(slice_take(&rest, "/") || slice_take(&rest, "~/") || slice_take(&rest, "\\/")) ||
        !rest.length || !(is_token_byte(rest.data[0]) || is_one_of(rest.data[0], "._")))
        return 0;
    while (rest.length && !is_blank(rest.data[0]) && !is_one_of(rest.data[0], "\"',;:|()<>"))
        rest = slice_from(rest, 1);
    return line.length - at - rest.length;
}

static size_t ipv4_length(Slice text) {
    size_t length = 0;
    for (int part = 0; part < 4; part++) {
        if (part && !slice_starts(slice_from(text, length++), "."))
            return 0;
        size_t digits = count_while_in(slice_from(text, length), "0123456789");
        if (digits < 1 || digits > 3)
            return 0;
        length += digits;
    }
    return length;
}

/* A time or a PCI address has fewer colons, and never two together. */
static size_t hex_address_length(Slice text) {
    Slice run = slice_first(text, count_while_in(text, "0123456789abcdefABCDEF:"));
    bool whole = run.length == text.length || !is_token_byte(text.data[run.length]);
    bool fits = slice_count_byte(run, ':') >= 5 || slice_contains(run, "::");
    return whole && fits && isxdigit((uint8_t)run.data[0]) ? run.length : 0;
}

size_t address_length(Slice line, size_t at) {
    size_t length = ipv4_length(slice_from(line, at));
    return length ? length : hex_address_length(slice_from(line, at));
}

size_t host_range_length(Slice line, size_t at) {
    Slice rest = slice_from(line, at);
    if (slice_ends(slice_first(line, at), "/dev/nvidia") ||
        !(slice_take(&rest, "[") || slice_take(&rest, "-[")))
        return 0;
    size_t inside = count_while_in(rest, "0123456789,-");
    bool is_index = count_while_in(rest, "0123456789") == inside; /* as in gres_bit_alloc[0] */
    rest = slice_from(rest, inside);
    return !is_index && slice_take(&rest, "]") ? line.length - at - rest.length : 0;
}

/* Whether the line up to `at` ends in one of the keys, followed by punctuation with a `sign`. */
static bool follows_key(Slice line, size_t at, const char *const *keys, const char *signs) {
    bool has_sign = false;
    for (; at && is_one_of(line.data[at - 1], " =:\"'("); at--)
        has_sign = has_sign || is_one_of(line.data[at - 1], signs);
    for (; has_sign && *keys; keys++)
        if (strlen(*keys) <= at &&
            slice_is_nocase(slice_from(slice_first(line, at), at - strlen(*keys)), *keys))
            return true;
    return false;
}

bool is_place_of_uid(Slice line, size_t at) {
    static const char *const keys[] = {"uid",      "gid",  "userid",       "user_id", "groupid",
                                       "group_id", "user", "cancelled by", NULL};
    return follows_key(line, at, keys, " =:(");
}

bool is_place_of_name(Slice line, size_t at) {
    static const char *const keys[] = {"user",    "userid",   "owner",       "group",    "groupid",
                                       "account", "project",  "clustername", "comment",  "wckey",
                                       "jobname", "job_name", "batchname",   "hostname", NULL};
    return follows_key(line, at, keys, "=\"");
}
