/* A clash is a set of runs that together seem to take more of something than there is. The finding
 * opens when the newcomer starts. Whether the runs truly overlapped depends on when each one ends
 * and how well that is known, so it is filed, as proven or suspected, or withdrawn, only when the
 * last has ended.
 *
 * clash_begin; clash_add the newcomer, then holders while it returns true; write the checker's
 * draft (place, cause, message, further evidence); clash_open. */
#pragma once

#include "core/checks/check.h"

Draft *clash_begin(Checker *checker, CheckId check, Time start, int64_t capacity);
/* `hold` is NULL where the run takes part through its allocation on a node. It returns false once
 * there are enough runs, which keeps a pile of thousands on one GPU linear. */
bool clash_add(Checker *checker, Run *run, const Hold *hold, int64_t amount);
void clash_open(Checker *checker);

/* The checker calls these. */
void clashes_end_run(Checker *checker, Run *run, const Event *event);
/* A run that gives back some of its GPUs leaves only the clashes on those, or on their node. */
void clashes_end_part(Checker *checker, const RunPart *leaving, const Event *event);
void clashes_destroy(Clashes *clashes);
