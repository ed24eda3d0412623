/* Compiles a format file's top level, and tries its samples. The first mistake ends the work, with
 * an error that names its line. */
#include "parsers/custom/translator.h"
#include "parsers/input/time_layout.h"
#include "parsers/parser.h"

#include <errno.h>
#include <sys/stat.h>

enum { MAX_BYTES = 1 << 20, MAX_ITEMS = 200 };

#define TOP_KEYS                                                                                   \
    "name summary time time_at time_field zone detect priority continuation absent units map "     \
    "split rules ignore"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

static const yaml_node_t *top(FormatFile *file, const char *key) {
    return yaml_get(&file->yaml, file->yaml.root, key);
}

typedef bool ItemReader(FormatFile *file, const yaml_node_t *node, Error *error);

static bool read_each(FormatFile *file, const yaml_node_t *list, ItemReader *read, Error *error) {
    if (yaml_list_length(list) > MAX_ITEMS)
        return yaml_fail(&file->yaml, list, error, "a list holds at most %d items", MAX_ITEMS);
    for (size_t i = 0; i < yaml_list_length(list); i++)
        if (!read(file, yaml_list_item(&file->yaml, list, i), error))
            return false;
    return true;
}

static bool need_text(FormatFile *file, const yaml_node_t *node, Error *error) {
    return yaml_text(node) ||
           yaml_fail(&file->yaml, node, error, "expected text here\n  put it in single quotes");
}

static bool read_layout(FormatFile *file, const yaml_node_t *node, Error *error) {
    Error cause;
    if (!need_text(file, node, error))
        return false;
    vec_push(&file->layouts, yaml_text(node));
    return time_layout_check(yaml_text(node), &cause) ||
           yaml_fail(&file->yaml, node, error, "%s", cause.message);
}

static bool read_absent(FormatFile *file, const yaml_node_t *node, Error *error) {
    if (!need_text(file, node, error))
        return false;
    vec_push(&file->absent, slice_of(yaml_text(node)));
    return true;
}

static bool read_ignore(FormatFile *file, const yaml_node_t *node, Error *error) {
    Pattern *pattern = yaml_pattern(&file->yaml, node, error);
    vec_push(&file->ignores, (IgnorePattern){node, pattern});
    return pattern;
}

/* The rule that was read last must catch the sample, ahead of those before it. */
static bool try_sample(FormatFile *file, const yaml_node_t *node, Error *error) {
    if (!need_text(file, node, error))
        return false;
    Translator *translator = translator_create(file, NULL);
    LineOutcome outcome = translator_read(translator, slice_trim(slice_of(yaml_text(node))));
    const Rule *rule = &file->rules.items[file->rules.count - 1];
    if (!translator->rule)
        yaml_fail(&file->yaml, node, error, "the sample does not match the rule's %s",
                  rule->json ? "pattern or JSON fields" : "pattern");
    else if (translator->rule != rule)
        yaml_fail(&file->yaml, node, error,
                  "the rule on line %zu takes this sample first\n  put the narrower rule before "
                  "the wider one",
                  translator->rule->line);
    else if (outcome == LINE_CONTINUED)
        yaml_fail(&file->yaml, node, error,
                  "the sample has no valid time, so it is a continuation");
    else if (outcome != LINE_CAUGHT)
        yaml_fail(&file->yaml, node, error, "the sample gives no event: %s",
                  translator->cause.message);
    bool ok = translator->rule == rule && outcome == LINE_CAUGHT;
    translator_destroy(translator);
    return ok;
}

static bool read_rule(FormatFile *file, const yaml_node_t *node, Error *error) {
    Rule *rule = vec_add(&file->rules);
    return rule_compile(file, node, rule, error) &&
           read_each(file, rule->samples, try_sample, error);
}

static bool read_identity(FormatFile *file, Error *error) {
    const char *name = yaml_text(top(file, "name")), *summary = yaml_text(top(file, "summary"));
    if (!name || !*name || name[strspn(name, NAME_CHARACTERS)])
        return yaml_fail(&file->yaml, top(file, "name"), error,
                         "the format needs a name of letters, digits, - and _");
    for (const Parser *const *parser = PARSERS; *parser; parser++)
        for (const Format *const *format = (*parser)->formats; *format; format++)
            if (strcmp((*format)->name, name) == 0)
                return yaml_fail(&file->yaml, top(file, "name"), error,
                                 "leasetrace already has a format named '%s'", name);
    file->format = (Format){.name = name, .summary = summary, .read = format_file_read};
    return true;
}

static bool read_clock(FormatFile *file, Error *error) {
    const yaml_node_t *zone = top(file, "zone"), *place = top(file, "time_at"),
                      *field = top(file, "time_field");
    Error cause;
    if (!yaml_list_length(top(file, "time")))
        return yaml_fail(&file->yaml, NULL, error,
                         "the format has no time\n  write iso, syslog, epoch, epoch-ms, or a "
                         "layout such as '%%d/%%m/%%Y %%H:%%M:%%S'");
    if (!read_each(file, top(file, "time"), read_layout, error) ||
        (zone && !need_text(file, zone, error)))
        return false;
    if (zone && !zone_load(&file->zone, yaml_text(zone), &cause))
        return yaml_fail(&file->yaml, zone, error, "%s", cause.message);
    if (field && !need_text(file, field, error))
        return false;
    file->time_field = yaml_text(field);
    if (!place)
        return true;
    file->time_at = yaml_pattern(&file->yaml, place, error);
    if (!file->time_at)
        return false;
    file->time_group = pattern_find_group(file->time_at, SLICE("time"));
    return file->time_group ||
           yaml_fail(&file->yaml, place, error, "time_at needs a group (?<time>...)");
}

static bool read_either(FormatFile *file, const char *key, const char *on, const char *off,
                        bool *is_on, Error *error) {
    const yaml_node_t *node = top(file, key);
    Slice word = slice_of(yaml_text(node) ? yaml_text(node) : "");
    *is_on = slice_is(word, on);
    return !node || *is_on || slice_is(word, off) ||
           yaml_fail(&file->yaml, node, error, "%s is %s or %s", key, on, off);
}

static bool read_file(FormatFile *file, Error *error) {
    if (!yaml_check_keys(&file->yaml, file->yaml.root, TOP_KEYS, error) ||
        !read_identity(file, error) || !read_clock(file, error) ||
        !read_either(file, "priority", "lower-wins", "higher-wins", &file->lower_wins, error) ||
        !read_either(file, "continuation", "true", "false", &file->has_continuations, error))
        return false;
    for (Slice words = SLICE("None none null NULL nil <nil> (null) N/A -"), word;
         !top(file, "absent") && slice_take_word(&words, &word);)
        vec_push(&file->absent, word);
    file->detect =
        top(file, "detect") ? yaml_pattern(&file->yaml, top(file, "detect"), error) : NULL;
    return (file->detect || !top(file, "detect")) &&
           read_each(file, top(file, "absent"), read_absent, error) &&
           (yaml_is_null(top(file, "rules")) ||
            read_each(file, top(file, "rules"), read_rule, error)) &&
           read_each(file, top(file, "ignore"), read_ignore, error);
}

FormatFile *format_file_compile(const char *path, Slice text, Error *error) {
    FormatFile *file = xcalloc(1, sizeof *file);
    Text copy = {0};
    text_add(&copy, text);
    text_string(&copy);
    file->text = copy.items;
    file->path = xstrdup(path);
    if (memchr(file->text, '\0', text.length))
        error_set(error, "%s:1: a format file is text in UTF-8, and this has NUL bytes", path);
    else if (yaml_file_parse(&file->yaml, file->path, text_slice(&copy), error) &&
             read_file(file, error))
        return file;
    format_file_destroy(file);
    return NULL;
}

/* A pipe will not do: the logs may be read twice, and the format file with them. */
static const char *read_text(const char *path, Text *text) {
    struct stat status;
    if (stat(path, &status) != 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode) || status.st_size > MAX_BYTES)
        return "a format file is a plain file of at most 1 MiB";
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return strerror(errno);
    vec_reserve(text, (size_t)status.st_size + 1);
    text->count = fread(text->items, 1, (size_t)status.st_size, stream);
    const char *problem = ferror(stream) ? strerror(errno) : NULL;
    fclose(stream);
    return problem;
}

FormatFile *format_file_open(const char *path, Error *error) {
    Text text = {0};
    const char *problem = read_text(path, &text);
    if (problem)
        error_set(error, "%s: %s", path, problem);
    FormatFile *file = problem ? NULL : format_file_compile(path, text_slice(&text), error);
    vec_free(&text);
    return file;
}

void format_file_destroy(FormatFile *file) {
    VEC_EACH (rule, &file->rules)
        rule_free(rule);
    VEC_EACH (ignore, &file->ignores)
        pattern_destroy(ignore->pattern);
    vec_free(&file->rules);
    vec_free(&file->ignores);
    vec_free(&file->layouts);
    vec_free(&file->absent);
    pattern_destroy(file->time_at);
    pattern_destroy(file->detect);
    zone_free(&file->zone);
    yaml_file_close(&file->yaml);
    free(file->text);
    free(file->path);
    free(file);
}
