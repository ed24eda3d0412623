/* The case.yaml of a corpus case, which says how to read the logs beside it and what they must
 * give.
 */
#pragma once

#include "case/settings.h"
#include "core/base/yaml_file.h"
#include "core/model/finding.h"
#include "replay/engine/defects.h"

/* The keys of a finding that an entry may give. */
typedef enum EntryKey {
    ENTRY_CHECK,
    ENTRY_JOBS,
    ENTRY_RUNS,
    ENTRY_NODE,
    ENTRY_GPU,
    ENTRY_START,
    ENTRY_END,
    ENTRY_CAUSE,
    ENTRY_CONFIDENCE,
    ENTRY_ID,
    ENTRY_KEY,
    ENTRY_MESSAGE,
    ENTRY_KEY_COUNT
} EntryKey;

extern const char *const ENTRY_KEY_NAMES[ENTRY_KEY_COUNT];

/* An item of `expect` or `allow`. */
typedef struct CaseEntry {
    const yaml_node_t *node;
    bool expected;                       /* otherwise only allowed */
    uint32_t keys;                       /* a bit for each that is given */
    const char *values[ENTRY_KEY_COUNT]; /* NULL for null; runs are joined with ", " */
    const char **jobs;
    size_t job_count;
} CaseEntry;

typedef struct CaseYaml {
    const char *folder, *logs;
    YamlFile yaml;
    Settings settings;
    Settings in_force; /* the same after the caller's own, once corpus_load_case has merged them */
    VEC(CaseEntry) entries; /* the expected ones first */
    bool has_defects, has_verdict, replayed;
    CheckSet checks; /* those that it was written for */
    DefectSet defects;
    Verdict verdict;
    Arena arena;
} CaseYaml;

/* case_yaml_close must follow either, whether or not it succeeds. */
bool case_yaml_open(CaseYaml *spec, const char *folder, Error *error);
/* Takes `text` for the folder's case.yaml. */
bool case_yaml_parse(CaseYaml *spec, const char *folder, Slice text, Error *error);
void case_yaml_close(CaseYaml *spec);

/* The line of case.yaml that has the key; 0 if none does. */
uint32_t case_yaml_line_of(CaseYaml *spec, const char *key);

/* These append parts of a case.yaml. */

/* An entry that matches the finding, on one line and without the dash. */
void case_yaml_add_entry(Text *text, const Names *names, const Finding *finding);
/* The line of the key `defects`. */
void case_yaml_add_defects(Text *text, DefectSet defects);
/* `checks`, `defects` if there are any, and `expect` with every finding. */
void case_yaml_add_results(Text *text, const Names *names, const CheckResult *checked,
                           DefectSet defects);
/* A part of a case that was read, on one line. */
void case_yaml_add_node(Text *text, YamlFile *yaml, const yaml_node_t *node);
