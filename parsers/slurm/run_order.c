/* When and why the controller ended a run, by the best source that says so. */
#include "parsers/slurm/run.h"

static Moment at_or_none(const JobFact *fact) {
    return fact ? fact->at : (Moment){0};
}

static Ending ordered_at(Moment at, Phase phase) {
    return (Ending){.ordered = at, .phase = phase};
}

/* Gives the controller's line on the run's end, unless a record shows that it ended sooner by
 * itself. After a restore of old state, a job can end twice. */
static const JobFact *logged_end(const SlurmRun *run) {
    const JobFact *logged = run->complete ? run->complete : run->stop;
    const JobRecord *record = run->ending;
    bool ended_sooner = logged && record && !phase_is_stop(record->phase) &&
                        record->end.time < logged->at.time - SAME_MOMENT;
    return ended_sooner ? NULL : logged;
}

/* A record of the same end says more exactly how the job completed. */
static Phase completed_as(const SlurmRun *run) {
    const JobRecord *record = run->ending;
    if (record && is_near(run->complete->at.time, record->end.time) &&
        !phase_is_stop(record->phase))
        return record->phase;
    return run->failed ? PHASE_FAILED : PHASE_COMPLETED;
}

/* A request to kill counts unless the job is seen running, or is signalled, well after it. */
static bool kill_took_effect(const SlurmRun *run) {
    return run->kill && run->seen.time <= run->kill->at.time + SAME_MOMENT &&
           (!run->signal || is_near(run->signal->at.time, run->kill->at.time));
}

/* Gives when and why the controller ended the run, from the best source that says so. */
static Ending find_order(const SlurmRun *run) {
    const JobFact *logged = logged_end(run);
    if (logged)
        return ordered_at(logged->at, logged == run->stop ? logged->phase : completed_as(run));
    const JobRecord *record = run->ending;
    if (record && run->kill && is_near(run->kill->at.time, record->end.time))
        return ordered_at(run->kill->at, record->phase);
    if (record)
        return ordered_at(moment_of(record->end, record->ref), record->phase);
    if (kill_took_effect(run))
        return ordered_at(run->kill->at, PHASE_CANCELLED);
    if (run->signal)
        return ordered_at(run->signal->at, run->signal->phase);
    if (run->aborted)
        return ordered_at(run->aborted->at, PHASE_LOST);
    return (Ending){.phase = run->requeued ? PHASE_REQUEUED : PHASE_UNKNOWN};
}

static Moment last_seen(const SlurmJob *job, const SlurmRun *run, const Ending *ending) {
    Moment seen = later_of(run->start, known(ending->ordered) ? (Moment){0} : run->seen);
    seen = later_of(later_of(seen, at_or_none(run->lingering)), at_or_none(run->aborted));
    ON_NODES_EACH (on_node, job, run)
        seen = later_of(later_of(seen, on_node->launched), on_node->step_done);
    return later_of(seen, at_or_none(run->signal));
}

Ending slurm_run_order(const SlurmJob *job, const SlurmRun *run) {
    Ending order = find_order(run);
    order.seen = last_seen(job, run, &order);
    return order;
}
