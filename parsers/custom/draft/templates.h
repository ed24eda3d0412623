/* Groups a log's lines into templates: lines that differ only in their values. A value is a word
 * with a digit, one after an equals sign, or one in whose place several others occur. Lines of JSON
 * are grouped by the field that names their kind. */
#pragma once

#include "core/base/names.h"
#include "parsers/custom/draft/stamp_guess.h"
#include "parsers/input/input.h"

/* In a template's shape, this stands for a value. */
#define ANY_VALUE '\x01'

typedef struct Template {
    uint64_t count;
    /* For text, this is what follows the stamp, with one blank for each run of them. For JSON, it
     * is the value of `kind_field`. */
    const char *shape;
    const char *kind_field;  /* NULL for text */
    const char *sample;      /* Of JSON, this is the line with the most fields. */
    const char *sample_text; /* This is what the shape was made from. */
    size_t sample_fields;
} Template;

/* All zero is empty. */
typedef struct Templates {
    StampGuess stamp;
    VEC(Template) all; /* templates_end puts the commonest first. */
    uint64_t lines, unstamped;
    uint64_t ungrouped; /* These came once there were too many templates, or were too long. */
    Names keys;         /* These number the templates. */
    JsonLine json;
    Text key;
    Arena arena;
} Templates;

/* templates_read for each log, templates_end, and at last templates_free. */
bool templates_read(Templates *templates, const Input *input, Error *error);
void templates_end(Templates *templates);
void templates_free(Templates *templates);

/* It takes the next word, run of blanks or mark of punctuation. */
bool template_take_token(Slice *cursor, Slice *token);
bool template_token_is_word(Slice token);
