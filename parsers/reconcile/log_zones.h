/* A guessed zone proves nothing. Stamps that rest on one guess can be compared with each other,
 * since they are all wrong by the same amount, but not with any others. It is for the loader. */
#pragma once

#include "parsers/reconcile/reconciler.h"

/* Each source has a clock, which is 0 for known zones and else the guess that it rests on. */
typedef VEC(uint32_t) SourceClocks;

/* Says whether the sources that were read have more than one clock between them. */
bool source_clocks_differ(const SourceClocks *clocks, const History *history);
/* Once the parsers have reconciled, and before any event leaves, emits doubt on whatever would be
 * judged by two clocks. */
void zones_emit_doubts(Reconciler *reconciler, const SourceClocks *clocks);
