/* This file gives the default policy and reads a policy file. An unknown setting is an error. */
#include "core/model/policy.h"

#include "core/base/yaml_file.h"

const Policy POLICY_DEFAULT = {
    .grace = 5 * SECOND,
    .clock_skew = 2 * SECOND,
    .settle = SECOND,
    .lease = 900 * SECOND,
    .renew_every = 600 * SECOND,
    .short_run = 10 * SECOND,
    .usage_tolerance = 0.15,
    .preempt = true,
    .placement = {{RANK_TIER, RANK_SMALLEST_MEMORY}, 2},
    .victims = {{RANK_VICTIM_PRIORITY, RANK_FEWEST_VICTIMS, RANK_TIER, RANK_LATEST_START}, 4},
};

static const char *rank_key_name(RankKey key) {
    static const char *const names[] = {"tier", "smallest-memory", "victim-priority",
                                        "fewest-victims", "latest-start"};
    return names[key];
}

bool ranking_has(const Ranking *ranking, RankKey key) {
    for (size_t i = 0; i < ranking->count; i++)
        if (ranking->keys[i] == key)
            return true;
    return false;
}

void ranking_drop(Ranking *ranking, RankKey key) {
    size_t kept = 0;
    for (size_t i = 0; i < ranking->count; i++)
        if (ranking->keys[i] != key)
            ranking->keys[kept++] = ranking->keys[i];
    ranking->count = kept;
}

static bool read_ranking(YamlFile *file, const yaml_node_t *list, const Ranking *allowed,
                         Ranking *ranking, Error *error) {
    if (list->type != YAML_SEQUENCE_NODE)
        return yaml_fail(file, list, error, "a ranking is a list, such as [tier]");
    ranking->count = 0;
    for (size_t i = 0; i < yaml_length(list); i++) {
        const yaml_node_t *item = yaml_item(file, list, i);
        const char *name = yaml_text(item) ? yaml_text(item) : "";
        size_t at = 0;
        while (at < allowed->count && strcmp(name, rank_key_name(allowed->keys[at])) != 0)
            at++;
        if (at == allowed->count || ranking_has(ranking, allowed->keys[at]))
            return yaml_fail(file, item, error,
                             "'%s' is repeated or is no key of this ranking\n  placement takes "
                             "tier and smallest-memory; victims takes victim-priority, "
                             "fewest-victims, tier and latest-start",
                             name);
        ranking->keys[ranking->count++] = allowed->keys[at];
    }
    return true;
}

static bool read_setting(Policy *policy, YamlFile *file, size_t index, Error *error) {
    const yaml_node_t *key_node = yaml_key(file, file->root, index),
                      *value = yaml_item(file, file->root, index);
    const char *key = yaml_text(key_node) ? yaml_text(key_node) : "";
    Slice text = slice_of(yaml_text(value) ? yaml_text(value) : "");
    const struct {
        const char *key;
        Duration *field;
    } durations[] = {{"grace", &policy->grace},
                     {"clock_skew", &policy->clock_skew},
                     {"settle", &policy->settle},
                     {"lease", &policy->lease},
                     {"renew_every", &policy->renew_every},
                     {"short_run", &policy->short_run}};
    for (size_t i = 0; i < COUNT_OF(durations); i++)
        if (strcmp(key, durations[i].key) == 0)
            return duration_parse(text, durations[i].field) ||
                   yaml_fail(file, value, error, "%s takes a duration, such as 5s or 15m", key);
    if (strcmp(key, "usage_tolerance") == 0)
        return (slice_to_double(text, &policy->usage_tolerance) && policy->usage_tolerance >= 0) ||
               yaml_fail(file, value, error, "usage_tolerance takes a number, such as 0.15");
    if (strcmp(key, "preempt") == 0) {
        policy->preempt = slice_is_nocase(text, "true");
        return policy->preempt || slice_is_nocase(text, "false") ||
               yaml_fail(file, value, error, "preempt takes true or false");
    }
    if (strcmp(key, "placement") == 0)
        return read_ranking(file, value, &POLICY_DEFAULT.placement, &policy->placement, error);
    if (strcmp(key, "victims") == 0)
        return read_ranking(file, value, &POLICY_DEFAULT.victims, &policy->victims, error);
    return yaml_fail(file, key_node, error,
                     "unknown setting '%s'\n  the settings are grace, clock_skew, settle, lease, "
                     "renew_every, short_run, usage_tolerance, preempt, placement and victims",
                     key);
}

static bool read_settings(Policy *policy, YamlFile *file, Error *error) {
    if (file->root && file->root->type != YAML_MAPPING_NODE)
        return yaml_fail(file, file->root, error, "a policy is a set of 'setting: value' lines");
    for (size_t i = 0; i < yaml_length(file->root); i++)
        if (!read_setting(policy, file, i, error))
            return false;
    const yaml_node_t *renew = yaml_get(file, file->root, "renew_every"),
                      *lease = yaml_get(file, file->root, "lease");
    if (lease && !renew)
        policy->renew_every = policy->lease * 2 / 3;
    if (policy->lease < SECOND || policy->renew_every < SECOND / 2)
        return yaml_fail(file, renew ? renew : lease, error,
                         "a lease lasts at least 1s, and is renewed at most every 500ms");
    if (policy->renew_every >= policy->lease)
        return yaml_fail(file, renew, error,
                         "renew_every must be shorter than lease, or every lease would lapse");
    return true;
}

static bool read_and_close(Policy *policy, YamlFile *file, Error *error) {
    bool ok = read_settings(policy, file, error);
    yaml_file_close(file);
    return ok;
}

bool policy_load(Policy *policy, const char *path, Error *error) {
    YamlFile file;
    return yaml_file_open(&file, path, error) && read_and_close(policy, &file, error);
}

bool policy_parse(Policy *policy, const char *path, Slice text, Error *error) {
    YamlFile file;
    return yaml_file_parse(&file, path, text, error) && read_and_close(policy, &file, error);
}
