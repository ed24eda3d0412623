/* The result of `explain`, as text and as JSON, and the words that other forms can share. */
#pragma once

#include "analysis/explain/explain.h"
#include "reports/check/report.h"

/* Asks for the lines that either form will show. */
void explain_want(const CheckReport *report, const Explanation *explanation, Quotes *quotes);
void explain_text(const CheckReport *report, const Explanation *explanation,
                  const Terminal *terminal);
/* Writes the keys into the object that is open. */
void explain_json(const CheckReport *report, const Explanation *explanation, JsonWriter *json);

/* A name for scripts, and words for people. */
typedef struct Term {
    const char *name, *words;
} Term;

extern const Term STANDING_TERMS[STANDING_COUNT], BLOCKER_TERMS[BLOCKER_COUNT];

/* Each appends a phrase without a full stop. */
void describe_decision(Text *text, const Names *names, const Decision *decision, Name subject);
/* What the corrected allocator would have done. */
void describe_agreement(Text *text, const Names *names, const Decision *decision);

/* As keys of the native log, each after a blank, with long lists cut short. */
void describe_request(Text *text, const Names *names, const Request *whole);
/* Who holds or has leased it; nothing if no one. */
void describe_holder(Text *text, const Names *names, const Candidate *row);
void describe_event(Text *text, const Names *names, const Event *event, Name subject);
