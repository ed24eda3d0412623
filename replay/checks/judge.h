/* Runs the checks over a history, in one pass and without looking ahead.
 * judge_create, judge_event for each event in order, then judge_finish, which destroys the judge.
 */
#pragma once

#include "core/model/finding.h"
#include "core/model/history.h"
#include "core/model/policy.h"

typedef struct Judge Judge;

typedef struct JudgeOptions {
    Policy policy;
    CheckSet checks;
    CheckSet required; /* if one of these cannot run, a history without findings is unknown */
} JudgeOptions;

/* Every check, under the default policy. */
JudgeOptions judge_defaults(void);

Judge *judge_create(Names *names, const JudgeOptions *options);
/* The judge copies a request and forgets it when the job ends, so only details need to last. */
void judge_event(Judge *judge, const Event *event);
EventSink judge_sink(Judge *judge);
/* `history` tells which sources were damaged; it may be NULL, and its events are not read. */
void judge_finish(Judge *judge, const History *history, Assessment *assessment);

/* In place of judge_finish. */
void judge_destroy(Judge *judge);

/* All three steps. */
void judge_history(const History *history, const JudgeOptions *options, Assessment *assessment);
