/* This file gives each finding its users, and the GPU hours that it spoiled:
 *
 *     a GPU that was shared, leaked or used unknown to the scheduler   the finding's length
 *     a wrong preemption                                               the victims' runs
 *     a wrong placement                                                that run
 *
 * Other faults spoil no GPU time by themselves. What an overcommit of memory cost is unknown, and
 * so is how much of a victim's work a checkpoint saved. */
#pragma once

#include "core/checks/check.h"

static inline void impact_see_submit(Checker *checker, const Event *event) {
    NameTable *users = &checker->impact.user_of_job;
    if (event->request->user || event->job < users->count)
        name_table_set(users, event->job, event->request->user);
}

static inline Name impact_user(const Checker *checker, Name job) {
    return name_table_get(&checker->impact.user_of_job, job);
}

/* It names the users of the draft's parties, and watches the run that the draft may spoil. */
void impact_see_draft(Checker *checker);
/* `event` is NULL for a run that outlasts the history. */
void impact_end_run(Checker *checker, const Run *run, const Event *event);
/* It sets the GPU hours of every finding in the result. */
void impact_conclude(Checker *checker);
void impact_free(ImpactRecord *impact);
