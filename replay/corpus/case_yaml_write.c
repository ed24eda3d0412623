/* Writes findings, defects and entries as a case.yaml has them. */
#include "case/findings.h"
#include "replay/corpus/case_yaml.h"

static void add_name(Text *text, const char *prefix, const Names *names, Name name) {
    if (!name)
        return;
    text_add_string(text, prefix);
    yaml_add_quoted(text, names_text(names, name));
}

void case_yaml_add_entry(Text *text, const Names *names, const Finding *finding) {
    text_printf(text, "{check: %s, jobs: [", check_name(finding->check));
    for (size_t i = 0, listed = 0; i < finding->party_count; i++)
        if (finding->parties[i].job)
            add_name(text, listed++ ? ", " : "", names, finding->parties[i].job);
    text_add_char(text, ']');
    add_name(text, ", node: ", names, finding->node);
    add_name(text, ", gpu: ", names, finding->gpu);
    if (finding->start != NO_TIME)
        text_printf(text, ", start: \"%s\"", time_iso(finding->start).text);
    add_name(text, ", cause: ", names, finding->cause);
    text_printf(text, ", confidence: %s}", finding_confidence(finding));
}

void case_yaml_add_defects(Text *text, DefectSet defects) {
    text_add_string(text, "defects: [");
    text_add_defects(text, defects, ", ");
    text_add_string(text, "]\n");
}

void case_yaml_add_results(Text *text, const Names *names, const CheckResult *checked,
                           DefectSet defects) {
    for (int check = 0, listed = 0; check < CHECK_COUNT; check++)
        if (checked->checks & CHECK_BIT(check))
            text_printf(text, "%s%s", listed++ ? ", " : "checks: [", check_name(check));
    text_add_string(text, "]\n");
    if (defects)
        case_yaml_add_defects(text, defects);
    text_add_string(text, checked->findings.count ? "expect:\n" : "expect: []\n");
    VEC_EACH (finding, &checked->findings) {
        text_add_string(text, "  - ");
        case_yaml_add_entry(text, names, finding);
        text_add_char(text, '\n');
    }
}

static void add_scalar(Text *text, const yaml_node_t *node) {
    const char *word = yaml_text(node);
    if (yaml_is_null(node))
        text_add_string(text, "null");
    else if (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && !strpbrk(word, ",:?[]{}\n"))
        text_add_string(text, word);
    else
        yaml_add_quoted(text, word);
}

void case_yaml_add_node(Text *text, YamlFile *yaml, const yaml_node_t *node) {
    if (node->type == YAML_SCALAR_NODE) {
        add_scalar(text, node);
        return;
    }
    bool is_mapping = node->type == YAML_MAPPING_NODE;
    text_add_char(text, is_mapping ? '{' : '[');
    for (size_t i = 0; i < yaml_length(node); i++) {
        text_add_string(text, i ? ", " : "");
        if (is_mapping)
            text_printf(text, "%s: ", yaml_text(yaml_key(yaml, node, i)));
        case_yaml_add_node(text, yaml, yaml_item(yaml, node, i));
    }
    text_add_char(text, is_mapping ? '}' : ']');
}
