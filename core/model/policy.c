/* This file gives the default policy, and reads and writes its file. An unknown setting is an
 * error. */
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

typedef struct DurationSetting {
    const char *key;
    size_t place;
} DurationSetting;

static const DurationSetting DURATIONS[] = {
    {"grace", offsetof(Policy, grace)},         {"clock_skew", offsetof(Policy, clock_skew)},
    {"settle", offsetof(Policy, settle)},       {"start_within", offsetof(Policy, start_within)},
    {"lease", offsetof(Policy, lease)},         {"renew_every", offsetof(Policy, renew_every)},
    {"short_run", offsetof(Policy, short_run)},
};

const char *rank_key_name(RankKey key) {
    static const char *const names[] = {"tier", "smallest-memory", "victim-priority",
                                        "fewest-victims", "latest-start"};
    return names[key];
}

size_t ranking_place(const Ranking *ranking, RankKey key) {
    size_t place = 0;
    while (place < ranking->count && ranking->keys[place] != key)
        place++;
    return place;
}

bool ranking_has(const Ranking *ranking, RankKey key) {
    return ranking_place(ranking, key) < ranking->count;
}

bool ranking_puts_before(const Ranking *ranking, RankKey first, RankKey second) {
    return ranking_has(ranking, second) &&
           ranking_place(ranking, first) < ranking_place(ranking, second);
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

/* The name is CAUSE, for every check that has it, or CHECK/CAUSE. */
static bool skip_cause(Policy *policy, Slice name) {
    Slice only_check = {0}, cause = name;
    slice_cut(name, "/", &only_check, &cause);
    bool is_known = false;
    for (int check = 0; check < CHECK_COUNT; check++) {
        if (only_check.length && !slice_is(only_check, check_name(check)))
            continue;
        CauseSet bit = check_cause_bit(check, cause);
        policy->skipped_causes[check] |= bit;
        is_known |= bit != 0;
    }
    return is_known;
}

static bool read_skipped_causes(Policy *policy, YamlFile *file, const yaml_node_t *list,
                                Error *error) {
    if (list->type != YAML_SEQUENCE_NODE)
        return yaml_fail(file, list, error, "skip_causes is a list, such as [equal-priority]");
    for (size_t i = 0; i < yaml_length(list); i++) {
        const yaml_node_t *item = yaml_item(file, list, i);
        const char *name = yaml_text(item) ? yaml_text(item) : "";
        if (!skip_cause(policy, slice_of(name)))
            return yaml_fail(file, item, error,
                             "no check has the cause '%s'\n  write CAUSE or CHECK/CAUSE, as in "
                             "wrong-victim/preferred-gpu; `check --json` gives each finding's",
                             name);
    }
    return true;
}

static bool read_setting(Policy *policy, YamlFile *file, size_t index, Error *error) {
    const yaml_node_t *key_node = yaml_key(file, file->root, index),
                      *value = yaml_item(file, file->root, index);
    const char *key = yaml_text(key_node) ? yaml_text(key_node) : "";
    Slice text = slice_of(yaml_text(value) ? yaml_text(value) : "");
    for (size_t i = 0; i < COUNT_OF(DURATIONS); i++)
        if (strcmp(key, DURATIONS[i].key) == 0)
            return duration_parse(text, (Duration *)((char *)policy + DURATIONS[i].place)) ||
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
    if (strcmp(key, "skip_causes") == 0)
        return read_skipped_causes(policy, file, value, error);
    return yaml_fail(file, key_node, error,
                     "unknown setting '%s'\n  the settings are grace, clock_skew, settle, "
                     "start_within, lease, renew_every, short_run, usage_tolerance, preempt, "
                     "placement, victims and skip_causes",
                     key);
}

static Duration default_renewal(Duration lease) {
    return lease * 2 / 3;
}

static bool read_settings(Policy *policy, YamlFile *file, Error *error) {
    if (file->root && file->root->type != YAML_MAPPING_NODE)
        return yaml_fail(file, file->root, error, "a policy is a set of 'setting: value' lines");
    for (size_t i = 0; i < yaml_length(file->root); i++)
        if (!read_setting(policy, file, i, error))
            return false;
    const yaml_node_t *renew = yaml_get(file, file->root, "renew_every"),
                      *lease = yaml_get(file, file->root, "lease");
    const yaml_node_t *start_within = yaml_get(file, file->root, "start_within");
    if (start_within && !policy->start_within)
        return yaml_fail(file, start_within, error, "start_within is at least 1ms");
    if (lease && !renew)
        policy->renew_every = default_renewal(policy->lease);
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

static void write_durations(Text *text, const Policy *policy) {
    Policy implied = POLICY_DEFAULT;
    implied.renew_every = default_renewal(policy->lease);
    for (size_t i = 0; i < COUNT_OF(DURATIONS); i++) {
        Duration value = *(const Duration *)((const char *)policy + DURATIONS[i].place);
        if (value == *(const Duration *)((const char *)&implied + DURATIONS[i].place))
            continue;
        text_printf(text, "%s: ", DURATIONS[i].key);
        text_add_double(text, (double)value / SECOND);
        text_add_string(text, "s\n");
    }
}

static void write_skipped_causes(Text *text, const Policy *policy) {
    size_t count = 0;
    for (int check = 0; check < CHECK_COUNT; check++) {
        if (!policy->skipped_causes[check])
            continue;
        for (Slice rest = slice_of(CHECK_INFO[check].causes), cause;
             slice_take_word(&rest, &cause);)
            if (policy->skipped_causes[check] & check_cause_bit(check, cause))
                text_printf(text, "%s%s/%.*s", count++ ? ", " : "skip_causes: [", check_name(check),
                            SLICE_ARG(cause));
    }
    if (count)
        text_add_string(text, "]\n");
}

static void write_ranking(Text *text, const char *key, const Ranking *ranking) {
    text_printf(text, "%s: [", key);
    for (size_t i = 0; i < ranking->count; i++)
        text_printf(text, "%s%s", i ? ", " : "", rank_key_name(ranking->keys[i]));
    text_add_string(text, "]\n");
}

void policy_write(Text *text, const Policy *policy) {
    write_ranking(text, "placement", &policy->placement);
    write_ranking(text, "victims", &policy->victims);
    write_durations(text, policy);
    if (policy->usage_tolerance != POLICY_DEFAULT.usage_tolerance) {
        text_add_string(text, "usage_tolerance: ");
        text_add_double(text, policy->usage_tolerance);
        text_add_char(text, '\n');
    }
    if (!policy->preempt)
        text_add_string(text, "preempt: false\n");
    write_skipped_causes(text, policy);
}
