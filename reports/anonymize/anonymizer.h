/* Gives the users, hosts, job names and paths of a history pseudonyms, such as user-1 and host-2.
 * The same history gives the same pseudonyms, and names that differ stay different, so the checks
 * find the same faults afterwards. docs/report.md says what is hidden and what is not. */
#pragma once

#include "core/model/history.h"
#include "core/model/quotes.h"

typedef struct Anonymizer Anonymizer;

/* Learns the names in the history, which it leaves as it is. Events that it is given later must
 * share the history's Names. */
Anonymizer *anonymizer_create(const History *history);
/* Takes NULL. */
void anonymizer_destroy(Anonymizer *anonymizer);

/* A sink that hands each event on with its pseudonyms; with no anonymizer, `next` itself.
 * An anonymizer has one such sink at a time. */
EventSink anonymizer_sink(Anonymizer *anonymizer, EventSink next);
/* Rewrites the events, the sources and the warnings. */
void anonymize_history(Anonymizer *anonymizer, History *history);
/* Rewrites the lines that have been fetched. */
void anonymize_quotes(Anonymizer *anonymizer, Quotes *quotes);
