/* When a run ended. The controller records when it ordered the end; only the node knows when the
 * processes were gone. In between the node is COMPLETING and takes no job, unless it is set DOWN.
 */
#include "parsers/slurm/run.h"

/* A step that ends while the controller is away tries again this often. */
#define STEP_RETRY (16 * SECOND)
/* Before the Epilog, slurmd looks for the job's processes each second, and after this long, this
 * often. */
#define EXIT_POLL (10 * SECOND)
#define QUICKEST_REBOOT (2 * MINUTE)

static Moment later_of(Moment a, Moment b) {
    return !known(a) || (known(b) && b.time > a.time) ? b : a;
}

static Moment earlier_of(Moment a, Moment b) {
    return !known(a) || (known(b) && b.time < a.time) ? b : a;
}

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

Moment slurm_left_node(const RunOnNode *on_node, const Ending *ending) {
    if (known(on_node->script_done))
        return on_node->step_done;
    if (known(on_node->epilog)) {
        Moment left = on_node->epilog;
        Duration waited = known(ending->ordered) ? left.time - ending->ordered.time : EXIT_POLL;
        left.early = slack_of(waited < EXIT_POLL ? SECOND - 1 : EXIT_POLL);
        return left;
    }
    return known(ending->ordered) && known(on_node->step_done) && on_node->open_steps <= 0
               ? later_of(ending->ordered, on_node->step_done)
               : (Moment){0};
}

/* Each node is handed on as soon as it is clear, so one end for all must be the first of them. */
static Moment left_nodes(const SlurmJob *job, const SlurmRun *run, Ending *ending) {
    Moment first = {0}, last = {0}, script = {0};
    size_t heard = 0;
    ON_NODES_EACH (on_node, job, run) {
        Moment left = slurm_left_node(on_node, ending);
        script = on_node->batch_done ? on_node->script_done : script;
        if (!known(left))
            continue;
        if (ending->down && ending->down->node == on_node->node)
            return left;
        heard++;
        first = earlier_of(first, left);
        last = later_of(last, left);
    }
    if (heard == 0 || job->nodes.count == 1)
        return first;
    if (heard < job->nodes.count) {
        /* A silent node may have been clear as soon as the script ended or the stop was ordered. */
        Moment soonest = earlier_of(script, ending->ordered);
        first = known(soonest) ? soonest : first;
        ending->exit_seen = false;
    }
    first.late = slack_of(MAX(last.time - first.time, first.late));
    return first;
}

static const Outage *find_down(Work *work, const SlurmJob *job, const SlurmRun *run,
                               const Ending *ending) {
    if (!known(ending->ordered))
        return NULL;
    Time until = ending->ordered.time + (phase_is_stop(ending->phase) ? work->kill_wait : 0);
    /* A step that ended before the node was set DOWN had nothing left to hide. */
    if (run->steps_end)
        until = MIN(until, run->steps_end + SAME_MOMENT);
    if (run->requeued && run->requeued->kind == FACT_REQUEUED)
        until = MIN(until, run->requeued->at.time + SECOND / 10);
    until = MAX(until, run->lingering ? run->lingering->at.time : 0);
    VEC_EACH (node, &job->nodes) {
        Time left = until;
        ON_NODES_EACH (on_node, job, run)
            if (on_node->node == *node && known(slurm_left_node(on_node, ending)))
                left = slurm_left_node(on_node, ending).time;
        const Outage *down = slurm_down_between(work, *node, ending->ordered.time - SECOND, left);
        if (down)
            return down;
    }
    return NULL;
}

/* Nothing kept the next job away, and the processes had KillWait to live once signalled. A node
 * that failed gets the signal only when it is back, and by then a reboot has usually ended them. */
static Time exit_from_down_node(const Work *work, const SlurmRun *run, const Ending *ending,
                                Time sure) {
    const Outage *down = ending->down;
    if (ending->phase != PHASE_NODE_FAIL)
        return MAX(ending->ordered.time + work->kill_wait,
                   run->lingering ? sure + work->kill_wait / 2 : sure);
    if (known(down->until) && down->until.time - down->from.time < QUICKEST_REBOOT)
        return MAX(sure, down->until.time) + work->kill_wait;
    return run->lingering ? sure + work->kill_wait : sure;
}

/* The processes were still there then. A run on several nodes may have been seen on only one of
 * them, which shows nothing of the others unless its end is taken from that node anyway. */
static Moment surely_there(const SlurmJob *job, const Ending *ending) {
    bool is_seen_there = job->nodes.count <= 1 || ending->down;
    return is_seen_there ? later_of(ending->ordered, ending->seen) : ending->ordered;
}

/* Gives how much longer than that the processes can have lived. */
static int32_t longest_exit(const Work *work, const SlurmRun *run, const Ending *ending) {
    /* A request to kill that nothing confirms may have been a mere signal. */
    bool is_confirmed = run->stop || run->ending || run->signal;
    bool may_have_missed_signal = ending->phase == PHASE_LOST || ending->down;
    return is_confirmed && !may_have_missed_signal ? slack_of(work->kill_wait + SECOND)
                                                   : UNKNOWN_SLACK;
}

/* Gives the best sign of when a stopped run left, starting from the time that is sure. */
static Moment likeliest_exit(const Work *work, const SlurmJob *job, const SlurmRun *run,
                             const Ending *ending, Moment sure) {
    bool one_node = job->nodes.count <= 1;
    Moment gone = sure;
    gone.late = longest_exit(work, run, ending);

    bool node_was_told_to_kill = run->aborted && (one_node || ending->down);
    if (node_was_told_to_kill) {
        gone.late = slack_of(work->kill_wait);
        return gone;
    }
    if (ending->down) {
        gone.time = exit_from_down_node(work, run, ending, sure.time);
        return gone;
    }
    /* The signs below come when the last node is clear, and say nothing of the first. */
    if (!one_node)
        return gone;

    bool requeued_since = run->requeued && run->requeued->at.time >= sure.time;
    if (requeued_since)
        return run->requeued->at;
    bool last_step_ended_since = run->steps_end + REST_OF_SECOND >= sure.time;
    if (last_step_ended_since) {
        gone.time = MAX(sure.time, run->steps_end);
        gone.late = REST_OF_SECOND;
    }
    return gone;
}

/* No node says when a stopped run left. Its lower bound goes back to what is sure, so that the
 * guess can make a finding suspected but never proven. */
static Moment estimate_exit(const Work *work, const SlurmJob *job, const SlurmRun *run,
                            const Ending *ending) {
    Moment sure = surely_there(job, ending);
    Moment gone = likeliest_exit(work, job, run, ending, sure);
    gone.early = slack_of(MAX(gone.time - sure.time, gone.early));
    return gone;
}

/* The controller requeues a job once it has left its last node, and it may have left the first up
 * to KillWait sooner. */
static Moment exit_before_requeue(const Work *work, const SlurmJob *job, const SlurmRun *run,
                                  const Ending *ending) {
    Duration lead = job->nodes.count > 1 ? work->kill_wait : 0;
    Moment gone = run->requeued->at;
    gone.time = MAX(gone.time - lead, run->start.time);
    gone.early = slack_of(MIN(work->kill_wait - lead, gone.time - ending->seen.time));
    gone.late = slack_of(lead + gone.late);
    return gone;
}

/* Where only its nodes know the run, it lasts no longer than its steps are seen to. */
static bool has_only_finished_steps(const SlurmJob *job, const SlurmRun *run) {
    ON_NODES_EACH (on_node, job, run)
        if (on_node->open_steps > 0)
            return false;
    return run->on_nodes && !run->nodes;
}

/* No source orders its end, but it may be over all the same. */
static Moment exit_without_order(const Work *work, const SlurmJob *job, const SlurmRun *run,
                                 const Ending *ending) {
    if (run->requeued)
        return exit_before_requeue(work, job, run, ending);
    bool runs_again = run + 1 < job->runs.items + job->runs.count;
    bool left_the_polls = run->next_poll && run->next_poll != FOREVER;
    return run_settle_end(&(OpenEnd){.seen = ending->seen,
                                     .over_by = left_the_polls ? run->next_poll + SECOND : FOREVER,
                                     .is_followed = !runs_again && !run->next_poll &&
                                                    !has_only_finished_steps(job, run)});
}

/* A job that ends while the controller is away is recorded when it is back. */
static void allow_for_restart(const Work *work, const SlurmRun *run, Moment *gone) {
    VEC_EACH (restart, &work->site->restarts)
        if (!restart->of_node && restart->at.time > run->start.time &&
            restart->at.time <= gone->time + REST_OF_SECOND &&
            gone->time - restart->at.time < STEP_RETRY)
            gone->early =
                MAX(gone->early,
                    slack_of(gone->time - MAX(restart->quiet_since.time, run->start.time)));
}

static Moment last_seen(const SlurmJob *job, const SlurmRun *run, const Ending *ending) {
    Moment seen = later_of(run->start, known(ending->ordered) ? (Moment){0} : run->seen);
    seen = later_of(later_of(seen, at_or_none(run->lingering)), at_or_none(run->aborted));
    ON_NODES_EACH (on_node, job, run)
        seen = later_of(later_of(seen, on_node->launched), on_node->step_done);
    return later_of(seen, at_or_none(run->signal));
}

Ending slurm_run_ending(Work *work, const SlurmJob *job, const SlurmRun *run) {
    Ending ending = find_order(run);
    ending.seen = last_seen(job, run, &ending);
    ending.down = find_down(work, job, run, &ending);
    ending.exit_seen = true;
    Moment left = left_nodes(job, run, &ending);
    bool by_itself = known(ending.ordered) && !phase_is_stop(ending.phase);
    ending.exit_seen = by_itself || (ending.exit_seen && known(left));
    if (by_itself && (!known(left) || llabs(left.time - ending.ordered.time) <= SECOND)) {
        ending.gone = ending.ordered;
    } else if (known(left)) {
        ending.gone = left;
        ending.on_node_clock = true;
        /* Within a second, the two hosts' clocks may put an orderly handover either way round. */
        ending.gone.early = MAX(left.early, REST_OF_SECOND - MIN(left.late, REST_OF_SECOND));
    } else if (known(ending.ordered)) {
        ending.gone = estimate_exit(work, job, run, &ending);
    } else {
        ending.gone = exit_without_order(work, job, run, &ending);
    }
    if (by_itself)
        allow_for_restart(work, run, &ending.gone);
    /* Which nodes it gave up is not logged, so what it held from then on is not known. */
    if (run->shrunk &&
        (!known(ending.gone) || run->shrunk->at.time < ending.gone.time - SAME_MOMENT)) {
        ending = (Ending){.gone = run->shrunk->at, .seen = ending.seen, .phase = PHASE_RESIZED};
        ending.gone.late = UNKNOWN_SLACK;
    }
    if (known(ending.gone))
        ending.gone.time = MAX(ending.gone.time, run->start.time);
    return ending;
}
