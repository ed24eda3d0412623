#include "parsers/custom/format_test.h"

#include <ctype.h>

enum { LONGEST_SHAPE = 60, LONGEST_EXAMPLE = 400, MOST_SHAPES = 50000 };

static const char *keep_result(FormatTest *test, LineOutcome outcome) {
    Translator *translator = test->translator;
    Text text = {0};
    if (outcome == LINE_UNREADABLE)
        text_add_string(&text, translator->cause.message);
    for (size_t i = 0; outcome == LINE_CAUGHT && i < translator->event_count; i++) {
        text_add_string(&text, i ? "\n" : "");
        event_write_text(&text, &translator->own_names, &translator->events[i]);
    }
    const char *kept = text.count ? arena_string(&test->arena, text.items, text.count) : NULL;
    vec_free(&text);
    return kept;
}

static void count(FormatTest *test, LineCount *lines, LineOutcome outcome, const char *path,
                  uint64_t number, Slice line) {
    if (lines->count++ == 0)
        *lines =
            (LineCount){1, path, number,
                        arena_string(&test->arena, line.data, MIN(line.length, LONGEST_EXAMPLE)),
                        keep_result(test, outcome)};
}

void format_test_begin(FormatTest *test, FormatFile *file) {
    *test = (FormatTest){file, .translator = translator_create(file, NULL)};
    vec_extend(&test->ignores, file->ignores.count);
    VEC_EACH (rule, &file->rules) {
        RuleCounts *counts = vec_add(&test->rules);
        for (size_t i = 0; i < yaml_list_length(rule->samples); i++) {
            const yaml_node_t *node = yaml_list_item(&file->yaml, rule->samples, i);
            Slice line = slice_trim(slice_of(yaml_text(node)));
            count(test, vec_add(&counts->samples), translator_read(test->translator, line),
                  file->path, node->start_mark.line + 1, line);
        }
    }
}

/* The start of the line after its time, with a # for each word that has a digit in it. */
static Slice shape_of(Translator *translator, Slice line, char *shape) {
    Civil civil;
    translator_take_stamp(translator, &line, &civil);
    size_t length = 0, word_start = 0;
    bool numeric = false;
    for (size_t i = 0; i < line.length && length + 1 < LONGEST_SHAPE; i++) {
        char c = line.data[i];
        if (is_digit(c)) {
            length = word_start;
            shape[length++] = '#';
            numeric = true;
        } else if (!isalpha((uint8_t)c)) {
            shape[length++] = c;
            word_start = length;
            numeric = false;
        } else if (!numeric) {
            shape[length++] = c;
        }
    }
    return (Slice){shape, length};
}

/* Past the limit, new shapes count together as one. */
static LineCount *count_for_shape(FormatTest *test, Slice line) {
    char shape[LONGEST_SHAPE];
    Slice text = shape_of(test->translator, line, shape);
    Name name = test->shapes.count < MOST_SHAPES ? names_add(&test->shape_names, text)
                                                 : names_find(&test->shape_names, text);
    vec_extend(&test->shapes, (size_t)name + 1);
    return &test->shapes.items[name];
}

static void try_line(FormatTest *test, const char *path, uint64_t number, Slice line) {
    Translator *translator = test->translator;
    LineOutcome outcome = translator_read(translator, line);
    LineCount *lines;
    if (outcome == LINE_CONTINUED) {
        lines = &test->continued;
    } else if (translator->rule) {
        RuleCounts *counts = &test->rules.items[translator->rule - test->file->rules.items];
        lines = outcome == LINE_CAUGHT ? &counts->caught : &counts->broken;
    } else if (outcome == LINE_IGNORED) {
        lines = &test->ignores.items[translator->ignore - test->file->ignores.items];
    } else {
        lines = count_for_shape(test, line);
    }
    count(test, lines, outcome, path, number, line);
    test->lines++;
    test->caught += outcome == LINE_CAUGHT;
    test->ignored += outcome == LINE_IGNORED || outcome == LINE_CONTINUED;
    test->unmatched += outcome == LINE_UNMATCHED;
    test->broken += outcome == LINE_UNREADABLE;
}

bool format_test_read(FormatTest *test, const Input *input, Error *error) {
    Error cause;
    Reader *reader = reader_open(input, &cause);
    if (!reader)
        return FAIL(error, "%s: %s", input->path, cause.message);
    test->has_logs = true;
    uint64_t number = 0;
    for (Slice block, line; reader_block(reader, &block);) {
        while (slice_take_field(&block, '\n', &line)) {
            number++;
            if (slice_trim(line).length)
                try_line(test, input->path, number, slice_trim(line));
        }
        arena_free(&test->translator->own_arena);
    }
    bool ok = !reader_problem(reader) || FAIL(error, "%s: %s", input->path, reader_problem(reader));
    reader_close(reader);
    return ok;
}

static int compare_counts(const void *left, const void *right) {
    const LineCount *a = left, *b = right;
    if (a->count != b->count || !a->count)
        return COMPARE(b->count, a->count);
    return a->path != b->path ? strcmp(a->path, b->path) : COMPARE(a->line, b->line);
}

void format_test_end(FormatTest *test) {
    vec_sort(&test->shapes, compare_counts);
    while (test->shapes.count && !test->shapes.items[test->shapes.count - 1].count)
        test->shapes.count--;
}

void format_test_free(FormatTest *test) {
    VEC_EACH (counts, &test->rules)
        vec_free(&counts->samples);
    vec_free(&test->rules);
    vec_free(&test->ignores);
    vec_free(&test->shapes);
    names_free(&test->shape_names);
    translator_destroy(test->translator);
    arena_free(&test->arena);
}
