/* The result of `corpus`: as text, JSON, JUnit XML and annotations for GitHub Actions. */
#pragma once

#include "core/base/json_writer.h"
#include "replay/corpus/corpus.h"
#include "reports/terminal.h"

typedef struct CorpusReport {
    const Corpus *corpus;
    bool all; /* every difference, not the first few of each kind */
} CorpusReport;

void corpus_text_case(const CorpusReport *report, const CaseOutcome *outcome,
                      const Terminal *terminal);
/* The part of that below the case's name, without colour. */
void corpus_add_differences(const CorpusReport *report, const CaseOutcome *outcome, Text *text);
void corpus_text_summary(const CorpusReport *report, const Terminal *terminal);
/* Writes the keys into the object that is open. */
void corpus_json(const CorpusReport *report, JsonWriter *json);
void corpus_junit(const CorpusReport *report, FILE *file);
void corpus_github(const CorpusReport *report, FILE *file);

/* The result of `corpus add`. */
void new_case_text(const NewCase *made, const Case *original, const Terminal *terminal);
void new_case_json(const NewCase *made, const Case *original, JsonWriter *json);
