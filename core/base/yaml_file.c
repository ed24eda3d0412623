/* This file loads one YAML document through libyaml, within limits on size, depth and anchors. */
#include "core/base/yaml_file.h"

#include "core/base/json_writer.h"

#include <errno.h>

enum { MAX_BYTES = 4 << 20, MAX_DEPTH = 64, MAX_ANCHORS = 1000 };

static bool has_anchor(const yaml_event_t *event) {
    return (event->type == YAML_SCALAR_EVENT && event->data.scalar.anchor) ||
           (event->type == YAML_SEQUENCE_START_EVENT && event->data.sequence_start.anchor) ||
           (event->type == YAML_MAPPING_START_EVENT && event->data.mapping_start.anchor);
}

/* libyaml takes quadratic time over nesting and anchors, so they are counted before it builds a
 * tree. */
static bool check_shape(const char *path, Slice text, Error *error) {
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text.data, text.length);
    int depth = 0, anchors = 0;
    size_t line = 0;
    yaml_event_t event;
    for (bool more = true; more && depth <= MAX_DEPTH && yaml_parser_parse(&parser, &event);) {
        depth += event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT;
        depth -= event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT;
        line = event.start_mark.line + 1;
        anchors += has_anchor(&event);
        more = event.type != YAML_STREAM_END_EVENT && anchors <= MAX_ANCHORS;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    if (anchors > MAX_ANCHORS)
        return FAIL(error, "%s:%zu: more than %d anchors", path, line, MAX_ANCHORS);
    return depth <= MAX_DEPTH ||
           FAIL(error, "%s:%zu: nested more than %d deep", path, line, MAX_DEPTH);
}

bool yaml_file_parse(YamlFile *file, const char *path, Slice text, Error *error) {
    *file = (YamlFile){.path = path};
    if (!check_shape(path, text, error))
        return false;
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text.data, text.length);
    bool ok = yaml_parser_load(&parser, &file->document);
    if (ok)
        file->root = yaml_document_get_root_node(&file->document);
    else
        error_set(error, "%s:%zu: not valid YAML: %s", path, parser.problem_mark.line + 1,
                  parser.problem ? parser.problem : "unreadable");
    yaml_parser_delete(&parser);
    return ok;
}

bool yaml_file_open(YamlFile *file, const char *path, Error *error) {
    FILE *input = fopen(path, "rb");
    if (!input)
        return FAIL(error, "%s: %s", path, strerror(errno));
    Text text = {0};
    char block[8192];
    for (size_t got; text.count <= MAX_BYTES && (got = fread(block, 1, sizeof block, input)) > 0;)
        text_add(&text, (Slice){block, got});
    bool ok = ferror(input) ? FAIL(error, "%s: %s", path, strerror(errno))
              : text.count > MAX_BYTES
                  ? FAIL(error, "%s: larger than %d MiB", path, MAX_BYTES >> 20)
                  : yaml_file_parse(file, path, text_slice(&text), error);
    fclose(input);
    vec_free(&text);
    return ok;
}

void yaml_file_close(YamlFile *file) {
    yaml_document_delete(&file->document);
}

const char *yaml_text(const yaml_node_t *scalar) {
    return scalar && scalar->type == YAML_SCALAR_NODE ? (const char *)scalar->data.scalar.value
                                                      : NULL;
}

size_t yaml_length(const yaml_node_t *node) {
    if (node && node->type == YAML_SEQUENCE_NODE)
        return (size_t)(node->data.sequence.items.top - node->data.sequence.items.start);
    if (node && node->type == YAML_MAPPING_NODE)
        return (size_t)(node->data.mapping.pairs.top - node->data.mapping.pairs.start);
    return 0;
}

const yaml_node_t *yaml_item(YamlFile *file, const yaml_node_t *node, size_t index) {
    int id = node->type == YAML_SEQUENCE_NODE ? node->data.sequence.items.start[index]
                                              : node->data.mapping.pairs.start[index].value;
    return yaml_document_get_node(&file->document, id);
}

const yaml_node_t *yaml_key(YamlFile *file, const yaml_node_t *mapping, size_t index) {
    return yaml_document_get_node(&file->document, mapping->data.mapping.pairs.start[index].key);
}

const yaml_node_t *yaml_get(YamlFile *file, const yaml_node_t *mapping, const char *key) {
    if (!mapping || mapping->type != YAML_MAPPING_NODE)
        return NULL;
    for (size_t i = 0; i < yaml_length(mapping); i++) {
        const char *text = yaml_text(yaml_key(file, mapping, i));
        if (text && strcmp(text, key) == 0)
            return yaml_item(file, mapping, i);
    }
    return NULL;
}

bool yaml_is_null(const yaml_node_t *node) {
    const char *text = yaml_text(node);
    return text && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (!*text || strcmp(text, "~") == 0 || slice_is_nocase(slice_of(text), "null"));
}

/* A JSON string is a YAML string too. */
void yaml_add_quoted(Text *text, const char *string) {
    JsonWriter json = {0};
    jw_string(&json, NULL, string);
    text_add(text, text_slice(&json.text));
    vec_free(&json.text);
}

bool yaml_fail(const YamlFile *file, const yaml_node_t *node, Error *error, const char *format,
               ...) {
    Text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    error_set(error, "%s:%zu: %s", file->path, node ? node->start_mark.line + 1 : 1,
              text_string(&message));
    vec_free(&message);
    return false;
}
