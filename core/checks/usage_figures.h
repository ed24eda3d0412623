/* This file works out the cause, the slot's value and the estimate of each usage figure from its
 * clues. A `usage` event without `length_ms` comes with its own, and is passed on as it is. */
#pragma once

#include "core/model/history.h"
#include "core/model/policy.h"

#define FIGURE_KINDS (KIND_BIT(EVENT_ADVICE) | KIND_BIT(EVENT_CLUE) | KIND_BIT(EVENT_USAGE))

typedef struct UsageFigures UsageFigures;

/* The figure and its detail last for the call. `tag` is the one that its event was given with. */
typedef struct FigureSink {
    void (*accept)(void *context, const Event *figure, size_t tag);
    void *context;
} FigureSink;

UsageFigures *usage_figures_create(Names *names, const Policy *policy, FigureSink sink);
/* It takes an event of FIGURE_KINDS. The estimate spans a job's runs, so its figures are held back
 * until all have come. */
void usage_figures_add(UsageFigures *figures, const Event *event, size_t tag);
bool usage_figures_are_held(const UsageFigures *figures);
/* It passes on those that are still held, and destroys it. */
void usage_figures_finish(UsageFigures *figures);

/* It returns one job's figures, in the history's order. Their details go into `arena`. */
Events usage_figures_of_job(const History *history, const Policy *policy, Name job, Arena *arena);
