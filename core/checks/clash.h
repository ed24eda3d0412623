/* Runs that together seem to take more of something than there is. Whether they truly overlapped
 * depends on when each one ends and how well that is known, so a clash waits for all of its members
 * to end, and only then becomes a proven finding, a suspected one, or nothing.
 *
 * clash_begin; clash_add the newcomer, then holders while it returns true; write the judge's draft
 * (place, cause, message, further evidence); clash_open. */
#pragma once

#include "core/checks/check.h"

Draft *clash_begin(Checker *checker, CheckId check, Time start, int64_t capacity);
/* `hold` is NULL where the run takes part through its stay on a node. Returns false once there are
 * enough members, which keeps a pile of thousands on one GPU linear. */
bool clash_add(Checker *checker, Run *run, const Hold *hold, int64_t amount);
void clash_open(Checker *checker);

/* For the judge. */
void clashes_end_run(Checker *checker, Run *run, const Event *event);
void clashes_destroy(struct Clashes *clashes);
