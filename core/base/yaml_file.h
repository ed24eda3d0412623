/* This file gives a YAML document as a tree, with errors that name the file and line. */
#pragma once

#include "core/base/error.h"
#include "core/base/text.h"

#include <yaml.h>

typedef struct YamlFile {
    const char *path;
    yaml_document_t document;
    const yaml_node_t *root; /* NULL for an empty file */
} YamlFile;

/* On success, yaml_file_close must follow. */
bool yaml_file_open(YamlFile *file, const char *path, Error *error);
bool yaml_file_parse(YamlFile *file, const char *path, Slice text, Error *error);
void yaml_file_close(YamlFile *file);

/* These take NULL, or a node of another type, and answer NULL or 0. */
const char *yaml_text(const yaml_node_t *scalar);
size_t yaml_length(const yaml_node_t *node);
const yaml_node_t *yaml_get(YamlFile *file, const yaml_node_t *mapping, const char *key);

/* It returns item `index` of a sequence, or that entry's value in a mapping; `index` is below
 * yaml_length. */
const yaml_node_t *yaml_item(YamlFile *file, const yaml_node_t *node, size_t index);
const yaml_node_t *yaml_key(YamlFile *file, const yaml_node_t *mapping, size_t index);

/* It says whether the node is an unquoted null, ~ or nothing. */
bool yaml_is_null(const yaml_node_t *node);

/* It appends the string as a YAML scalar. */
void yaml_add_quoted(Text *text, const char *string);

/* It sets "path:line: message" and returns false. */
PRINTF_LIKE(4)
bool yaml_fail(const YamlFile *file, const yaml_node_t *node, Error *error, const char *format,
               ...);
