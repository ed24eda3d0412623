/* Compiles one rule: which group, JSON field or text gives each key of each of its events. */
#include "parsers/custom/format_file.h"

enum { MAX_TEMPLATE_PARTS = 32, MAX_MAP_ENTRIES = 1000 };

typedef struct RuleCompiler {
    YamlFile *yaml;
    const yaml_node_t *node;
    Rule *rule;
    Error *error;
} RuleCompiler;

static const char *field_name(const RuleField *field) {
    return field->is_ttl ? "ttl" : field->key->name.data;
}

/* Blank-separated. */
static void list_keys(uint32_t kinds, Text *list) {
    for (const EventKey *key = EVENT_KEYS; key < EVENT_KEYS + EVENT_KEY_COUNT; key++)
        if (key->kinds & kinds)
            text_printf(list, "%s%s%s", list->count ? " " : "", key->name.data,
                        key->type == KEY_TIME ? " ttl" : "");
}

static uint32_t rule_kinds(const Rule *rule) {
    uint32_t kinds = 0;
    VEC_EACH (event, &rule->events)
        kinds |= KIND_BIT(event->kind);
    return kinds;
}

/* `section` may be NULL. `also` names further keys. */
static bool check_event_keys(RuleCompiler *compiler, const yaml_node_t *section, uint32_t kinds,
                             const char *also) {
    Text keys = {0};
    text_add_string(&keys, also);
    list_keys(kinds, &keys);
    bool ok =
        !section || yaml_check_keys(compiler->yaml, section, text_string(&keys), compiler->error);
    vec_free(&keys);
    return ok;
}

/* The rule's own entry for a key, or else the file's. */
static const yaml_node_t *setting(RuleCompiler *compiler, const char *section, const char *key) {
    YamlFile *yaml = compiler->yaml;
    const yaml_node_t *own = yaml_get(yaml, yaml_get(yaml, compiler->node, section), key);
    return own ? own : yaml_get(yaml, yaml_get(yaml, yaml->root, section), key);
}

static int find_group(const Rule *rule, Slice name) {
    return rule->pattern ? pattern_find_group(rule->pattern, name) : 0;
}

/* A mistyped field would otherwise be taken for one that the line leaves out. */
static bool is_in_a_sample(const RuleCompiler *compiler, Slice path) {
    const yaml_node_t *samples = compiler->rule->samples;
    JsonLine json = {0};
    Text value = {0};
    for (size_t i = 0; !value.count && i < yaml_list_length(samples); i++) {
        const char *line = yaml_text(yaml_list_item(compiler->yaml, samples, i));
        json_line_set(&json, slice_of(line ? line : ""));
        json_line_field(&json, path, &value);
    }
    bool found = value.count;
    vec_free(&value);
    json_line_free(&json);
    return found;
}

static bool read_part(const RuleCompiler *compiler, const yaml_node_t *node, Slice name,
                      TemplatePart *part) {
    part->group = find_group(compiler->rule, name);
    if (part->group)
        return true;
    if (!compiler->rule->json)
        return yaml_fail(compiler->yaml, node, compiler->error,
                         "the pattern has no group named '%.*s'", SLICE_ARG(name));
    part->path = name;
    return is_in_a_sample(compiler, name) ||
           yaml_fail(compiler->yaml, node, compiler->error,
                     "no sample has a value in the JSON field '%.*s'\n  mend its name, or add a "
                     "sample that has one",
                     SLICE_ARG(name));
}

static bool read_template(RuleCompiler *compiler, const yaml_node_t *node, RuleField *field) {
    if (!yaml_text(node))
        return yaml_fail(
            compiler->yaml, node, compiler->error,
            "%s takes text here\n  quote a value that has braces, as in '{node}/{index}'",
            field_name(field));
    Slice rest = slice_of(yaml_text(node)), literal, name;
    while (slice_cut(rest, "{", &literal, &rest)) {
        TemplatePart part = {literal};
        if (!slice_cut(rest, "}", &name, &rest))
            return yaml_fail(compiler->yaml, node, compiler->error, "'{%.*s' has no closing brace",
                             SLICE_ARG(rest));
        if (!read_part(compiler, node, name, &part))
            return false;
        if (field->parts.count == MAX_TEMPLATE_PARTS)
            return yaml_fail(compiler->yaml, node, compiler->error,
                             "more than %d groups in one value", MAX_TEMPLATE_PARTS);
        vec_push(&field->parts, part);
    }
    if (rest.length)
        vec_push(&field->parts, (TemplatePart){rest, 0});
    return true;
}

static bool read_unit(RuleCompiler *compiler, RuleField *field) {
    Slice name = field->key->name;
    if (field->is_ttl || slice_ends(name, "_ms") || slice_ends(name, "_mb"))
        quantity_unit(slice_of(field->is_ttl             ? "s"
                               : slice_ends(name, "_ms") ? "ms"
                                                         : "MiB"),
                      &field->target);
    const yaml_node_t *node = setting(compiler, "units", field_name(field));
    if (!node)
        return true;
    bool is_reading = field->key->type == KEY_NUMBER && field->key->home == IN_DETAIL;
    const char *text = yaml_text(node) ? yaml_text(node) : "";
    if (!quantity_unit(slice_of(text), &field->unit) ||
        (!is_reading && field->unit.dimension != field->target.dimension))
        return yaml_fail(compiler->yaml, node, compiler->error,
                         "'%s' is not a unit of %s\n  sizes are B, KiB, MiB, GiB or TiB, and "
                         "durations ms, s, min, h or d",
                         text, field_name(field));
    return true;
}

static bool read_map(RuleCompiler *compiler, RuleField *field) {
    const yaml_node_t *map = field->map = setting(compiler, "map", field_name(field));
    bool ok = !map || (map->type == YAML_MAPPING_NODE && yaml_length(map) <= MAX_MAP_ENTRIES);
    for (size_t i = 0; ok && i < yaml_length(map); i++)
        ok = yaml_text(yaml_key(compiler->yaml, map, i)) &&
             yaml_text(yaml_item(compiler->yaml, map, i));
    return ok || yaml_fail(compiler->yaml, map, compiler->error,
                           "the map of %s takes up to %d pairs of words, as in {low: 0, high: 10}",
                           field_name(field), MAX_MAP_ENTRIES);
}

static bool read_separators(RuleCompiler *compiler, RuleField *field) {
    const yaml_node_t *node = setting(compiler, "split", field_name(field));
    field->separators = node ? yaml_text(node) : ",";
    return !node || (field->separators && *field->separators && field->key->type == KEY_LIST) ||
           yaml_fail(compiler->yaml, node, compiler->error,
                     "split takes a key that is a list, and the characters between its items");
}

/* A key's value is the event's own, else the rule's `set`, else the group of the same name. */
static bool add_field(RuleCompiler *compiler, const yaml_node_t *own, RuleEvent *event,
                      RuleField blank) {
    YamlFile *yaml = compiler->yaml;
    const char *name = field_name(&blank);
    const yaml_node_t *given = yaml_get(yaml, own, name);
    given = given ? given : yaml_get(yaml, yaml_get(yaml, compiler->node, "set"), name);
    int group = find_group(compiler->rule, slice_of(name));
    if (!given && !group)
        return true;
    vec_push(&event->fields, blank);
    RuleField *field = &event->fields.items[event->fields.count - 1];
    if (!given)
        vec_push(&field->parts, (TemplatePart){.group = group});
    return (!given || read_template(compiler, given, field)) && read_unit(compiler, field) &&
           read_map(compiler, field) && read_separators(compiler, field);
}

static bool refuse_kind(RuleCompiler *compiler, const yaml_node_t *node, const char *name) {
    Text kinds = {0};
    for (int kind = 0; kind < EVENT_KIND_COUNT; kind++)
        text_printf(&kinds, " %s", event_kind_name(kind));
    yaml_fail(compiler->yaml, node, compiler->error, "unknown event '%s'\n  the events are:%s",
              name ? name : "", text_string(&kinds));
    vec_free(&kinds);
    return false;
}

/* `node` is an event's name, or a mapping of `event` and that event's own keys. */
static bool add_event(RuleCompiler *compiler, const yaml_node_t *node) {
    const char *name =
        yaml_text(node) ? yaml_text(node) : yaml_text(yaml_get(compiler->yaml, node, "event"));
    RuleEvent *event = vec_add(&compiler->rule->events);
    if (!name || !event_kind_parse(slice_of(name), &event->kind))
        return refuse_kind(compiler, node, name);
    bool ok = yaml_text(node) || check_event_keys(compiler, node, KIND_BIT(event->kind), "event");
    for (const EventKey *key = EVENT_KEYS; ok && key < EVENT_KEYS + EVENT_KEY_COUNT; key++)
        if (key->kinds & KIND_BIT(event->kind))
            ok =
                add_field(compiler, node, event, (RuleField){key}) &&
                (key->type != KEY_TIME || add_field(compiler, node, event, (RuleField){key, true}));
    return ok;
}

static bool uses_group(const Rule *rule, int group) {
    VEC_EACH (event, &rule->events)
        VEC_EACH (field, &event->fields)
            VEC_EACH (part, &field->parts)
                if (part->group == group)
                    return true;
    return group == rule->time_group;
}

/* A mistyped group would otherwise lose its value without a word. */
static bool check_groups(RuleCompiler *compiler) {
    const Rule *rule = compiler->rule;
    const char *name;
    for (size_t i = 0; rule->pattern && (name = pattern_group_name(rule->pattern, i)); i++) {
        if (uses_group(rule, pattern_find_group(rule->pattern, slice_of(name))))
            continue;
        Text keys = {0};
        list_keys(rule_kinds(rule), &keys);
        yaml_fail(compiler->yaml, yaml_get(compiler->yaml, compiler->node, "match"),
                  compiler->error,
                  "nothing uses the group '%s'\n  name it after a key, or use it in `set`; the "
                  "keys are: %s",
                  name, text_string(&keys));
        vec_free(&keys);
        return false;
    }
    return true;
}

static bool check_sections(RuleCompiler *compiler) {
    static const char *const sections[] = {"set", "units", "map", "split"};
    YamlFile *yaml = compiler->yaml;
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(sections); i++)
        ok = check_event_keys(compiler, yaml_get(yaml, compiler->node, sections[i]),
                              rule_kinds(compiler->rule), "") &&
             check_event_keys(compiler, yaml_get(yaml, yaml->root, sections[i]), UINT32_MAX, "");
    return ok;
}

static bool check_json_fields(const RuleCompiler *compiler) {
    YamlFile *yaml = compiler->yaml;
    const yaml_node_t *fields = compiler->rule->json;
    bool ok = fields->type == YAML_MAPPING_NODE && yaml_length(fields) <= MAX_MAP_ENTRIES;
    for (size_t i = 0; ok && i < yaml_length(fields); i++) {
        const yaml_node_t *values = yaml_item(yaml, fields, i);
        ok = yaml_text(yaml_key(yaml, fields, i)) && yaml_list_length(values) <= MAX_MAP_ENTRIES;
        for (size_t j = 0; ok && j < yaml_list_length(values); j++)
            ok = yaml_text(yaml_list_item(yaml, values, j));
    }
    return ok || yaml_fail(yaml, fields, compiler->error,
                           "json takes fields and the values that they may have, as in {action: "
                           "[submit, resubmit]}");
}

bool rule_compile(FormatFile *file, const yaml_node_t *node, Rule *rule, Error *error) {
    YamlFile *yaml = &file->yaml;
    RuleCompiler compiler = {yaml, node, rule, error};
    if (!yaml_check_keys(yaml, node, "event match json sample set units map split", error))
        return false;
    const yaml_node_t *events = yaml_get(yaml, node, "event"),
                      *match = yaml_get(yaml, node, "match");
    rule->line = node->start_mark.line + 1;
    rule->samples = yaml_get(yaml, node, "sample");
    rule->json = yaml_get(yaml, node, "json");
    bool has_condition = match || rule->json;
    if (!yaml_list_length(events) || !has_condition || !yaml_list_length(rule->samples))
        return yaml_fail(yaml, node, error,
                         "this rule has no %s\n  a rule needs an event, a pattern or JSON fields "
                         "to match, and a sample line from the log",
                         !yaml_list_length(events) ? "event"
                         : !has_condition          ? "match"
                                                   : "sample");
    if (yaml_list_length(events) > MAX_RULE_EVENTS)
        return yaml_fail(yaml, events, error, "a rule gives at most %d events", MAX_RULE_EVENTS);
    if (match)
        rule->pattern = yaml_pattern(yaml, match, error);
    if ((match && !rule->pattern) || (rule->json && !check_json_fields(&compiler)))
        return false;
    rule->time_group = find_group(rule, SLICE("time"));
    for (size_t i = 0; i < yaml_list_length(events); i++)
        if (!add_event(&compiler, yaml_list_item(yaml, events, i)))
            return false;
    file->kinds |= rule_kinds(rule);
    return check_sections(&compiler) && check_groups(&compiler);
}

void rule_free(Rule *rule) {
    VEC_EACH (event, &rule->events) {
        VEC_EACH (field, &event->fields)
            vec_free(&field->parts);
        vec_free(&event->fields);
    }
    vec_free(&rule->events);
    pattern_destroy(rule->pattern);
}
