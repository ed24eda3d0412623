/* Reads a case.yaml, and refuses any key or value that could never match. */
#include "replay/corpus/case_yaml.h"

#include "parsers/custom/catalog.h"

const char *const ENTRY_KEY_NAMES[ENTRY_KEY_COUNT] = {"check",      "jobs",  "runs", "node",
                                                      "gpu",        "start", "end",  "cause",
                                                      "confidence", "id",    "key",  "message"};

static const char ENTRY_KEYS[] =
    "check jobs runs node gpu start end cause confidence id key message";
static const char CASE_KEYS[] =
    "tz year format columns policy only skip require checks defects verdict replay expect allow";
static const char *const SETTINGS[] = {"tz",     "year", "format", "columns",
                                       "policy", "only", "skip",   "require"};

static const char *keep(CaseYaml *spec, Text *text) {
    const char *kept = arena_string(&spec->arena, text_string(text), text->count);
    vec_free(text);
    return kept;
}

static const char *path_in(CaseYaml *spec, const char *name) {
    Text path = {0};
    text_printf(&path, "%s/%s", spec->folder, name);
    return keep(spec, &path);
}

static size_t list_length(const yaml_node_t *node) {
    return yaml_is_null(node) ? 0 : yaml_list_length(node);
}

/* Item `index` of a list of words, where one word stands for a list. NULL after an error. */
static const char *word_at(CaseYaml *spec, const yaml_node_t *list, size_t index, const char *key,
                           Error *error) {
    const yaml_node_t *item = yaml_list_item(&spec->yaml, list, index);
    if (!yaml_text(item))
        yaml_fail(&spec->yaml, item, error, "%s takes plain values", key);
    return yaml_text(item);
}

static bool read_setting(CaseYaml *spec, const char *key, Error *error) {
    const yaml_node_t *node = yaml_get(&spec->yaml, spec->yaml.root, key);
    if (list_length(node) > 1 && !strstr("tz only skip require", key))
        return yaml_fail(&spec->yaml, node, error, "%s takes one value", key);
    for (size_t i = 0; i < list_length(node); i++) {
        const char *word = word_at(spec, node, i, key, error);
        if (!word)
            return false;
        bool is_path =
            strcmp(key, "policy") == 0 || (strcmp(key, "format") == 0 && is_format_path(word));
        vec_push(&spec->settings,
                 (Setting){key, is_path && *word != '/' ? path_in(spec, word) : word});
    }
    return true;
}

static bool read_defects(CaseYaml *spec, Error *error) {
    const yaml_node_t *node = yaml_get(&spec->yaml, spec->yaml.root, "defects");
    spec->has_defects = node;
    for (size_t i = 0; i < list_length(node); i++) {
        const char *word = word_at(spec, node, i, "defects", error);
        Error cause;
        if (!word)
            return false;
        if (!defect_set_parse(slice_of(word), &spec->defects, &cause))
            return yaml_fail(&spec->yaml, node, error, "%s", cause.message);
    }
    return true;
}

static bool says(const yaml_node_t *node, const char *word) {
    return yaml_text(node) && strcmp(yaml_text(node), word) == 0;
}

static bool read_verdict(CaseYaml *spec, Error *error) {
    static const Verdict verdicts[] = {VERDICT_CLEAN, VERDICT_FAULTY, VERDICT_UNKNOWN};
    const yaml_node_t *node = yaml_get(&spec->yaml, spec->yaml.root, "verdict");
    for (size_t i = 0; i < COUNT_OF(verdicts); i++)
        if (says(node, verdict_name(verdicts[i]))) {
            spec->has_verdict = true;
            spec->verdict = verdicts[i];
        }
    return !node || spec->has_verdict ||
           yaml_fail(&spec->yaml, node, error, "verdict is clean, faulty or unknown");
}

static bool read_replay(CaseYaml *spec, Error *error) {
    const yaml_node_t *node = yaml_get(&spec->yaml, spec->yaml.root, "replay");
    spec->replayed = !says(node, "false");
    return !node || says(node, "true") || says(node, "false") ||
           yaml_fail(&spec->yaml, node, error, "replay is true or false");
}

static bool read_jobs(CaseYaml *spec, CaseEntry *entry, const yaml_node_t *node, Error *error) {
    entry->job_count = list_length(node);
    entry->jobs = arena_alloc(&spec->arena, (entry->job_count + 1) * sizeof(const char *));
    for (size_t i = 0; i < entry->job_count; i++) {
        entry->jobs[i] = word_at(spec, node, i, "jobs", error);
        if (!entry->jobs[i])
            return false;
    }
    return true;
}

static bool read_runs(CaseYaml *spec, CaseEntry *entry, const yaml_node_t *node, Error *error) {
    Text runs = {0};
    const char *word = "";
    for (size_t i = 0; i < list_length(node) && (word = word_at(spec, node, i, "runs", error)); i++)
        text_printf(&runs, "%s%s", i ? ", " : "", word);
    entry->values[ENTRY_RUNS] = keep(spec, &runs);
    return word;
}

/* A value that no finding can have would fail for ever, or allow nothing, so it is refused. */
static bool read_value(CaseYaml *spec, CaseEntry *entry, EntryKey key, const yaml_node_t *node,
                       Error *error) {
    const YamlFile *yaml = &spec->yaml;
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
    entry->values[key] = arena_string(&spec->arena, iso.text, strlen(iso.text));
    return true;
}

static bool read_entry(CaseYaml *spec, CaseEntry *entry, Error *error) {
    bool ok = yaml_check_keys(&spec->yaml, entry->node, ENTRY_KEYS, error);
    for (EntryKey key = 0; ok && key < ENTRY_KEY_COUNT; key++) {
        const yaml_node_t *node = yaml_get(&spec->yaml, entry->node, ENTRY_KEY_NAMES[key]);
        if (!node)
            continue;
        entry->keys |= 1U << key;
        if (key == ENTRY_JOBS)
            ok = read_jobs(spec, entry, node, error);
        else if (key == ENTRY_RUNS)
            ok = read_runs(spec, entry, node, error);
        else
            ok = read_value(spec, entry, key, node, error);
    }
    return ok;
}

static bool read_entries(CaseYaml *spec, const char *key, bool expected, Error *error) {
    const yaml_node_t *list = yaml_get(&spec->yaml, spec->yaml.root, key);
    if (list_length(list) && list->type != YAML_SEQUENCE_NODE)
        return yaml_fail(&spec->yaml, list, error,
                         "%s takes a list, with items such as - {check: double-allocation}", key);
    for (size_t i = 0; i < list_length(list); i++) {
        CaseEntry *entry = vec_add(&spec->entries);
        *entry = (CaseEntry){yaml_item(&spec->yaml, list, i), expected};
        if (!read_entry(spec, entry, error))
            return false;
    }
    return true;
}

/* A check that a case names was known to its author, but "all" says nothing of that. */
static void add_named_check(CaseYaml *spec, const char *names) {
    CheckSet named = 0;
    Error reported_later;
    if (names && check_set_parse(slice_of(names), &named, &reported_later) && named != ALL_CHECKS)
        spec->checks |= named;
}

/* A case without the key is older than any later check, which must not fail it. */
static void assume_checks(CaseYaml *spec) {
    spec->checks = FIRST_RELEASE_CHECKS;
    VEC_EACH (entry, &spec->entries)
        if (entry->expected)
            add_named_check(spec, entry->values[ENTRY_CHECK]);
    VEC_EACH (setting, &spec->settings)
        if (setting_is(setting, "only require"))
            add_named_check(spec, setting->value);
}

static bool read_checks(CaseYaml *spec, Error *error) {
    const yaml_node_t *node = yaml_get(&spec->yaml, spec->yaml.root, "checks");
    if (!node)
        assume_checks(spec);
    for (size_t i = 0; i < list_length(node); i++) {
        const char *word = word_at(spec, node, i, "checks", error);
        Error cause;
        if (!word)
            return false;
        if (!check_set_parse(slice_of(word), &spec->checks, &cause))
            return yaml_fail(&spec->yaml, node, error, "%s", cause.message);
    }
    return spec->checks || yaml_fail(&spec->yaml, node, error, "checks lists at least one check");
}

static bool read_case(CaseYaml *spec, Error *error) {
    bool ok = yaml_check_keys(&spec->yaml, spec->yaml.root, CASE_KEYS, error);
    for (size_t i = 0; ok && i < COUNT_OF(SETTINGS); i++)
        ok = read_setting(spec, SETTINGS[i], error);
    return ok && read_defects(spec, error) && read_verdict(spec, error) &&
           read_replay(spec, error) && read_entries(spec, "expect", true, error) &&
           read_entries(spec, "allow", false, error) && read_checks(spec, error);
}

/* Returns the path of case.yaml. */
static const char *begin(CaseYaml *spec, const char *folder) {
    *spec = (CaseYaml){.folder = folder};
    spec->logs = path_in(spec, "logs");
    return path_in(spec, "case.yaml");
}

bool case_yaml_open(CaseYaml *spec, const char *folder, Error *error) {
    return yaml_file_open(&spec->yaml, begin(spec, folder), error) && read_case(spec, error);
}

bool case_yaml_parse(CaseYaml *spec, const char *folder, Slice text, Error *error) {
    return yaml_file_parse(&spec->yaml, begin(spec, folder), text, error) && read_case(spec, error);
}

void case_yaml_close(CaseYaml *spec) {
    yaml_file_close(&spec->yaml);
    vec_free(&spec->settings);
    vec_free(&spec->in_force);
    vec_free(&spec->entries);
    arena_free(&spec->arena);
}

uint32_t case_yaml_line_of(CaseYaml *spec, const char *key) {
    YamlFile *yaml = &spec->yaml;
    for (size_t i = 0; i < yaml_length(yaml->root); i++)
        if (says(yaml_key(yaml, yaml->root, i), key))
            return (uint32_t)yaml_key(yaml, yaml->root, i)->start_mark.line + 1;
    return 0;
}
