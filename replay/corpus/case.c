#include "replay/corpus/case.h"

#include "parsers/custom/catalog.h"

const char *const ENTRY_KEY_NAMES[ENTRY_KEY_COUNT] = {"check",      "jobs",  "runs", "node",
                                                      "gpu",        "start", "end",  "cause",
                                                      "confidence", "id",    "key",  "message"};

static const char ENTRY_KEYS[] =
    "check jobs runs node gpu start end cause confidence id key message";
static const char CASE_KEYS[] =
    "tz year format columns policy only skip require defects verdict replay expect allow";
static const char *const SETTINGS[] = {"tz",     "year", "format", "columns",
                                       "policy", "only", "skip",   "require"};

static const char *keep(Case *the_case, Text *text) {
    const char *kept = arena_string(&the_case->arena, text_string(text), text->count);
    vec_free(text);
    return kept;
}

static const char *path_in(Case *the_case, const char *name) {
    Text path = {0};
    text_printf(&path, "%s/%s", the_case->folder, name);
    return keep(the_case, &path);
}

static size_t list_length(const yaml_node_t *node) {
    return yaml_is_null(node) ? 0 : yaml_list_length(node);
}

/* Item `index` of a list of words, where one word stands for a list. NULL after an error. */
static const char *word_at(Case *the_case, const yaml_node_t *list, size_t index, const char *key,
                           Error *error) {
    const yaml_node_t *item = yaml_list_item(&the_case->yaml, list, index);
    if (!yaml_text(item))
        yaml_fail(&the_case->yaml, item, error, "%s takes plain values", key);
    return yaml_text(item);
}

static bool read_setting(Case *the_case, const char *key, Error *error) {
    const yaml_node_t *node = yaml_get(&the_case->yaml, the_case->yaml.root, key);
    if (list_length(node) > 1 && !strstr("tz only skip require", key))
        return yaml_fail(&the_case->yaml, node, error, "%s takes one value", key);
    for (size_t i = 0; i < list_length(node); i++) {
        const char *word = word_at(the_case, node, i, key, error);
        if (!word)
            return false;
        bool is_path =
            strcmp(key, "policy") == 0 || (strcmp(key, "format") == 0 && is_format_path(word));
        vec_push(&the_case->settings,
                 (CaseSetting){key, is_path && *word != '/' ? path_in(the_case, word) : word});
    }
    return true;
}

static bool read_defects(Case *the_case, Error *error) {
    const yaml_node_t *node = yaml_get(&the_case->yaml, the_case->yaml.root, "defects");
    the_case->has_defects = node;
    for (size_t i = 0; i < list_length(node); i++) {
        const char *word = word_at(the_case, node, i, "defects", error);
        Error cause;
        if (!word)
            return false;
        if (!defect_set_parse(slice_of(word), &the_case->defects, &cause))
            return yaml_fail(&the_case->yaml, node, error, "%s", cause.message);
    }
    return true;
}

static bool says(const yaml_node_t *node, const char *word) {
    return yaml_text(node) && strcmp(yaml_text(node), word) == 0;
}

static bool read_verdict(Case *the_case, Error *error) {
    static const Verdict verdicts[] = {VERDICT_CLEAN, VERDICT_FAULTY, VERDICT_UNKNOWN};
    const yaml_node_t *node = yaml_get(&the_case->yaml, the_case->yaml.root, "verdict");
    for (size_t i = 0; i < COUNT_OF(verdicts); i++)
        if (says(node, verdict_name(verdicts[i]))) {
            the_case->has_verdict = true;
            the_case->verdict = verdicts[i];
        }
    return !node || the_case->has_verdict ||
           yaml_fail(&the_case->yaml, node, error, "verdict is clean, faulty or unknown");
}

static bool read_replay(Case *the_case, Error *error) {
    const yaml_node_t *node = yaml_get(&the_case->yaml, the_case->yaml.root, "replay");
    the_case->replayed = !says(node, "false");
    return !node || says(node, "true") || says(node, "false") ||
           yaml_fail(&the_case->yaml, node, error, "replay is true or false");
}

static bool read_jobs(Case *the_case, CaseEntry *entry, const yaml_node_t *node, Error *error) {
    entry->job_count = list_length(node);
    entry->jobs = arena_alloc(&the_case->arena, (entry->job_count + 1) * sizeof(const char *));
    for (size_t i = 0; i < entry->job_count; i++) {
        entry->jobs[i] = word_at(the_case, node, i, "jobs", error);
        if (!entry->jobs[i])
            return false;
    }
    return true;
}

static bool read_runs(Case *the_case, CaseEntry *entry, const yaml_node_t *node, Error *error) {
    Text runs = {0};
    const char *word = "";
    for (size_t i = 0; i < list_length(node) && (word = word_at(the_case, node, i, "runs", error));
         i++)
        text_printf(&runs, "%s%s", i ? ", " : "", word);
    entry->values[ENTRY_RUNS] = keep(the_case, &runs);
    return word;
}

/* A value that no finding can have would fail for ever, or allow nothing, so it is refused. */
static bool read_value(Case *the_case, CaseEntry *entry, EntryKey key, const yaml_node_t *node,
                       Error *error) {
    const YamlFile *yaml = &the_case->yaml;
    const char *word = yaml_text(node);
    Error cause;
    CheckSet checks = 0;
    Time time;
    if (!word)
        return yaml_fail(yaml, node, error, "%s takes one value", ENTRY_KEY_NAMES[key]);
    if (key == ENTRY_CHECK && !check_set_parse(slice_of(word), &checks, &cause))
        return yaml_fail(yaml, node, error, "%s", cause.message);
    if (key == ENTRY_CHECK && __builtin_popcount(checks) != 1)
        return yaml_fail(yaml, node, error, "check takes one name; leave it out to mean any");
    if (key == ENTRY_CONFIDENCE && !says(node, "proven") && !says(node, "suspected"))
        return yaml_fail(yaml, node, error, "confidence is proven or suspected, not '%s'", word);
    entry->values[key] = yaml_is_null(node) ? NULL : word;
    if ((key != ENTRY_START && key != ENTRY_END) || yaml_is_null(node))
        return true;
    if (!time_parse(slice_of(word), &time))
        return yaml_fail(yaml, node, error, "'%s' is not a time such as 2026-03-01T10:00:01.000Z",
                         word);
    TimeText iso = time_iso(time);
    entry->values[key] = arena_string(&the_case->arena, iso.text, strlen(iso.text));
    return true;
}

static bool read_entry(Case *the_case, CaseEntry *entry, Error *error) {
    bool ok = yaml_check_keys(&the_case->yaml, entry->node, ENTRY_KEYS, error);
    for (EntryKey key = 0; ok && key < ENTRY_KEY_COUNT; key++) {
        const yaml_node_t *node = yaml_get(&the_case->yaml, entry->node, ENTRY_KEY_NAMES[key]);
        if (!node)
            continue;
        entry->keys |= 1U << key;
        ok = key == ENTRY_JOBS   ? read_jobs(the_case, entry, node, error)
             : key == ENTRY_RUNS ? read_runs(the_case, entry, node, error)
                                 : read_value(the_case, entry, key, node, error);
    }
    return ok;
}

static bool read_entries(Case *the_case, const char *key, bool expected, Error *error) {
    const yaml_node_t *list = yaml_get(&the_case->yaml, the_case->yaml.root, key);
    if (list_length(list) && list->type != YAML_SEQUENCE_NODE)
        return yaml_fail(&the_case->yaml, list, error,
                         "%s takes a list, with items such as - {check: double-allocation}", key);
    for (size_t i = 0; i < list_length(list); i++) {
        CaseEntry *entry = vec_add(&the_case->entries);
        *entry = (CaseEntry){yaml_item(&the_case->yaml, list, i), expected};
        if (!read_entry(the_case, entry, error))
            return false;
    }
    return true;
}

static bool read_case(Case *the_case, Error *error) {
    bool ok = yaml_check_keys(&the_case->yaml, the_case->yaml.root, CASE_KEYS, error);
    for (size_t i = 0; ok && i < COUNT_OF(SETTINGS); i++)
        ok = read_setting(the_case, SETTINGS[i], error);
    return ok && read_defects(the_case, error) && read_verdict(the_case, error) &&
           read_replay(the_case, error) && read_entries(the_case, "expect", true, error) &&
           read_entries(the_case, "allow", false, error);
}

/* Returns the path of case.yaml. */
static const char *begin(Case *the_case, const char *folder) {
    *the_case = (Case){.folder = folder};
    the_case->logs = path_in(the_case, "logs");
    return path_in(the_case, "case.yaml");
}

bool case_open(Case *the_case, const char *folder, Error *error) {
    return yaml_file_open(&the_case->yaml, begin(the_case, folder), error) &&
           read_case(the_case, error);
}

bool case_parse(Case *the_case, const char *folder, Slice text, Error *error) {
    return yaml_file_parse(&the_case->yaml, begin(the_case, folder), text, error) &&
           read_case(the_case, error);
}

void case_close(Case *the_case) {
    yaml_file_close(&the_case->yaml);
    vec_free(&the_case->settings);
    vec_free(&the_case->entries);
    arena_free(&the_case->arena);
}

uint32_t case_line_of(Case *the_case, const char *key) {
    YamlFile *yaml = &the_case->yaml;
    for (size_t i = 0; i < yaml_length(yaml->root); i++)
        if (says(yaml_key(yaml, yaml->root, i), key))
            return (uint32_t)yaml_key(yaml, yaml->root, i)->start_mark.line + 1;
    return 0;
}
