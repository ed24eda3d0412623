#include "parsers/custom/trial.h"

#include <ctype.h>

enum { LONGEST_SHAPE = 60, LONGEST_EXAMPLE = 400, MOST_SHAPES = 50000 };

static const char *keep_result(Trial *trial, Outcome outcome) {
    const Translator *translator = &trial->rehearsal.translator;
    Text text = {0};
    if (outcome == LINE_BROKEN)
        text_add_string(&text, translator->cause.message);
    for (size_t i = 0; outcome == LINE_CAUGHT && i < translator->event_count; i++) {
        text_add_string(&text, i ? "\n" : "");
        event_write_text(&text, &trial->rehearsal.names, &translator->events[i]);
    }
    const char *kept = text.count ? arena_string(&trial->arena, text.items, text.count) : NULL;
    vec_free(&text);
    return kept;
}

static void count(Trial *trial, Tally *tally, Outcome outcome, const char *path, uint64_t number,
                  Slice line) {
    if (tally->count++ == 0)
        *tally = (Tally){1, path, number,
                         arena_string(&trial->arena, line.data, MIN(line.length, LONGEST_EXAMPLE)),
                         keep_result(trial, outcome)};
}

void trial_begin(Trial *trial, FormatFile *file) {
    *trial = (Trial){file};
    Translator *translator = rehearsal_begin(&trial->rehearsal, file);
    vec_extend(&trial->ignores, file->ignores.count);
    VEC_EACH (rule, &file->rules) {
        RuleTrial *tried = vec_add(&trial->rules);
        for (size_t i = 0; i < yaml_list_length(rule->samples); i++) {
            const yaml_node_t *node = yaml_list_item(&file->yaml, rule->samples, i);
            Slice line = slice_trim(slice_of(yaml_text(node)));
            count(trial, vec_add(&tried->samples), translator_read(translator, line), file->path,
                  node->start_mark.line + 1, line);
        }
    }
}

/* The start of the line after its time, with a # for each word that has a digit in it. */
static Slice shape_of(const FormatFile *file, Slice line, char *shape) {
    Civil civil;
    Slice stamp;
    if (translator_find_stamp(file, line, &civil, &stamp) && stamp.data == line.data)
        line = slice_from(line, stamp.length);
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
static Tally *tally_of_shape(Trial *trial, Slice line) {
    char shape[LONGEST_SHAPE];
    Slice text = shape_of(trial->file, line, shape);
    Name name = trial->shapes.count < MOST_SHAPES ? names_add(&trial->shape_names, text)
                                                  : names_find(&trial->shape_names, text);
    vec_extend(&trial->shapes, (size_t)name + 1);
    return &trial->shapes.items[name];
}

static void try_line(Trial *trial, const char *path, uint64_t number, Slice line) {
    Translator *translator = &trial->rehearsal.translator;
    Outcome outcome = translator_read(translator, line);
    Tally *tally;
    if (translator->rule) {
        RuleTrial *tried = &trial->rules.items[translator->rule - trial->file->rules.items];
        tally = outcome == LINE_CAUGHT ? &tried->caught : &tried->broken;
    } else if (outcome == LINE_IGNORED) {
        tally = &trial->ignores.items[translator->ignore - trial->file->ignores.items];
    } else {
        tally = tally_of_shape(trial, line);
    }
    count(trial, tally, outcome, path, number, line);
    trial->lines++;
    trial->caught += outcome == LINE_CAUGHT;
    trial->ignored += outcome == LINE_IGNORED;
    trial->unmatched += outcome == LINE_UNMATCHED;
    trial->broken += outcome == LINE_BROKEN;
}

bool trial_read(Trial *trial, const Input *input, Error *error) {
    Error cause;
    Reader *reader = reader_open(input, &cause);
    if (!reader)
        return FAIL(error, "%s: %s", input->path, cause.message);
    trial->has_logs = true;
    uint64_t number = 0;
    for (Slice block, line; reader_block(reader, &block);) {
        while (slice_take_field(&block, '\n', &line)) {
            number++;
            if (slice_trim(line).length)
                try_line(trial, input->path, number, slice_trim(line));
        }
        arena_free(&trial->rehearsal.arena);
    }
    bool ok = !reader_problem(reader) || FAIL(error, "%s: %s", input->path, reader_problem(reader));
    reader_close(reader);
    return ok;
}

static int compare_tallies(const void *left, const void *right) {
    const Tally *a = left, *b = right;
    if (a->count != b->count || !a->count)
        return COMPARE(b->count, a->count);
    return a->path != b->path ? strcmp(a->path, b->path) : COMPARE(a->line, b->line);
}

void trial_end(Trial *trial) {
    vec_sort(&trial->shapes, compare_tallies);
    while (trial->shapes.count && !trial->shapes.items[trial->shapes.count - 1].count)
        trial->shapes.count--;
}

void trial_free(Trial *trial) {
    VEC_EACH (tried, &trial->rules)
        vec_free(&tried->samples);
    vec_free(&trial->rules);
    vec_free(&trial->ignores);
    vec_free(&trial->shapes);
    names_free(&trial->shape_names);
    rehearsal_end(&trial->rehearsal);
    arena_free(&trial->arena);
}
