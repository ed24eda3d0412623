/* Reads the kinds of YAML value that recur in format files and in a corpus's case.yaml. */
#include "parsers/custom/format_file.h"

size_t yaml_list_length(const yaml_node_t *node) {
    return node && node->type == YAML_SEQUENCE_NODE ? yaml_length(node) : node != NULL;
}

const yaml_node_t *yaml_list_item(YamlFile *yaml, const yaml_node_t *node, size_t index) {
    return node->type == YAML_SEQUENCE_NODE ? yaml_item(yaml, node, index) : node;
}

static bool is_among(const char *name, const char *words) {
    for (Slice rest = slice_of(words), word; name && slice_take_word(&rest, &word);)
        if (slice_is(word, name))
            return true;
    return false;
}

bool yaml_check_keys(YamlFile *yaml, const yaml_node_t *node, const char *allowed, Error *error) {
    if (!node || node->type != YAML_MAPPING_NODE)
        return yaml_fail(yaml, node, error, "expected keys and values here\n  the keys are: %s",
                         allowed);
    for (size_t i = 0; i < yaml_length(node); i++) {
        const yaml_node_t *key = yaml_key(yaml, node, i);
        const char *name = yaml_text(key);
        if (!is_among(name, allowed))
            return yaml_fail(yaml, key, error, "unknown key '%s'\n  the keys here are: %s",
                             name ? name : "", allowed);
        for (size_t j = 0; j < i; j++)
            if (strcmp(yaml_text(yaml_key(yaml, node, j)), name) == 0)
                return yaml_fail(yaml, key, error, "'%s' is given twice", name);
    }
    return true;
}

Pattern *yaml_pattern(const YamlFile *yaml, const yaml_node_t *node, Error *error) {
    Error cause = {"expected a pattern here\n  put it in single quotes"};
    const char *text = yaml_text(node);
    Pattern *pattern = text && *text ? pattern_compile(text, &cause) : NULL;
    if (!pattern)
        yaml_fail(yaml, node, error, "%s", cause.message);
    return pattern;
}
