/* Notes that say why a finding about a run is only suspected. choices.c has those about a choice of
 * node or victim. */
#include "parsers/slurm/run.h"

#define NAME(name) names_text(work->names, name)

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

static void doubt_placement(Work *work, const SlurmJob *job, const SettledRun *settled) {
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

/* Not every end leaves a line, and sacct shows a lost job as running for good. */
void slurm_doubt_open_run(Work *work, const OpenRun *open) {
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

void slurm_doubt_run(Work *work, const SlurmJob *job, const SettledRun *settled) {
    doubt_unbalanced_run(work, job, settled);
    doubt_unlogged_stop(work, job, settled);
    doubt_failed_launch(work, job, settled);
    doubt_placement(work, job, settled);
    doubt_unknown_sharing(work, job, settled);
}
