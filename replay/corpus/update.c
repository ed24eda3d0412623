#include "replay/corpus/update.h"

#include "replay/corpus/case_yaml.h"

typedef struct Line {
    Slice text;
    bool dropped;
    Text added; /* goes after it */
} Line;

typedef struct Editor {
    CaseYaml *spec;
    YamlFile *yaml;
    VEC(Line) lines;
    Text ending; /* keys that the file did not have */
} Editor;

static bool is_block(const yaml_node_t *node) {
    return (node->type == YAML_SEQUENCE_NODE &&
            node->data.sequence.style == YAML_BLOCK_SEQUENCE_STYLE) ||
           (node->type == YAML_MAPPING_NODE &&
            node->data.mapping.style == YAML_BLOCK_MAPPING_STYLE);
}

/* The end mark of a block lies at whatever follows it, past any comments. */
static size_t last_line(YamlFile *yaml, const yaml_node_t *node) {
    while (is_block(node))
        node = yaml_item(yaml, node, yaml_length(node) - 1);
    return node->end_mark.line - (node->end_mark.column == 0 && node->end_mark.line > 0);
}

/* Drops the lines from `first` to the node's end, and returns where to write in their place. */
static Text *drop(Editor *editor, size_t first, const yaml_node_t *node) {
    size_t last = last_line(editor->yaml, node);
    for (size_t i = first; i <= last && i < editor->lines.count; i++)
        editor->lines.items[i].dropped = true;
    return first < editor->lines.count ? &editor->lines.items[first].added : &editor->ending;
}

static Text *replace_key(Editor *editor, const char *key) {
    const yaml_node_t *node = yaml_get(editor->yaml, editor->yaml->root, key);
    return node ? drop(editor, case_yaml_line_of(editor->spec, key) - 1, node) : &editor->ending;
}

static void add_unexpected(Text *text, const Matching *matching, size_t indent) {
    VEC_EACH (finding, &matching->unexpected) {
        text_printf(text, "%*s- ", (int)indent, "");
        case_yaml_add_entry(text, matching->names, *finding);
        text_add_char(text, '\n');
    }
}

static void rewrite_expect(Editor *editor, const Matching *matching) {
    Text entries = {0};
    size_t missing = 0;
    VEC_EACH (entry, &editor->spec->entries)
        if (missing < matching->missing.count && matching->missing.items[missing] == entry) {
            missing++;
        } else if (entry->expected) {
            text_add_string(&entries, "  - ");
            case_yaml_add_node(&entries, editor->yaml, entry->node);
            text_add_char(&entries, '\n');
        }
    add_unexpected(&entries, matching, 2);
    text_printf(replace_key(editor, "expect"), "expect:%s%s", entries.count ? "\n" : " []\n",
                text_string(&entries));
    vec_free(&entries);
}

static void update_expect(Editor *editor, const Matching *matching) {
    const yaml_node_t *list = yaml_get(editor->yaml, editor->yaml->root, "expect");
    bool emptied = matching->missing.count == yaml_length(list) && !matching->unexpected.count;
    size_t last = list ? last_line(editor->yaml, list) : 0;
    if (!list || !is_block(list) || emptied || last >= editor->lines.count) {
        rewrite_expect(editor, matching);
        return;
    }
    VEC_EACH (entry, &matching->missing)
        drop(editor, (*entry)->node->start_mark.line, (*entry)->node);
    add_unexpected(&editor->lines.items[last].added, matching, list->start_mark.column);
}

static void edit(Text *after, Slice before, CaseYaml *spec, const Matching *matching) {
    Verdict verdict = matching->checked->verdict;
    Editor editor = {spec, &spec->yaml};
    for (Slice line; slice_take_field(&before, '\n', &line);)
        vec_push(&editor.lines, (Line){line});
    if (spec->has_defects && spec->defects != matching->defects)
        case_yaml_add_defects(replace_key(&editor, "defects"), matching->defects);
    if (spec->has_verdict ? spec->verdict != verdict : is_inconclusive(matching->checked))
        text_printf(replace_key(&editor, "verdict"), "verdict: %s\n", verdict_name(verdict));
    if (matching->missing.count || matching->unexpected.count)
        update_expect(&editor, matching);
    VEC_EACH (line, &editor.lines) {
        if (!line->dropped) {
            text_add(after, line->text);
            text_add_char(after, '\n');
        }
        text_add(after, text_slice(&line->added));
        vec_free(&line->added);
    }
    text_add(after, text_slice(&editor.ending));
    vec_free(&editor.ending);
    vec_free(&editor.lines);
}

/* A file that is one {...}, as JSON is, first gets a line for each key. */
static void unfold_and_edit(Text *after, CaseYaml *spec, const Matching *matching) {
    YamlFile *yaml = &spec->yaml;
    Text unfolded = {0};
    for (size_t i = 0; i < yaml_length(yaml->root); i++) {
        text_printf(&unfolded, "%s: ", yaml_text(yaml_key(yaml, yaml->root, i)));
        case_yaml_add_node(&unfolded, yaml, yaml_item(yaml, yaml->root, i));
        text_add_char(&unfolded, '\n');
    }
    text_add_string(&unfolded, unfolded.count ? "" : "expect: []\n");
    CaseYaml copy;
    Error ignored; /* the caller finds that `after` will not do */
    if (case_yaml_parse(&copy, spec->folder, text_slice(&unfolded), &ignored)) {
        Matching again =
            case_yaml_match(&copy, matching->names, matching->checked, matching->defects);
        edit(after, text_slice(&unfolded), &copy, &again);
        matching_free(&again);
    }
    case_yaml_close(&copy);
    vec_free(&unfolded);
}

static bool accepts(Slice text, const CaseYaml *old, const Matching *was) {
    CaseYaml updated;
    Error ignored;
    bool ok =
        case_yaml_parse(&updated, old->folder, text, &ignored) &&
        updated.settings.count == old->settings.count &&
        updated.entries.count + was->missing.count == old->entries.count + was->unexpected.count &&
        updated.defects == was->defects;
    if (ok) {
        Matching now = case_yaml_match(&updated, was->names, was->checked, was->defects);
        ok = !now.missing.count && !now.unexpected.count;
        matching_free(&now);
    }
    case_yaml_close(&updated);
    return ok;
}

bool case_yaml_update(Text *after, Slice before, CaseYaml *spec, const Matching *matching,
                      Error *error) {
    if (is_block(spec->yaml.root))
        edit(after, before, spec, matching);
    else
        unfold_and_edit(after, spec, matching);
    return accepts(text_slice(after), spec, matching) ||
           FAIL(error,
                "%s: its layout is more than --update can edit, so it is left as it is\n"
                "  start each entry on the line of its dash, and use no anchors",
                spec->yaml.path);
}
