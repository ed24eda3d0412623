/* A run on several nodes has one end, the first node's, since each node is handed on as soon as it
 * is clear. If a node that it was slow to leave was handed on too soon, that node's end matters. */
#include "parsers/slurm/reconcile.h"

static bool was_handed_on(const Work *work, const LateNode *late_node) {
    const NodeInterval *interval = slurm_interval_after(
        work, late_node->node, work->reconciler->pending.items[late_node->end].time);
    return interval && interval->start < late_node->left.time - SECOND;
}

void slurm_doubt_other_node(Work *work, Event note, NodeId end_from, NodeId other) {
    note.flags |= EVENT_DOUBT;
    emit_note(work->reconciler, note, CLASH_CHECKS, NULL,
              "job %s's end is taken from %s; it may have left this node sooner",
              names_text(work->names, note.job),
              names_text(work->names, node_at(work, end_from)->name))
        ->node = host_name(work, other);
}

static void settle_run(Work *work, const LateNode *first, const LateNode *stop) {
    const LateNode *slowest = NULL;
    for (const LateNode *next = first; next < stop; next++)
        if (known(next->left) && (!slowest || next->left.time > slowest->left.time) &&
            was_handed_on(work, next))
            slowest = next;
    if (!slowest)
        return;
    Event *end = &work->reconciler->pending.items[slowest->end];
    Moment earlier = {end->time, .ref = end->ref};
    end->time = slowest->left.time;
    end->late = slowest->left.late;
    end->ref = slowest->left.ref;
    end->flags |= EVENT_OTHER_CLOCK;
    Name job = end->job; /* Each note may move the pending events. */
    uint32_t run = end->run;
    for (const LateNode *next = first; next < stop; next++)
        if (next->left.time < slowest->left.time - SECOND)
            slurm_doubt_other_node(work, run_event(EVENT_NOTE, job, run, earlier), slowest->node,
                                   next->node);
}

void slurm_settle_late_nodes(Work *work) {
    const LateNode *all = work->late_nodes.items;
    for (size_t first = 0, next = 0; first < work->late_nodes.count; first = next) {
        while (next < work->late_nodes.count && all[next].end == all[first].end)
            next++;
        settle_run(work, all + first, all + next);
    }
}
