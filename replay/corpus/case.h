/* A corpus case: a folder with logs/ and a case.yaml that says what they must give. */
#pragma once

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

/* How to read and judge the logs, as the command-line option of that name would say. */
typedef struct CaseSetting {
    const char *name, *value;
} CaseSetting;

typedef struct Case {
    const char *folder, *logs;
    YamlFile yaml;
    VEC(CaseSetting) settings;
    VEC(CaseEntry) entries; /* the expected ones first */
    bool has_defects, has_verdict, replayed;
    DefectSet defects;
    Verdict verdict;
    Arena arena;
} Case;

/* case_close must follow either, whether or not it succeeds. */
bool case_open(Case *the_case, const char *folder, Error *error);
/* Takes `text` for the folder's case.yaml. */
bool case_parse(Case *the_case, const char *folder, Slice text, Error *error);
void case_close(Case *the_case);

/* The line of case.yaml that has the key; 0 if none does. */
uint32_t case_line_of(Case *the_case, const char *key);
