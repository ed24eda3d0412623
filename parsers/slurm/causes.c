/* Notes that give a finding its cause in an administrator's terms, or say why it is in doubt. */
#include "parsers/slurm/run.h"

#define NAME(name) names_text(work->names, name)
/* Signs of two primaries that come later than this are not put down to that takeover. */
#define LONGEST_SPLIT HOUR

static Event note_on(const SlurmJob *job, const SettledRun *settled, Moment at) {
    return run_event(EVENT_NOTE, job->id, settled->number, at);
}

static Event in_doubt(Event note) {
    note.flags |= EVENT_DOUBT;
    return note;
}

static void explain_down(Work *work, const SlurmJob *job, const SettledRun *settled,
                         const Ending *ending) {
    const Outage *down = ending->down;
    const char *node = NAME(node_at(work, down->node)->name);
    TimeText when = time_of_day(down->from.time);
    Event note = note_on(job, settled, down->from);
    Detail *detail;
    if (ending->phase == PHASE_NODE_FAIL)
        detail = emit_note(work->reconciler, note, CLASH_CHECKS, "job-survived-node-down",
                           "%s was set DOWN at %s, which ended job %s on the controller but not on "
                           "the node; make sure that a node is empty before resuming it",
                           node, when.text, NAME(job->id));
    else
        detail =
            emit_note(work->reconciler, note, CLASH_CHECKS, "node-resumed-while-exiting",
                      "%s was set DOWN at %s and resumed while job %s was exiting, which cleared "
                      "COMPLETING; drain a stuck node instead, or wait until it is empty",
                      node, when.text, NAME(job->id));
    detail->node = host_name(work, down->node);
    detail_cite(detail, ending->ordered.ref);
    detail_cite(detail, down->until.ref);
    if (settled->run->lingering)
        detail_cite(detail, settled->run->lingering->at.ref);
}

static void explain_exit(Work *work, const SlurmJob *job, const SettledRun *settled,
                         const Ending *exit) {
    Duration outlived = known(exit->ordered) ? exit->gone.time - exit->ordered.time : 0;
    Detail *detail = NULL;
    if (exit->phase == PHASE_LOST) {
        if (exit == job->exits.items)
            emit_note(work->reconciler, note_on(job, settled, exit->ordered), CLASH_CHECKS,
                      "job-lost",
                      "the controller lost its record of job %s, as after a cold start or a "
                      "restore of old state",
                      NAME(job->id));
    } else if (exit->down && outlived > 0) {
        explain_down(work, job, settled, exit);
    } else if (exit->exit_missing) {
        Moment last = {exit->gone.time - exit->gone.early, .ref = exit->gone.ref};
        detail = emit_note(
            work->reconciler, note_on(job, settled, last), CLASH_CHECKS, "exit-not-seen",
            "job %s was told to stop, and the node's log does not show its processes leaving",
            NAME(job->id));
    } else if (exit->exit_seen && outlived > SAME_MOMENT) {
        detail = emit_note(work->reconciler, note_on(job, settled, exit->ordered), CLASH_CHECKS,
                           "still-exiting",
                           "job %s's processes outlived its end on the controller by %s",
                           NAME(job->id), duration_readable(outlived).text);
    }
    if (detail && job->nodes.count > 1)
        detail->node = host_name(work, exit->node);
    if (exit->exit_missing && settled->holding.count != 0)
        slurm_count_imbalance(work, IMBALANCE_MISSING_EXIT, job->id, exit->gone.ref);
}

/* Two controllers each have their own picture of the cluster, until one of them shuts down. */
static void explain_split_brain(Work *work, const SlurmJob *job, const SettledRun *settled) {
    const Failover *takeover = NULL;
    Time start = settled->run->start.time,
         end = known(settled->ending.gone) ? settled->ending.gone.time : FOREVER;
    VEC_EACH (sign, &work->site->failovers) {
        takeover = sign->two_primaries ? takeover : sign;
        bool follows_takeover = takeover && sign->at.time - takeover->at.time < LONGEST_SPLIT;
        Time from = follows_takeover ? takeover->at.time : sign->at.time;
        if (!sign->two_primaries || end < from || start > sign->at.time)
            continue;
        Moment at = {MAX(start, from), .ref = sign->at.ref};
        Detail *detail =
            emit_note(work->reconciler, note_on(job, settled, at), CLASH_CHECKS, "split-brain",
                      "two controllers were running as primary at %s, and neither knew of the "
                      "other's jobs; stop a stalled primary before the backup takes over",
                      time_of_day(sign->at.time).text);
        if (follows_takeover)
            detail_cite(detail, takeover->at.ref);
        return;
    }
}

static void doubt_unbalanced_run(Work *work, const SlurmJob *job, const SettledRun *settled) {
    const SlurmRun *run = settled->run;
    if (settled->holding.count == 0)
        return;
    bool after_unknown_line = false;
    VEC_EACH (exit, &job->exits)
        after_unknown_line |= exit->after_unknown_line;
    if (after_unknown_line) {
        slurm_count_imbalance(work, IMBALANCE_UNKNOWN_LINE, job->id, run->unknown->at.ref);
        Event note = note_on(job, settled, run->unknown->at);
        emit_note(work->reconciler, known(settled->ending.gone) ? note : in_doubt(note),
                  CLASH_CHECKS, NULL,
                  "a line about job %s is not understood, and may have changed what it held",
                  NAME(job->id));
    }
    if (run->contradiction.source) {
        slurm_count_imbalance(work, IMBALANCE_CONTRADICTION, job->id, run->contradiction);
        emit_note(
            work->reconciler,
            in_doubt(note_on(job, settled, (Moment){run->start.time, .ref = run->contradiction})),
            CLASH_CHECKS ",ineligible-placement", NULL, "the records of job %s cannot all be right",
            NAME(job->id));
    }
    if (run->was_updated && !run->has_final_request)
        emit_note(work->reconciler, in_doubt(note_on(job, settled, run->start)),
                  "memory-overcommit", NULL,
                  "the request of job %s was changed after its submission", NAME(job->id));
}

/* A controller on old state can cancel a job that ended long before, and the node then says
 * nothing. */
static void doubt_unlogged_stop(Work *work, const SlurmJob *job, const SettledRun *settled) {
    const Ending *ending = &settled->ending;
    if (job->nodes.count != 1 || settled->run->on_nodes || settled->run->signal || ending->down ||
        !known(ending->ordered) || !phase_is_stop(ending->phase))
        return;
    const SlurmNode *node = node_at(work, job->nodes.items[0]);
    if (node->log_first < ending->ordered.time - SAME_MOMENT &&
        node->log_last > ending->ordered.time + work->kill_wait)
        emit_note(work->reconciler, in_doubt(note_on(job, settled, ending->ordered)), CLASH_CHECKS,
                  NULL, "%s's log does not show job %s being stopped, so it may have ended sooner",
                  NAME(node->name), NAME(job->id));
}

/* A job whose launch fails is put back at once, and never touches its GPUs. */
static void doubt_failed_launch(Work *work, const SlurmJob *job, const SettledRun *settled) {
    const Ending *ending = &settled->ending;
    bool was_put_back = ending->phase == PHASE_REQUEUED && known(ending->gone);
    if (was_put_back && is_near(ending->gone.time, settled->run->start.time))
        emit_note(work->reconciler, in_doubt(note_on(job, settled, ending->gone)), CLASH_CHECKS,
                  NULL, "job %s was requeued as it started, so its launch may have failed",
                  NAME(job->id));
}

static void remark_on_return(Work *work, const SlurmJob *job, const SettledRun *settled) {
    const Ending *ending = &settled->ending;
    Moment seen = settled->run->seen;
    if (known(ending->ordered) && !phase_is_stop(ending->phase) && known(seen) &&
        seen.time > ending->gone.time + ending->gone.late + SAME_MOMENT)
        emit_note(work->reconciler, note_on(job, settled, seen), NULL, "stale-state",
                  "the controller took job %s to be running, though it had ended at %s",
                  NAME(job->id), time_of_day(ending->gone.time).text);
}

static void explain_forgetting(Work *work, const SlurmJob *job, const SettledRun *settled) {
    Moment at = settled->run->forgotten;
    const Restart *restart = NULL;
    VEC_EACH (candidate, &work->site->restarts)
        if (!candidate->of_node && candidate->at.time <= at.time + at.late &&
            candidate->at.time > settled->run->start.time)
            restart = candidate;
    bool is_from_poll = at.early > 0;
    Event note = note_on(job, settled, at);
    Detail *detail =
        is_from_poll
            ? emit_note(work->reconciler, note, CLASH_CHECKS, "controller-restart",
                        "by %s the controller had forgotten job %s's GPUs, as it does when "
                        "restarted without gpu in GresTypes",
                        time_of_day(at.time).text, NAME(job->id))
            : emit_note(work->reconciler, note, CLASH_CHECKS, "controller-restart",
                        "slurmctld restarted at %s without gpu in GresTypes, and forgot job "
                        "%s's GPUs; after such a start, drain the nodes until their jobs end",
                        time_of_day(restart ? restart->at.time : at.time).text, NAME(job->id));
    detail_cite(detail, restart ? restart->at.ref : at.ref);
}

/* Whether the run is where its request rules out, by an inventory or a request that may be of
 * another time. */
static bool seems_misplaced(Work *work, const SlurmJob *job, const SettledRun *settled) {
    const Request *request = settled->request;
    bool is_final = settled->run->has_final_request || settled->run->has_logged_final_request;
    bool has_too_few =
        settled->holding.count != UNKNOWN_COUNT && settled->holding.count < request->gpus;
    if (has_too_few && !is_final && !settled->run->accounted)
        return true;
    VEC_EACH (node, &job->nodes)
        if (request->only && !names_list_has(work->names, request->only, host_name(work, *node)))
            return true;
    VEC_EACH (granted, &job->grant_items) {
        if (!request->types || granted->index == NO_GPU || (granted->type && is_final))
            continue;
        const SlurmGpu *gpu = slurm_gpu(work, granted->node, granted->index);
        if ((gpu->type_varies && !granted->type) ||
            !names_list_has(work->names, request->types, granted->type ? granted->type : gpu->type))
            return true;
    }
    return false;
}

static void explain_placement(Work *work, const SlurmJob *job, const SettledRun *settled) {
    const SlurmRun *run = settled->run;
    const char *doubt = settled->holding.doubt ? settled->holding.doubt
                        : settled->request && seems_misplaced(work, job, settled)
                            ? "the job's request or the nodes' configuration may have changed"
                            : NULL;
    if (doubt)
        emit_note(work->reconciler, in_doubt(note_on(job, settled, run->start)),
                  "ineligible-placement", NULL, "%s", doubt);
}

/* A better source has replaced the Prolog's grant by now, and gres/gpu in AllocTRES settles it. */
static void doubt_unknown_sharing(Work *work, const SlurmJob *job, const SettledRun *settled) {
    bool maybe_shared = false;
    VEC_EACH (granted, &job->grant_items)
        maybe_shared = maybe_shared || granted->maybe_shared;
    if (maybe_shared && !settled->run->allocated.gpus)
        emit_note(work->reconciler, in_doubt(note_on(job, settled, settled->run->start)),
                  "double-allocation,gpu-overcommit", NULL,
                  "the Prolog could not tell whether job %s had whole GPUs or shares",
                  NAME(job->id));
}

void slurm_explain_run(Work *work, const SlurmJob *job, const SettledRun *settled) {
    if (known(settled->run->forgotten) && settled->holding.count != 0)
        explain_forgetting(work, job, settled);
    explain_split_brain(work, job, settled);
    VEC_EACH (exit, &job->exits)
        explain_exit(work, job, settled, exit);
    doubt_unbalanced_run(work, job, settled);
    slurm_doubt_choices(work, job, settled);
    doubt_unlogged_stop(work, job, settled);
    doubt_failed_launch(work, job, settled);
    remark_on_return(work, job, settled);
    explain_placement(work, job, settled);
    doubt_unknown_sharing(work, job, settled);
}

/* Not every end leaves a line, and sacct shows a lost job as running for good. */
static void doubt_open_run(Work *work, const OpenRun *open) {
    bool named = open->index != NO_GPU;
    const SlurmGpu *gpu = named ? slurm_physical_gpu(work, open->node, open->index) : NULL;
    Time taken = gpu ? gpu->last_start : node_at(work, node_at(work, open->node)->host)->last_start;
    if (taken <= open->seen.time)
        return;
    Event note = in_doubt(run_event(EVENT_NOTE, open->job, open->number, open->seen));
    note.gpu = gpu ? gpu->key : NO_NAME;
    emit_note(work->reconciler, note,
              named ? "double-allocation" : "gpu-overcommit,memory-overcommit", NULL,
              "job %s has no end on record, and is last seen at %s", NAME(open->job),
              time_readable(open->seen.time).text)
        ->node = named ? NO_NAME : host_name(work, open->node);
}

static void explain_alias(Work *work, const SlurmNode *node) {
    Name host = node_at(work, node->alias_of)->name;
    Event note = event_of(EVENT_NOTE, (Moment){UNDATED, .ref = node->hostname_ref});
    const char *detail = "and both offer the same device files; give each its own File=, and set "
                         "ConstrainDevices=yes";
    if (node->alias_unsure)
        detail = "and without gres.conf their GPUs are taken to be the same";
    if (node->alias_unconfined)
        detail = "and both number their GPUs from 0, so their own File= lists keep jobs apart only "
                 "with task/cgroup and ConstrainDevices=yes";
    emit_note(work->reconciler,
              node->alias_unsure || node->alias_unconfined ? in_doubt(note) : note,
              "double-allocation,gpu-overcommit",
              node->alias_unconfined ? "devices-not-confined" : "two-node-names",
              "%s and %s are one host (NodeHostname=%s), %s", NAME(host), NAME(node->name),
              NAME(node->hostname), detail)
        ->node = host;
    emit_note(work->reconciler, in_doubt(note), "memory-overcommit", "two-node-names",
              "%s and %s are one host, which may have the memory of both", NAME(host),
              NAME(node->name))
        ->node = host;
}

void slurm_explain_site(Work *work) {
    const Site *site = work->site;
    /* The history must reach this far, or the runs that are open would not be seen to overlap. */
    if (known(work->last_seen))
        emit_note(work->reconciler, event_of(EVENT_NOTE, work->last_seen), NULL, NULL,
                  "the jobs that had not ended were last seen now");
    VEC_EACH (open, &work->open_runs)
        doubt_open_run(work, open);
    VEC_EACH (id, &work->node_order)
        if (node_at(work, *id)->alias_of)
            explain_alias(work, node_at(work, *id));
    if (site->config.memory_uncounted.source)
        emit_note(work->reconciler,
                  event_of(EVENT_NOTE, (Moment){UNDATED, .ref = site->config.memory_uncounted}),
                  "memory-overcommit", "memory-not-reserved",
                  "SelectTypeParameters leaves memory out, so Slurm compares each request with the "
                  "node alone; set CR_Core_Memory (or CR_CPU_Memory)");
}
