/* Finds the unfinished jobs that no allocator could have started, even on an idle cluster. */
#include "core/allocator/chooser.h"
#include "replay/engine/replay.h"

void replay_find_unplaceable(Replay *replay, const Workload *workload) {
    Cluster *idle = cluster_create(workload->names);
    VEC_EACH (event, &workload->inventory)
        if (event->kind != EVENT_HEALTH)
            cluster_apply(idle, event);
    Chooser chooser;
    chooser_init(&chooser, idle, &POLICY_DEFAULT, &CORRECT_STEPS);
    Placement placement = {0};
    size_t next = 0; /* the unfinished jobs are in order of arrival */
    VEC_EACH (arrival, &workload->arrivals) {
        if (next == replay->unfinished.count || arrival->job != replay->unfinished.items[next])
            continue;
        next++;
        Job job = {.id = arrival->job, .request = arrival->request};
        if (!chooser_place(&chooser, &job, NULL, &placement))
            vec_push(&replay->unplaceable, job.id);
    }
    placement_free(&placement);
    chooser_free(&chooser);
    cluster_destroy(idle);
}
