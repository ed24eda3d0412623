/* The result of `corpus`: as text, JSON, JUnit XML and annotations for GitHub Actions. */
#pragma once

#include "reports/corpus/outcome.h"

typedef struct CorpusReport {
    VEC(CaseOutcome) cases; /* those of this shard */
    size_t shard, shards;   /* from 1; both 0 without shards */
    const char *allocator;  /* NULL for the built-in one */
    bool all;               /* every difference, not the first few of each kind */
} CorpusReport;

size_t corpus_count(const CorpusReport *report, CaseStatus status);
/* Pass, unknown, fail or error: that of the worst case. */
CaseStatus corpus_status(const CorpusReport *report);

void corpus_text_case(const CorpusReport *report, const CaseOutcome *outcome,
                      const Terminal *terminal);
/* The part of that below the case's name, without colour. */
void corpus_add_differences(const CorpusReport *report, const CaseOutcome *outcome, Text *text);
void corpus_text_summary(const CorpusReport *report, const Terminal *terminal);
/* Writes the keys into the object that is open. */
void corpus_json(const CorpusReport *report, JsonWriter *json);
void corpus_junit(const CorpusReport *report, FILE *file);
void corpus_github(const CorpusReport *report, FILE *file);
