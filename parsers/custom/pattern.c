#include "parsers/custom/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Far above what a sane pattern needs for a line, and reached within milliseconds. */
enum { MATCH_LIMIT = 200000, HEAP_LIMIT_KB = 16 << 10 };

struct Pattern {
    pcre2_code *code;
    pcre2_match_data *data;
    pcre2_match_context *limits;
    bool jit;
    const char *line;
};

Pattern *pattern_compile(const char *text, Error *error) {
    int cause;
    PCRE2_SIZE offset;
    /* Logs hold any bytes, and UTF mode is undefined on those that are not UTF-8. */
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, PCRE2_NEVER_UTF,
                                     &cause, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(cause, message, sizeof message);
        error_set(error, "bad pattern at character %zu: %s", (size_t)offset + 1, message);
        return NULL;
    }
    Pattern *pattern = xmalloc(sizeof *pattern);
    *pattern = (Pattern){code, pcre2_match_data_create_from_pattern(code, NULL),
                         pcre2_match_context_create(NULL)};
    if (!pattern->data || !pattern->limits) {
        pattern_destroy(pattern);
        error_set(error, "out of memory");
        return NULL;
    }
    size_t jit_size = 0;
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    pcre2_pattern_info(code, PCRE2_INFO_JITSIZE, &jit_size);
    pattern->jit = jit_size > 0;
    pcre2_set_match_limit(pattern->limits, MATCH_LIMIT);
    pcre2_set_heap_limit(pattern->limits, HEAP_LIMIT_KB);
    return pattern;
}

void pattern_destroy(Pattern *pattern) {
    if (!pattern)
        return;
    pcre2_match_context_free(pattern->limits);
    pcre2_match_data_free(pattern->data);
    pcre2_code_free(pattern->code);
    free(pattern);
}

Match pattern_search(Pattern *pattern, Slice line) {
    PCRE2_SPTR subject = (PCRE2_SPTR)line.data;
    int result = PCRE2_ERROR_JIT_STACKLIMIT;
    if (pattern->jit)
        result = pcre2_jit_match(pattern->code, subject, line.length, 0, 0, pattern->data,
                                 pattern->limits);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT)
        result = pcre2_match(pattern->code, subject, line.length, 0, PCRE2_NO_JIT, pattern->data,
                             pattern->limits);
    pattern->line = line.data;
    return result > 0 ? MATCH_FOUND : result == PCRE2_ERROR_NOMATCH ? MATCH_NONE : MATCH_TOO_COSTLY;
}

Slice pattern_group(const Pattern *pattern, int group) {
    const PCRE2_SIZE *span = pcre2_get_ovector_pointer(pattern->data) + 2 * group;
    return span[0] == PCRE2_UNSET || span[1] < span[0]
               ? SLICE("")
               : (Slice){pattern->line + span[0], span[1] - span[0]};
}

const char *pattern_group_name(const Pattern *pattern, size_t index) {
    uint32_t count, entry_size;
    const char *table;
    pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
    pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMETABLE, &table);
    /* An entry is the group's number in two bytes, then its name. */
    return index < count ? table + index * entry_size + 2 : NULL;
}

int pattern_find_group(const Pattern *pattern, Slice name) {
    const char *candidate;
    for (size_t i = 0; (candidate = pattern_group_name(pattern, i)); i++)
        if (slice_is(name, candidate))
            return (uint8_t)candidate[-2] << 8 | (uint8_t)candidate[-1];
    return 0;
}
