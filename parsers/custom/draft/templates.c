/* One pass groups the lines by their shapes, and the shapes that differ in one word are then
 * merged. */
#include "parsers/custom/draft/templates.h"

#include "parsers/custom/draft/event_guess.h"
#include "parsers/input/reader.h"

enum { MOST_TEMPLATES = 20000, LONGEST_SAMPLE = 2000 };
/* A word is taken for a value once this many different ones stand in its place. */
enum { FEWEST_VARIANTS = 3, MERGING_ROUNDS = 3 };

static const char *const KIND_FIELDS[] = {"event", "action", "event_type", "type", "kind",
                                          "op",    "evt",    "ev",         "msg",  "message"};

static bool is_word_character(char c) {
    return !is_blank(c) && !strchr("=,;()[]{}<>\"'|", c);
}

bool template_token_is_word(Slice token) {
    return is_word_character(token.data[0]) && !slice_is(token, ":") && !slice_is(token, ".");
}

bool template_take_token(Slice *cursor, Slice *token) {
    if (!cursor->length)
        return false;
    const char *text = cursor->data;
    size_t length = 1;
    while (length < cursor->length && is_blank(text[0]) && is_blank(text[length]))
        length++;
    while (length < cursor->length && is_word_character(text[0]) && is_word_character(text[length]))
        length++;
    if (length > 1 && (text[length - 1] == ':' || text[length - 1] == '.'))
        length--;
    *token = slice_first(*cursor, length);
    *cursor = slice_from(*cursor, length);
    return true;
}

static bool has_digit(Slice word) {
    for (size_t i = 0; i < word.length; i++)
        if (is_digit(word.data[i]))
            return true;
    return false;
}

/* In event=start, the value is what tells one kind of line from another. */
static bool is_kind_field(Slice key) {
    for (size_t i = 0; i < COUNT_OF(KIND_FIELDS); i++)
        if (slice_is(key, KIND_FIELDS[i]))
            return true;
    return false;
}

static void add_shape(Text *shape, Slice text) {
    Slice token, previous = {0}, key = {0};
    for (; template_take_token(&text, &token); key = previous, previous = token) {
        bool follows_key =
            slice_is(previous, "=") && !(is_kind_field(key) && event_guess_word(token));
        if (template_token_is_word(token) && (has_digit(token) || follows_key))
            text_add_char(shape, ANY_VALUE);
        else
            text_add(shape, is_blank(token.data[0]) ? SLICE(" ") : token);
    }
}

/* It returns the field that names the object's kind, or NULL. A message with values names none. */
static const char *add_json_shape(Text *shape, Dom object) {
    for (size_t i = 0; i < COUNT_OF(KIND_FIELDS); i++) {
        Slice kind = dom_text(dom_member(object, slice_of(KIND_FIELDS[i])));
        if (kind.length && !has_digit(kind)) {
            text_add(shape, kind);
            return KIND_FIELDS[i];
        }
    }
    return NULL;
}

static size_t count_fields(Dom object) {
    size_t count = 0;
    DOM_EACH (field, object)
        count++;
    return count;
}

/* It returns NULL for a new one, once there are too many. */
static Template *template_of_key(Templates *templates) {
    Slice key = text_slice(&templates->key);
    Name name = templates->all.count < MOST_TEMPLATES ? names_add(&templates->keys, key)
                                                      : names_find(&templates->keys, key);
    if (!name)
        return NULL;
    vec_extend(&templates->all, name);
    templates->all.items[name - 1].shape = names_text(&templates->keys, name) + 1;
    return &templates->all.items[name - 1];
}

static void add_line(Templates *templates, Slice line) {
    Slice text = line;
    templates->lines++;
    json_line_set(&templates->json, line);
    if (!stamp_guess_take(&templates->stamp, &templates->json, &text)) {
        templates->unstamped++;
        return;
    }
    Dom object = json_line_object(&templates->json);
    templates->key.count = 0;
    text_add_char(&templates->key, 'T'); /* This keeps a shape of text apart from one of JSON. */
    const char *kind_field = add_json_shape(&templates->key, object);
    if (kind_field)
        templates->key.items[0] = 'J';
    else
        add_shape(&templates->key, text);
    Template *template = line.length <= LONGEST_SAMPLE ? template_of_key(templates) : NULL;
    if (!template) {
        templates->ungrouped++;
        return;
    }
    if (template->count++ && (!kind_field || count_fields(object) <= template->sample_fields))
        return;
    template->kind_field = kind_field;
    template->sample = arena_string(&templates->arena, line.data, line.length);
    template->sample_text = template->sample + (line.length - text.length);
    template->sample_fields = count_fields(object);
}

bool templates_read(Templates *templates, const Input *input, Error *error) {
    Error cause;
    Reader *reader = reader_open(input, &cause);
    if (!reader)
        return FAIL(error, "%s: %s", input->path, cause.message);
    for (Slice block, line; reader_block(reader, &block);) {
        if (!templates->stamp.layout)
            templates->stamp = stamp_guess(block, &templates->json);
        if (!templates->stamp.layout)
            break;
        while (slice_take_field(&block, '\n', &line))
            if (slice_trim(line).length)
                add_line(templates, slice_trim(line));
    }
    bool ok = !reader_problem(reader) || FAIL(error, "%s: %s", input->path, reader_problem(reader));
    reader_close(reader);
    return ok && (templates->stamp.layout ||
                  FAIL(error,
                       "%s:1: its first lines have no date and time in a usual layout\n  write the "
                       "format file's `time` yourself, as in '%%d/%%m/%%Y %%H:%%M:%%S'",
                       input->path));
}

/* It takes the next word that could be a value, and puts the shape without it in `masked`. */
static bool take_masked(const Template *template, Slice *cursor, Text *masked) {
    for (Slice token; !template->kind_field && template_take_token(cursor, &token);) {
        if (!template_token_is_word(token) || event_guess_word(token))
            continue;
        masked->count = 0;
        text_add(masked, (Slice){template->shape, (size_t)(token.data - template->shape)});
        text_add_char(masked, ANY_VALUE);
        text_add(masked, *cursor);
        return true;
    }
    return false;
}

static void mask_varying_words(Templates *templates) {
    Map variants = {0};
    Text *masked = &templates->key;
    VEC_EACH (template, &templates->all)
        for (Slice rest = slice_of(template->shape); take_masked(template, &rest, masked);)
            ++*map_slot(&variants, slice_hash(text_slice(masked)));
    VEC_EACH (template, &templates->all)
        for (Slice rest = slice_of(template->shape); take_masked(template, &rest, masked);)
            if (map_get(&variants, slice_hash(text_slice(masked))) >= FEWEST_VARIANTS) {
                template->shape = arena_string(&templates->arena, masked->items, masked->count);
                break;
            }
    map_free(&variants);
}

static void merge_equal_shapes(Templates *templates) {
    Map first_of_shape = {0};
    VEC_EACH (template, &templates->all) {
        if (template->kind_field)
            continue;
        uint32_t *first = map_slot(&first_of_shape, slice_hash(slice_of(template->shape)));
        if (*first) {
            templates->all.items[*first - 1].count += template->count;
            template->count = 0;
        } else {
            *first = (uint32_t)(template - templates->all.items) + 1;
        }
    }
    vec_keep_if(template, &templates->all, template->count);
    map_free(&first_of_shape);
}

static int compare_templates(const void *left, const void *right) {
    const Template *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->sample, b->sample);
}

void templates_end(Templates *templates) {
    for (int round = 0; round < MERGING_ROUNDS; round++) {
        mask_varying_words(templates);
        merge_equal_shapes(templates);
    }
    vec_sort(&templates->all, compare_templates);
}

void templates_free(Templates *templates) {
    vec_free(&templates->stamp.time_at);
    vec_free(&templates->all);
    names_free(&templates->keys);
    json_line_free(&templates->json);
    vec_free(&templates->key);
    arena_free(&templates->arena);
}
