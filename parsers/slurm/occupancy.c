/* Leaves behind what the steps that follow all jobs need to know of each run. */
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
    if (job->nodes.count == 1 && !holding->shares)
        node->most_gpus = MAX(node->most_gpus, holding->count);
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
