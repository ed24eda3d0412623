/* When a run left a node. The controller records when it ordered the end; only the node knows when
 * the processes were gone. In between the node is COMPLETING and takes no job, unless it is set
 * DOWN.
 */
#include "parsers/slurm/run.h"

/* A step that ends while the controller is away tries again this often. */
#define STEP_RETRY (16 * SECOND)
/* Before the Epilog, slurmd looks for the job's processes each second, and after this long, this
 * often. */
#define EXIT_POLL (10 * SECOND)
#define QUICKEST_REBOOT (2 * MINUTE)
/* Slurm gives up on a step within minutes and says so. After this long, the line was lost. */
#define LONGEST_UNSEEN_EXIT HOUR

static Moment later_of(Moment a, Moment b) {
    return !known(a) || (known(b) && b.time > a.time) ? b : a;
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

/* Gives when the run had left that node, if the node says so. */
static Moment left_node(const RunOnNode *on_node, const Ending *ending) {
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

/* Only the controller knows that a job gave a node back. It never gives up that of its script. */
static bool may_have_given_back(const SlurmJob *job, const SlurmRun *run,
                                const RunOnNode *on_node) {
    bool has_other_nodes = job->nodes.count > 1 || on_node->unheard;
    return !run->nodes && has_other_nodes && !on_node->opened[LAUNCH_BATCH];
}

/* A resize kills the tasks on the node, but the extern step and the Epilog may wait for the job's
 * end. */
static Moment allow_for_resize(const RunOnNode *on_node, Moment left) {
    if (!known(on_node->script_done) && !known(on_node->epilog)) {
        Moment last_step = on_node->step_done;
        last_step.late = slack_of(left.time - last_step.time + left.late);
        left = last_step;
    }
    Time sure =
        on_node->unheard ? on_node->unheard : MAX(on_node->launched.time, on_node->tasks_done);
    left.early = MAX(left.early, slack_of(left.time - sure));
    return left;
}

static const Outage *find_down(Work *work, const SlurmRun *run, const Ending *ending, Moment left) {
    if (!known(ending->ordered) || !ending->node)
        return NULL;
    Time until = ending->ordered.time + (phase_is_stop(ending->phase) ? work->kill_wait : 0);
    /* A step that ended before the node was set DOWN had nothing left to hide. */
    if (run->steps_end)
        until = MIN(until, run->steps_end + SAME_MOMENT);
    if (run->requeued && run->requeued->kind == FACT_REQUEUED)
        until = MIN(until, run->requeued->at.time + SECOND / 10);
    until = MAX(until, run->lingering ? run->lingering->at.time : 0);
    return slurm_down_between(work, ending->node, ending->ordered.time - SECOND,
                              known(left) ? left.time : until);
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

/* The processes were taken to be there then. A run on several nodes may have been seen on only one
 * of them, which shows nothing of the others unless its end is taken from that node anyway. */
static Moment surely_there(const SlurmJob *job, const Ending *ending) {
    bool is_seen_there = job->nodes.count <= 1 || ending->down;
    return is_seen_there ? later_of(ending->ordered, ending->seen) : ending->ordered;
}

/* A request to kill that nothing confirms may have been a mere signal, or have found the job over.
 */
static bool is_confirmed(const SlurmRun *run) {
    return run->stop || run->ending || run->signal;
}

/* A job that is over can still be requeued, and after a crash of the controller cancelled too. The
 * row then gets that time as its end. Only a log of the whole run rules this out. */
static bool may_have_ended_before_order(const SlurmRun *run, const Ending *ending) {
    bool is_by_hand = ending->phase == PHASE_CANCELLED || ending->phase == PHASE_REQUEUED;
    return is_by_hand && !run->logged && !run->stop;
}

/* Gives how much longer than that the processes can have lived. */
static int32_t longest_exit(const Work *work, const SlurmRun *run, const Ending *ending) {
    bool may_have_missed_signal = ending->phase == PHASE_LOST || ending->down;
    return is_confirmed(run) && !may_have_missed_signal ? slack_of(work->kill_wait + SECOND)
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
    bool script_ended_first = ending->phase == PHASE_REQUEUED && run->steps_end &&
                              run->steps_end < sure.time - SAME_MOMENT;
    if (script_ended_first) {
        gone.time = run->steps_end;
        gone.late = slack_of(sure.time - run->steps_end + gone.late);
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
    /* The controller also stops a job on finding that its node no longer has it. */
    bool may_have_ended =
        !is_confirmed(run) ||
        (!run->signal && (ending->phase == PHASE_ABORTED || ending->phase == PHASE_LOST ||
                          may_have_ended_before_order(run, ending)));
    if (may_have_ended)
        sure = later_of(ending->seen, run->seen.time < sure.time ? run->seen : (Moment){0});
    gone.early = slack_of(MAX(gone.time - sure.time, gone.early));
    return gone;
}

/* The controller requeues a job once it has left its last node, and it may have left the first up
 * to KillWait sooner. But a job that ended long ago can be requeued too. */
static Moment exit_before_requeue(const Work *work, const SlurmJob *job, const SlurmRun *run,
                                  const Ending *ending) {
    Duration lead = job->nodes.count > 1 ? work->kill_wait : 0;
    Moment gone = run->requeued->at;
    gone.time = MAX(gone.time - lead, run->start.time);
    gone.early = slack_of(gone.time - ending->seen.time);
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
    /* A node repeats its report until it is heard, so the run may have ended long before. */
    if (run->stray_end)
        return (Moment){run->stray_end->at.time,
                        slack_of(run->stray_end->at.time - ending->seen.time), 0,
                        run->stray_end->at.ref};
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

Ending slurm_run_order(const SlurmJob *job, const SlurmRun *run) {
    Ending order = find_order(run);
    order.seen = last_seen(job, run, &order);
    return order;
}

/* Gives the node's first restart after that time, or FOREVER. A reboot ends every process. */
static Time next_restart(const Work *work, NodeId node, Time time) {
    VEC_EACH (restart, &work->site->restarts)
        if (restart->of_node && restart->node == node && restart->at.time > time)
            return restart->at.time;
    return FOREVER;
}

/* The node gave up on the run's processes, or its log shows the signal and goes on with no exit.
 * The result is how long they may have lived, and is unknown if neither is so. */
static Moment missing_exit(const Work *work, const SlurmRun *run, const Ending *ending,
                           const RunOnNode *on_node) {
    if (!on_node)
        return (Moment){0};
    bool is_unkillable = known(on_node->unkillable);
    bool lacks_exit = run->signal && run->signal->node == ending->node &&
                      !known(on_node->script_done) && !known(on_node->epilog) &&
                      on_node->open_steps > 0;
    if (!is_unkillable && !lacks_exit)
        return (Moment){0};
    Moment sure = is_unkillable ? on_node->unkillable : run->signal->at, gone = sure;
    Time heard_until = is_unkillable ? node_at(work, ending->node)->log_last
                                     : work->site->logs.items[sure.ref.source].last;
    gone.time = MIN(heard_until, next_restart(work, ending->node, sure.time));
    if (!is_unkillable)
        gone.time = MIN(gone.time, sure.time + LONGEST_UNSEEN_EXIT);
    gone.early = slack_of(gone.time - sure.time);
    gone.late = UNKNOWN_SLACK;
    return gone.time > sure.time + SAME_MOMENT ? gone : (Moment){0};
}

static Moment script_exit(const SlurmJob *job, const SlurmRun *run) {
    ON_NODES_EACH (on_node, job, run)
        if (on_node->batch_done)
            return on_node->script_done;
    return (Moment){0};
}

/* No source orders the run's end, and this node does not show its own. */
static Moment exit_by_other_signs(const Work *work, const SlurmJob *job, const SlurmRun *run,
                                  const Ending *ending, const RunOnNode *on_node) {
    /* The job may have given this node back since its last step there. */
    if (on_node && may_have_given_back(job, run, on_node) && on_node->open_steps <= 0 &&
        known(on_node->step_done))
        return allow_for_resize(
            on_node, run_settle_end(&(OpenEnd){.seen = on_node->step_done, .over_by = FOREVER}));
    Moment script = script_exit(job, run);
    if (known(script)) {
        Time seen =
            on_node ? MAX(on_node->launched.time, on_node->step_done.time) : run->start.time;
        script.early = run->nodes ? script.early : slack_of(script.time - seen);
        script.late = slack_of(work->kill_wait);
        return script;
    }
    return exit_without_order(work, job, run, ending);
}

/* The line may have ended the run, or moved it. Only the node, or a later poll, can show otherwise.
 */
static void allow_for_unknown_line(const SlurmRun *run, Ending *ending) {
    Time end = known(ending->ordered) ? ending->ordered.time : ending->gone.time;
    if (!run->unknown || run->unknown->at.time < run->seen.time ||
        (known(ending->gone) && run->unknown->at.time >= end - SAME_MOMENT))
        return;
    ending->after_unknown_line = true;
    if (known(ending->gone))
        ending->gone.early =
            MAX(ending->gone.early, slack_of(ending->gone.time - run->unknown->at.time));
}

Ending slurm_exit_from(Work *work, const SlurmJob *job, const SlurmRun *run, Ending order,
                       NodeId node, const RunOnNode *on_node) {
    Ending ending = order;
    ending.node = node;
    Moment missing = missing_exit(work, run, &ending, on_node);
    Moment left = on_node && !known(missing) ? left_node(on_node, &ending) : (Moment){0};
    if (known(left) && may_have_given_back(job, run, on_node))
        left = allow_for_resize(on_node, left);
    if (known(left) && on_node->unheard && !on_node->batch_done)
        left.early = MAX(left.early, slack_of(left.time - on_node->unheard));
    bool by_itself = known(ending.ordered) && !phase_is_stop(ending.phase);
    ending.down = find_down(work, run, &ending, left);
    ending.exit_seen = !known(missing) && (by_itself || known(left));
    if (known(missing)) {
        ending.gone = missing;
        ending.exit_missing = ending.on_node_clock = true;
    } else if (by_itself && (!known(left) || llabs(left.time - ending.ordered.time) <= SECOND)) {
        /* The controller may hear of the end late, and the script's own node knows better. */
        Moment script = known(left) ? (Moment){0} : script_exit(job, run);
        ending.gone =
            known(script) && script.time < ending.ordered.time - SECOND ? script : ending.ordered;
    } else if (known(left)) {
        ending.gone = left;
        ending.on_node_clock = true;
        /* Within a second, the two hosts' clocks may put an orderly handover either way round. */
        ending.gone.early = MAX(left.early, REST_OF_SECOND - MIN(left.late, REST_OF_SECOND));
    } else if (known(ending.ordered)) {
        ending.gone = estimate_exit(work, job, run, &ending);
    } else {
        ending.gone = exit_by_other_signs(work, job, run, &ending, on_node);
    }
    if (by_itself)
        allow_for_restart(work, run, &ending.gone);
    if (!known(left) && !known(missing))
        allow_for_unknown_line(run, &ending);
    if (known(ending.gone))
        ending.gone.time = MAX(ending.gone.time, run->start.time);
    return ending;
}
