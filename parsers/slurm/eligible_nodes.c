/* Resolves partitions, features and node lists into the nodes that they leave. */
#include "parsers/slurm/reconcile.h"

enum { MAX_DEPTH = 8 };

const Partition *slurm_partition(const Site *site, Name name) {
    VEC_EACH (partition, &site->partitions)
        if (partition->name == name)
            return partition;
    return NULL;
}

static bool has_feature(Slice features, Slice wanted) {
    for (Slice feature; slice_take_field(&features, ',', &feature);)
        if (slice_equal(feature, wanted))
            return true;
    return false;
}

/* Slurm takes & and | from left to right, with no precedence. */
static bool satisfies(Slice features, Slice *expression, int depth) {
    bool result = true, either = false;
    while (expression->length && !slice_take(expression, ")")) {
        size_t length = 0;
        while (length < expression->length && !strchr("&|,)", expression->data[length]))
            length++;
        bool term;
        if (depth < MAX_DEPTH && slice_take(expression, "(")) {
            term = satisfies(features, expression, depth + 1);
        } else {
            term = has_feature(features, slice_first(*expression, length));
            *expression = slice_from(*expression, length);
        }
        result = either ? result || term : result && term;
        either = slice_starts(*expression, "|");
        if (!slice_starts(*expression, ")"))
            *expression = slice_from(*expression, 1);
    }
    return result;
}

static void flag_nodes(NodeSet nodes, uint8_t *flags, uint8_t bit) {
    NODES_EACH (node, nodes)
        flags[*node] |= bit;
}

enum { IN_PARTITION = 1, PINNED = 2, EXCLUDED = 4, LISTED = 8 };

/* Returns the bits that a node needs. A job may wait in several partitions. */
static uint8_t flag_partitions(Work *work, EligibleNodes *eligible, uint8_t *flags) {
    NameList names = names_list(work->names, eligible->partition);
    bool limited = names.count > 0;
    eligible->unsure = !limited;
    for (size_t i = 0; i < names.count; i++) {
        const Partition *partition = slurm_partition(work->site, names.items[i]);
        NodeSet nodes = slurm_nodes(work->site, partition ? partition->nodes : NO_NAME);
        /* A name that nothing describes may be a NodeSet, or come from an included file. */
        bool described = true;
        NODES_EACH (node, nodes)
            described =
                described && *node < work->node_order.count + 1 && node_at(work, *node)->described;
        eligible->unsure = eligible->unsure || !partition || !described;
        limited = limited && nodes.count && described;
        if (limited)
            flag_nodes(nodes, flags, IN_PARTITION);
    }
    return limited ? IN_PARTITION : 0;
}

static bool all_gpus_have_shares(const SlurmNode *node) {
    size_t shared = 0;
    VEC_EACH (gpu, &node->gpus)
        shared += gpu->shares > 0;
    return shared && shared == node->gpus.count;
}

static bool suits(Work *work, EligibleNodes *eligible, const SlurmNode *node) {
    if (eligible->needs_shares && node->described && !node->has_shares)
        return false;
    eligible->unsure |= eligible->needs_shares && !all_gpus_have_shares(node);
    Slice expression = names_slice(work->names, eligible->features);
    if (!expression.length)
        return true;
    /* Counts and brackets constrain the nodes together, not each alone. */
    bool evaluable =
        node->described && !slice_contains(expression, "*") && !slice_contains(expression, "[");
    eligible->unsure = eligible->unsure || !evaluable || node->features_changed;
    return !evaluable || satisfies(names_slice(work->names, node->features), &expression, 0);
}

static void resolve(Work *work, EligibleNodes *eligible) {
    Site *site = work->site;
    NodeSet pinned = slurm_nodes(site, eligible->pinned),
            excluded = slurm_nodes(site, eligible->excluded);
    uint8_t *flags = xcalloc(site->nodes.count, 1);
    uint8_t needed = flag_partitions(work, eligible, flags) | (pinned.count ? PINNED : 0);
    flag_nodes(pinned, flags, PINNED);
    flag_nodes(excluded, flags, EXCLUDED);
    Text list = {0};
    bool all = true;
    VEC_EACH (id, &work->node_order) {
        const SlurmNode *node = node_at(work, *id);
        bool left = (flags[*id] & (needed | EXCLUDED)) == needed && suits(work, eligible, node);
        all = all && left;
        eligible->unsure = eligible->unsure || (left && node->has_alias);
        if (left && !(flags[node->host] & LISTED)) {
            flags[node->host] |= LISTED;
            text_add_item(&list, names_slice(work->names, host_name(work, *id)));
        }
    }
    eligible->list = all ? NO_NAME : names_add(work->names, text_slice(&list));
    eligible->unsure = eligible->unsure || list.count == 0 || (eligible->pinned && !pinned.count);
    vec_free(&list);
    free(flags);
}

EligibleNodes slurm_eligible_nodes(Work *work, EligibleNodes eligible) {
    Slice key = {(const char *)&eligible, offsetof(EligibleNodes, list)};
    uint32_t *slot = map_slot(&work->eligible_of_hash, slice_hash(key));
    if (!*slot || memcmp(&work->eligible.items[*slot - 1], key.data, key.length) != 0) {
        resolve(work, &eligible);
        vec_push(&work->eligible, eligible);
        *slot = (uint32_t)work->eligible.count;
    }
    return work->eligible.items[*slot - 1];
}
