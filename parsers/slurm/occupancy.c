/* What a run means for its nodes, and for the steps that follow all jobs. */
#include "parsers/slurm/run.h"

static Time latest_end(const Ending *ending) {
    return !known(ending->gone) || ending->gone.late == UNKNOWN_SLACK
               ? FOREVER
               : ending->gone.time + ending->gone.late;
}

/* With NO_GPU, of the node as a whole. */
static void record_place(Work *work, const SlurmJob *job, const SettledRun *settled,
                         NodeInterval interval) {
    const SlurmRun *run = settled->run;
    if (node_at(work, interval.node)->watched)
        vec_push(&work->intervals, interval);
    /* Where the log shows why its GPUs were given out again, its silence needs no other reading. */
    if (!known(settled->ending.gone) && !(run->logged && known(run->forgotten)))
        vec_push(&work->open_runs, (OpenRun){job->id, settled->number, interval.node,
                                             interval.index, settled->ending.seen});
}

static void record_node(Work *work, const SlurmJob *job, const SettledRun *settled, NodeId id) {
    const RunGpus *holding = &settled->holding;
    const Request *request = settled->request;
    Time start = settled->run->start.time;
    SlurmNode *node = node_at(work, node_at(work, id)->host);
    node->last_start = MAX(node->last_start, start);
    if (job->nodes.count == 1 && !holding->shares && holding->count >= node->most_gpus) {
        node->most_gpus_at =
            holding->count > node->most_gpus ? start : MAX(node->most_gpus_at, start);
        node->most_gpus = holding->count;
    }
    node->most_mem_mb = MAX(node->most_mem_mb, request ? request->host_mem_mb : 0);
    bool may_hold_any = holding->nodes && (holding->count || (request && request->gpus));
    record_place(
        work, job, settled,
        (NodeInterval){id, NO_GPU, start, may_hold_any ? latest_end(&settled->ending) : start});
}

void slurm_record_occupancy(Work *work, const SlurmJob *job, const SettledRun *settled) {
    const Ending *ending = &settled->ending;
    Time start = settled->run->start.time;
    VEC_EACH (node, &job->nodes)
        record_node(work, job, settled, *node);
    VEC_EACH (granted, &job->grant_items) {
        if (granted->index == NO_GPU)
            continue;
        SlurmGpu *gpu = slurm_physical_gpu(work, granted->node, granted->index);
        gpu->last_start = MAX(gpu->last_start, start);
        record_place(work, job, settled,
                     (NodeInterval){granted->node, granted->index, start, latest_end(ending)});
    }
    work->runs++;
    if (known(ending->gone))
        work->unseen_exits +=
            !ending->exit_seen && settled->holding.count != 0 && phase_is_stop(ending->phase);
    else if (ending->seen.time > MAX(work->last_seen.time, start))
        work->last_seen = ending->seen;
}

/* A node is COMPLETING until its last process is gone and its Epilog is over. */
void slurm_withhold_after_run(Work *work, const SlurmJob *job, const SettledRun *settled) {
    if (!work->has_choices)
        return;
    const Ending *ending = &settled->ending;
    Time gone = latest_end(ending);
    Moment from = known(ending->ordered) && ending->ordered.time < ending->gone.time
                      ? ending->ordered
                      : ending->gone;
    bool has_epilog = work->site->config.has_epilog;
    Time until = has_epilog || gone == FOREVER
                     ? slurm_poll_after(&work->polls, ending->gone.time + SECOND)
                     : gone;
    VEC_EACH (node, &job->nodes) {
        if (settled->run->requested.excludes_others)
            slurm_emit_withheld(work, *node, settled->run->start, gone, EVENT_DOUBT, "exclusive",
                                "a job on the other node kept other users off");
        if (settled->run->least_mem_mb < settled->run->most_mem_mb)
            slurm_emit_withheld(work, *node, settled->run->start, gone, EVENT_DOUBT,
                                "memory-unknown",
                                "a job on the other node had more memory at first than later");
        if (settled->holding.doubt)
            slurm_emit_withheld(
                work, *node, settled->run->start, gone, EVENT_DOUBT, "gpus-unknown",
                "a job on the other node may have had more GPUs than the logs show");
        if (known(from) && (has_epilog || phase_is_stop(ending->phase)))
            slurm_emit_withheld(work, *node, from, until, EVENT_DOUBT, "completing",
                                has_epilog ? "the other node may have been running an Epilog"
                                           : "the other node may have been COMPLETING");
    }
}
