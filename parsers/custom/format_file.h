/* A format file, compiled: the user's description of a log, as docs/format-files.md defines it.
 * A file that compiles has no unknown key or unused group, and each of its samples gives events. */
#pragma once

#include "core/base/yaml_file.h"
#include "core/base/zone.h"
#include "core/model/event_keys.h"
#include "parsers/custom/json_line.h"
#include "parsers/custom/pattern.h"
#include "parsers/input/format.h"
#include "parsers/input/quantity.h"

enum { MAX_RULE_EVENTS = 8 };

/* Literal text, then a group's or a JSON field's, or neither. */
typedef struct TemplatePart {
    Slice literal;
    int group;  /* 0: none */
    Slice path; /* of the field; empty for none */
} TemplatePart;

static inline bool part_has_value(const TemplatePart *part) {
    return part->group || part->path.length;
}

/* How one key gets its value. */
typedef struct RuleField {
    const EventKey *key;
    bool is_ttl; /* `key` is expires, and the value a duration from the line's time */
    VEC(TemplatePart) parts;
    Quantity target;        /* the key's own unit; DIMENSION_NONE where it has none or several */
    Quantity unit;          /* of a bare number; DIMENSION_NONE: the key's own */
    const yaml_node_t *map; /* or NULL */
    const char *separators; /* of a list's items */
} RuleField;

typedef struct RuleEvent {
    EventKind kind;
    VEC(RuleField) fields;
} RuleEvent;

typedef struct Rule {
    size_t line;             /* in the format file */
    Pattern *pattern;        /* may be NULL if there is `json` */
    const yaml_node_t *json; /* the values that fields must have; NULL unless it reads JSON */
    int time_group;          /* 0: the time is where the file says */
    VEC(RuleEvent) events;
    const yaml_node_t *samples; /* a list for yaml_list_* */
} Rule;

typedef struct IgnorePattern {
    const yaml_node_t *node;
    Pattern *pattern;
} IgnorePattern;

typedef struct FormatFile {
    Format format; /* first, so that Reading.format leads back here; it has no `detect` */
    char *path;
    char *text;
    bool built_in;
    YamlFile yaml;
    VEC(const char *) layouts;
    Pattern *time_at, *detect; /* may be NULL */
    int time_group;            /* of `time_at` */
    const char *time_field;    /* of a line's JSON; may be NULL */
    bool has_continuations;    /* a line with no stamp belongs to the record above */
    bool lower_wins;           /* of two priorities */
    Zone zone;                 /* its name is empty if the file gives none */
    VEC(Slice) absent;
    VEC(Rule) rules;
    VEC(IgnorePattern) ignores;
    uint32_t kinds; /* KIND_BITs of the events that its rules give */
} FormatFile;

/* NULL after setting the error to "path:line: cause". */
FormatFile *format_file_open(const char *path, Error *error);
FormatFile *format_file_compile(const char *path, Slice text, Error *error);
void format_file_destroy(FormatFile *file);

/* Fills a rule that is all zero; rule_free must follow either way. */
bool rule_compile(FormatFile *file, const yaml_node_t *node, Rule *rule, Error *error);
void rule_free(Rule *rule);

/* Wherever a format file takes a list, one value stands for a list of one. */
size_t yaml_list_length(const yaml_node_t *node);
const yaml_node_t *yaml_list_item(YamlFile *yaml, const yaml_node_t *node, size_t index);
/* Fails unless the node is a mapping whose keys are distinct and among the blank-separated words.
 */
bool yaml_check_keys(YamlFile *yaml, const yaml_node_t *node, const char *allowed, Error *error);
/* NULL after setting the error. */
Pattern *yaml_pattern(const YamlFile *yaml, const yaml_node_t *node, Error *error);

/* The reader of every format file, as Format.read. */
bool format_file_read(void *state, Reading *reading);
