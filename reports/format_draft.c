#include "reports/format_draft.h"

#include "parsers/custom/draft/event_guess.h"
#include "reports/yaml_comment.h"

#include <ctype.h>
#include <inttypes.h>

enum { MOST_RULES = 60 };

/* This is one rule as it is being written. */
typedef struct RuleDraft {
    const Template *template;
    bool has_event;
    EventKind kind;
    Text keys; /* Each key that has been given so far is followed by a blank. */
} RuleDraft;

/* Single quotes keep a pattern readable, but have no escapes for what a comment must not hold. */
static void add_quoted(Text *text, Slice value) {
    bool is_plain = true;
    for (size_t i = 0; i < value.length; i++)
        is_plain &= value.data[i] >= ' ' && value.data[i] <= '~';
    text_add_char(text, is_plain ? '\'' : '"');
    while (value.length) {
        size_t length = utf8_length(value);
        uint32_t code = (uint8_t)value.data[0];
        if (length > 1)
            code &= 0x7fU >> length;
        for (size_t i = 1; i < length; i++)
            code = code << 6 | (value.data[i] & 0x3f);
        if (is_plain && code == '\'')
            text_add_string(text, "''");
        else if (is_plain || (code >= ' ' && code <= '~' && code != '"' && code != '\\'))
            text_add_char(text, (char)code);
        else
            text_printf(text, code > 0xffff ? "\\U%08x" : "\\u%04x", code);
        value = slice_from(value, MAX(length, 1));
    }
    text_add_char(text, is_plain ? '\'' : '"');
}

static void add_quoted_line(Text *file, const char *key, Slice value) {
    Text quoted = {0};
    add_quoted(&quoted, value);
    text_add_comment(file, "  %s: %s", key, text_string(&quoted));
    vec_free(&quoted);
}

/* It returns the key that the label suggests, unless the rule has given that already. */
static const char *take_key(RuleDraft *rule, Slice label) {
    const char *key = rule->has_event ? event_guess_key(rule->kind, label) : NULL;
    for (Slice rest = text_slice(&rule->keys), given; key && slice_take_word(&rest, &given);)
        if (slice_is(given, key))
            return NULL;
    if (key)
        text_printf(&rule->keys, "%s ", key);
    return key;
}

static void add_literal(Text *pattern, Slice token) {
    for (size_t i = 0; i < token.length; i++) {
        if (strchr("\\^$.|?*+()[]{}", token.data[i]))
            text_add_char(pattern, '\\');
        text_add_char(pattern, token.data[i]);
    }
}

/* A value is labelled by its own first letters, as in job-5, or else by the word before it. */
static void add_group(Text *pattern, RuleDraft *rule, Slice value, Slice word_before) {
    Slice letters = {value.data, 0};
    while (letters.length < value.length && isalpha((uint8_t)value.data[letters.length]))
        letters.length++;
    const char *key = take_key(rule, letters);
    if (!key)
        key = take_key(rule, word_before);
    if (key)
        text_printf(pattern, "(?<%s>\\S+)", key);
    else
        text_add_string(pattern, "(\\S+)");
}

/* A shape has a token for each of its sample's. */
static void add_match(Text *file, RuleDraft *rule) {
    Text pattern = {0};
    Slice shape = slice_trim(slice_of(rule->template->shape)),
          sample = slice_trim(slice_of(rule->template->sample_text));
    Slice token, value, word_before = {0};
    while (template_take_token(&shape, &token) && template_take_token(&sample, &value)) {
        if (token.data[0] == ANY_VALUE)
            add_group(&pattern, rule, value, word_before);
        else if (is_blank(token.data[0]))
            text_add_string(&pattern, slice_is(value, " ") ? " " : "\\s+");
        else
            add_literal(&pattern, token);
        if (template_token_is_word(token))
            word_before = token;
    }
    text_add_char(&pattern, '$');
    add_quoted_line(file, "match", text_slice(&pattern));
    vec_free(&pattern);
}

static void add_json_fields(Text *file, RuleDraft *rule, JsonLine *json) {
    const Template *template = rule->template;
    Text kind = {0}, set = {0}, others = {0}, value = {0};
    add_quoted(&kind, slice_of(template->shape));
    text_add_comment(file, "  json: {%s: %s}", template->kind_field, text_string(&kind));
    json_line_set(json, slice_of(template->sample));
    DOM_EACH (field, json_line_object(json)) {
        json_line_field(json, field.key, &value);
        if (slice_is(field.key, template->kind_field))
            continue;
        const char *key = value.count ? take_key(rule, field.key) : NULL;
        if (key)
            text_printf(&set, "%s%s: '{%.*s}'", set.count ? ", " : "", key, SLICE_ARG(field.key));
        else
            text_printf(&others, " %.*s", SLICE_ARG(field.key));
    }
    text_add_comment(file, "  set: {%s}%s%s", text_string(&set),
                     others.count ? "  # other fields:" : "", text_string(&others));
    vec_free(&kind);
    vec_free(&set);
    vec_free(&others);
    vec_free(&value);
}

static void add_rule(Text *file, const Template *template, JsonLine *json) {
    RuleDraft rule = {template};
    rule.has_event = event_guess(slice_of(template->shape), &rule.kind);
    text_add_char(file, '\n');
    text_add_comment(file, "- event: %s  # %" PRIu64 " line%s",
                     rule.has_event ? event_kind_name(rule.kind) : "?", template->count,
                     plural(template->count));
    if (template->kind_field)
        add_json_fields(file, &rule, json);
    else
        add_match(file, &rule);
    add_quoted_line(file, "sample", slice_of(template->sample));
    vec_free(&rule.keys);
}

static void add_head(Text *file, const Templates *templates) {
    const StampGuess *stamp = &templates->stamp;
    text_printf(file, "name: manager\ntime: '%s'\n", stamp->layout);
    if (stamp->place == STAMP_IN_JSON)
        text_printf(file, "time_field: '%s'\n", stamp->field);
    if (stamp->place == STAMP_IN_LINE)
        text_printf(file, "time_at: '%.*s'\n", SLICE_ARG(text_slice(&stamp->time_at)));
    if (!stamp->has_zone)
        text_add_comment(file, "zone: UTC  # The stamps have none.");
    if (templates->unstamped)
        text_printf(file, "continuation: true  # Lines with no stamp: %" PRIu64 ".\n",
                    templates->unstamped);
    text_add_comment(file, "priority: lower-wins  # if 0 is more urgent than 1");
}

/* The caller frees it. */
static Text draft_file(Templates *templates) {
    Text file = {0};
    add_head(&file, templates);
    text_add_string(&file, "\n## Each rule is a guess. Confirm its event, name its groups after "
                           "that event's keys, as in\n"
                           "## (?<job>\\S+), and take off the \"# \". List the patterns of the "
                           "other lines under `ignore`.\n"
                           "## Then try it: leasetrace formats test FILE.yaml LOG\nrules:\n");
    uint64_t left_out = templates->ungrouped;
    VEC_EACH (template, &templates->all)
        if (template - templates->all.items < MOST_RULES)
            add_rule(&file, template, &templates->json);
        else
            left_out += template->count;
    if (left_out)
        text_printf(&file, "\n## Rarer or very long lines that have no rule here: %" PRIu64 ".\n",
                    left_out);
    text_string(&file);
    return file;
}

void format_draft_text(Templates *templates, const Terminal *terminal) {
    Text file = draft_file(templates);
    terminal_print_file(terminal, text_slice(&file));
    vec_free(&file);
}

void format_draft_json(Templates *templates, JsonWriter *json) {
    Text file = draft_file(templates);
    jw_string(json, "format_file", file.items);
    vec_free(&file);
    jw_int(json, "lines", (int64_t)templates->lines);
    jw_int(json, "unstamped", (int64_t)templates->unstamped);
    jw_array(json, "templates");
    for (size_t i = 0; i < MIN(templates->all.count, MOST_RULES); i++) {
        jw_object(json, NULL);
        jw_int(json, "count", (int64_t)templates->all.items[i].count);
        jw_string(json, "sample", templates->all.items[i].sample);
        jw_end_object(json);
    }
    jw_end_array(json);
}
