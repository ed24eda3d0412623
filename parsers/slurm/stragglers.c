/* A run on several nodes has one end, the first node's, since each node is handed on as soon as it
 * is clear. If a node that it was slow to leave was handed on too soon, that node's end matters. */
#include "parsers/slurm/reconcile.h"

static bool was_handed_on(const Work *work, const Straggler *straggler) {
    const Visit *visit = slurm_visit_after(work, straggler->node,
                                           work->reconciler->pending.items[straggler->end].time);
    return visit && visit->start < straggler->left.time - SECOND;
}

static void doubt_elsewhere(Work *work, const Straggler *other, const Straggler *slowest) {
    Event end = work->reconciler->pending.items[other->end];
    Event *note = slurm_note(work, other->left, CLASH_CHECKS, NULL,
                             "job %s's end is taken from %s; it may have left this node sooner",
                             names_text(work->names, end.job),
                             names_text(work->names, node_at(work, slowest->node)->name));
    note->job = end.job;
    note->run = end.run;
    note->flags |= EVENT_DOUBT;
    slurm_note_detail(note)->node = host_name(work, other->node);
}

static void settle_run(Work *work, const Straggler *first, const Straggler *stop) {
    const Straggler *slowest = NULL;
    for (const Straggler *next = first; next < stop; next++)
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
    for (const Straggler *next = first; next < stop; next++)
        if (next->left.time < slowest->left.time - SECOND)
            doubt_elsewhere(work, &(Straggler){next->end, next->node, earlier}, slowest);
}

void slurm_settle_stragglers(Work *work) {
    const Straggler *all = work->stragglers.items;
    for (size_t first = 0, next = 0; first < work->stragglers.count; first = next) {
        while (next < work->stragglers.count && all[next].end == all[first].end)
            next++;
        settle_run(work, all + first, all + next);
    }
}
