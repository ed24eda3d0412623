/* Matches the entries of a case.yaml with the findings of its logs. */
#pragma once

#include "replay/corpus/case_yaml.h"

typedef struct Matching {
    Names *names;
    const CheckResult *checked;
    DefectSet defects; /* `diagnose` gives these; they are set only if the case has the key. */
    VEC(const CaseEntry *) missing;  /* expected, and matching no finding */
    VEC(const Finding *) unexpected; /* matching no entry */
} Matching;

Matching case_yaml_match(const CaseYaml *spec, Names *names, const CheckResult *checked,
                         DefectSet defects);
void matching_free(Matching *matching);

/* The finding that the entry was most likely meant for, or NULL. `keys` gets a bit for each key in
 * which they differ. This looks at every finding. */
const Finding *matching_nearest(const Matching *matching, const CaseEntry *entry, uint32_t *keys);
/* Appends what the finding has for a key; false if that is null. */
bool matching_add_value(const Matching *matching, const Finding *finding, EntryKey key, Text *text);
