/* Notes that give a finding its cause in an administrator's terms, or say why it is in doubt. */
#include "parsers/slurm/run.h"

#define NAME(name) names_text(work->names, name)

static Detail *about(Event *note, const SlurmJob *job, const Telling *telling, bool doubt) {
    note->job = job->id;
    note->run = telling->number;
    note->flags |= doubt ? EVENT_DOUBT : 0;
    return slurm_note_detail(note);
}

static void explain_down(Work *work, const SlurmJob *job, const Telling *telling) {
    const Ending *ending = &telling->ending;
    const Outage *down = ending->down;
    const char *node = NAME(node_at(work, down->node)->name);
    TimeText when = time_of_day(down->from.time);
    Event *note =
        ending->phase == PHASE_NODE_FAIL
            ? slurm_note(work, down->from, CLASH_CHECKS, "job-survived-node-down",
                         "%s was set DOWN at %s, which ended job %s on the controller but not on "
                         "the node; make sure that a node is empty before resuming it",
                         node, when.text, NAME(job->id))
            : slurm_note(
                  work, down->from, CLASH_CHECKS, "node-resumed-while-exiting",
                  "%s was set DOWN at %s and resumed while job %s was exiting, which cleared "
                  "COMPLETING; drain a stuck node instead, or wait until it is empty",
                  node, when.text, NAME(job->id));
    Detail *detail = about(note, job, telling, false);
    detail->node = host_name(work, down->node);
    detail_cite(detail, ending->ordered.ref);
    detail_cite(detail, down->until.ref);
    if (telling->run->lingering)
        detail_cite(detail, telling->run->lingering->at.ref);
    VEC_EACH (other, &job->nodes)
        if (*other != down->node)
            about(slurm_note(work, down->from, CLASH_CHECKS, NULL,
                             "job %s's end is taken from %s; it may have left this node sooner",
                             NAME(job->id), node),
                  job, telling, true)
                ->node = host_name(work, *other);
}

static void explain_end(Work *work, const SlurmJob *job, const Telling *telling) {
    const Ending *ending = &telling->ending;
    Duration outlived = known(ending->ordered) ? ending->gone.time - ending->ordered.time : 0;
    if (ending->phase == PHASE_LOST)
        about(slurm_note(work, ending->ordered, CLASH_CHECKS, "job-lost",
                         "the controller lost its record of job %s, as after a cold start or a "
                         "restore of old state",
                         NAME(job->id)),
              job, telling, false);
    else if (ending->down && outlived > 0)
        explain_down(work, job, telling);
    else if (ending->witnessed && outlived > SAME_MOMENT)
        about(slurm_note(work, ending->ordered, CLASH_CHECKS, "still-exiting",
                         "job %s's processes outlived its end on the controller by %s",
                         NAME(job->id), duration_readable(outlived).text),
              job, telling, false);
}

/* A controller on old state can cancel a job that ended long before, and the node then says
 * nothing. */
static void doubt_unheard_stop(Work *work, const SlurmJob *job, const Telling *telling) {
    const Ending *ending = &telling->ending;
    if (job->nodes.count != 1 || telling->run->stays || telling->run->signal || ending->down ||
        !known(ending->ordered) || !phase_is_stop(ending->phase))
        return;
    const SlurmNode *node = node_at(work, job->nodes.items[0]);
    if (node->log_first < ending->ordered.time - SAME_MOMENT &&
        node->log_last > ending->ordered.time + work->kill_wait)
        about(slurm_note(work, ending->ordered, CLASH_CHECKS, NULL,
                         "%s's log does not show job %s being stopped, so it may have ended sooner",
                         NAME(node->name), NAME(job->id)),
              job, telling, true);
}

static void remark_on_return(Work *work, const SlurmJob *job, const Telling *telling) {
    const Ending *ending = &telling->ending;
    Moment seen = telling->run->seen;
    if (known(ending->ordered) && !phase_is_stop(ending->phase) && known(seen) &&
        seen.time > ending->gone.time + ending->gone.late + SAME_MOMENT)
        about(slurm_note(work, seen, NULL, "stale-state",
                         "the controller took job %s to be running, though it had ended at %s",
                         NAME(job->id), time_of_day(ending->gone.time).text),
              job, telling, false);
}

static void explain_forgetting(Work *work, const SlurmJob *job, const Telling *telling) {
    Moment at = telling->run->forgotten;
    const Restart *restart = NULL;
    VEC_EACH (candidate, &work->site->restarts)
        if (!candidate->of_node && candidate->at.time <= at.time + at.late &&
            candidate->at.time > telling->run->start.time)
            restart = candidate;
    Event *note =
        at.early
            ? slurm_note(work, at, CLASH_CHECKS, "controller-restart",
                         "by %s the controller had forgotten job %s's GPUs, as it does when "
                         "restarted without gpu in GresTypes",
                         time_of_day(at.time).text, NAME(job->id))
            : slurm_note(work, at, CLASH_CHECKS, "controller-restart",
                         "slurmctld restarted at %s without gpu in GresTypes, and forgot job "
                         "%s's GPUs; after such a start, drain the nodes until their jobs end",
                         time_of_day(restart ? restart->at.time : at.time).text, NAME(job->id));
    detail_cite(about(note, job, telling, false), restart ? restart->at.ref : at.ref);
}

/* Whether the run is where its request rules out, by an inventory that may be of another time. */
static bool seems_misplaced(Work *work, const SlurmJob *job, const Request *request) {
    VEC_EACH (node, &job->nodes)
        if (request->only && !names_list_has(work->names, request->only, host_name(work, *node)))
            return true;
    VEC_EACH (piece, &job->pieces) {
        if (!request->types || piece->index == NO_GPU || piece->type)
            continue;
        if (!names_list_has(work->names, request->types,
                            slurm_gpu(work, piece->node, piece->index)->type))
            return true;
    }
    return false;
}

static void explain_placement(Work *work, const SlurmJob *job, const Telling *telling) {
    const SlurmRun *run = telling->run;
    const char *doubt = telling->holding.doubt ? telling->holding.doubt
                        : telling->request && seems_misplaced(work, job, telling->request)
                            ? "the job's request or the nodes' configuration may have changed"
                            : NULL;
    if (doubt)
        about(slurm_note(work, run->start, "ineligible-placement", NULL, "%s", doubt), job, telling,
              true);
}

void slurm_explain_run(Work *work, const SlurmJob *job, const Telling *telling) {
    if (known(telling->run->forgotten) && telling->holding.count != 0)
        explain_forgetting(work, job, telling);
    explain_end(work, job, telling);
    doubt_unheard_stop(work, job, telling);
    remark_on_return(work, job, telling);
    explain_placement(work, job, telling);
}

/* Not every end leaves a line, and sacct shows a lost job as running for good. */
static void doubt_open_run(Work *work, const OpenRun *open) {
    bool named = open->index != NO_GPU;
    const SlurmGpu *gpu = named ? slurm_physical_gpu(work, open->node, open->index) : NULL;
    Time taken = gpu ? gpu->last_start : node_at(work, node_at(work, open->node)->host)->last_start;
    if (taken <= open->seen.time)
        return;
    Event *note = slurm_note(work, open->seen,
                             named ? "double-allocation" : "gpu-overcommit,memory-overcommit", NULL,
                             "job %s has no end on record, and is last seen at %s", NAME(open->job),
                             time_readable(open->seen.time).text);
    note->job = open->job;
    note->run = open->number;
    note->gpu = gpu ? gpu->key : NO_NAME;
    note->flags |= EVENT_DOUBT;
    slurm_note_detail(note)->node = named ? NO_NAME : host_name(work, open->node);
}

static void explain_twin(Work *work, const SlurmNode *node) {
    Name host = node_at(work, node->twin)->name;
    Moment at = {UNDATED, .ref = node->hostname_ref};
    Event *note = slurm_note(work, at, "double-allocation,gpu-overcommit", "two-node-names",
                             "%s and %s are one host (NodeHostname=%s), %s", NAME(host),
                             NAME(node->name), NAME(node->hostname),
                             node->twin_unsure
                                 ? "and without gres.conf their GPUs are taken to be the same"
                                 : "and both offer the same device files; give each its own File=");
    note->flags |= node->twin_unsure ? EVENT_DOUBT : 0;
    slurm_note_detail(note)->node = host;
    note = slurm_note(work, at, "memory-overcommit", "two-node-names",
                      "%s and %s are one host, which may have the memory of both", NAME(host),
                      NAME(node->name));
    note->flags |= EVENT_DOUBT;
    slurm_note_detail(note)->node = host;
}

void slurm_explain_site(Work *work) {
    const Site *site = work->site;
    /* The history must reach this far, or the runs that are open would not be seen to overlap. */
    if (known(work->last_seen))
        slurm_note(work, work->last_seen, NULL, NULL, "the last word on jobs that had not ended");
    VEC_EACH (open, &work->open_runs)
        doubt_open_run(work, open);
    VEC_EACH (id, &work->node_order)
        if (node_at(work, *id)->twin)
            explain_twin(work, node_at(work, *id));
    if (site->config.memory_uncounted.source)
        slurm_note(
            work, (Moment){UNDATED, .ref = site->config.memory_uncounted}, "memory-overcommit",
            "memory-not-reserved",
            "SelectTypeParameters leaves memory out, so Slurm compares each request with the "
            "node alone; set CR_Core_Memory (or CR_CPU_Memory)");
}
