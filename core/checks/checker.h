/* Runs the checks over a history, in one pass and without looking ahead.
 * checker_create, checker_event for each event in order, then checker_finish, which destroys the
 * judge.
 */
#pragma once

#include "core/model/finding.h"
#include "core/model/history.h"
#include "core/model/policy.h"

typedef struct Checker Checker;

typedef struct CheckOptions {
    Policy policy;
    CheckSet checks;
    CheckSet required; /* if one of these cannot run, a history without findings is unknown */
} CheckOptions;

/* Every check, under the default policy. */
CheckOptions check_defaults(void);

Checker *checker_create(Names *names, const CheckOptions *options);
/* The judge copies a request and forgets it when the job ends, so only details need to last. */
void checker_event(Checker *checker, const Event *event);
EventSink checker_sink(Checker *checker);
/* `history` tells which sources were damaged; it may be NULL, and its events are not read. */
void checker_finish(Checker *checker, const History *history, CheckResult *checked);

/* In place of checker_finish. */
void checker_destroy(Checker *checker);

/* All three steps. */
void check_history(const History *history, const CheckOptions *options, CheckResult *checked);
