/* `formats test`: counts the lines of samples and logs that each rule of a format file takes. It
 * runs no check, and knows neither a log's zone nor its year. */
#pragma once

#include "parsers/custom/translator.h"

/* A number of lines, and the first of them. */
typedef struct LineCount {
    uint64_t count;
    const char *path;
    uint64_t line;
    const char *text;
    const char *result; /* its events as native lines, or why it gave none; or NULL */
} LineCount;

typedef struct RuleCounts {
    VEC(LineCount) samples;
    LineCount caught, broken;
} RuleCounts;

typedef struct FormatTest {
    FormatFile *file;
    bool has_logs;
    uint64_t lines; /* that are not blank */
    uint64_t caught, ignored, unmatched, broken;
    LineCount continued;
    VEC(RuleCounts) rules;  /* as in the file */
    VEC(LineCount) ignores; /* likewise */
    /* These count the lines that nothing matched, by their look. format_test_end sorts them. */
    VEC(LineCount) shapes;
    Names shape_names;
    Translator *translator;
    Arena arena;
} FormatTest;

/* format_test_begin, format_test_read for each log, format_test_end; at last format_test_free. */
void format_test_begin(FormatTest *test, FormatFile *file);
bool format_test_read(FormatTest *test, const Input *input, Error *error);
void format_test_end(FormatTest *test);
void format_test_free(FormatTest *test);
