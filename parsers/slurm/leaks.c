/* GPUs that polls of `scontrol -d show node` list in GresUsed while no job has them. */
#include "parsers/slurm/reconcile.h"

/* Without an idle node to show it, a leak must outlast this, since a run's end may be inexact. */
#define LEAST_UNSEEN_LEAK (30 * SECOND)

/* When the last run that may have had the GPU was gone, at the latest. */
static Time last_use(const Work *work, const Busy *busy) {
    Time last = busy->first.time;
    const Visit *end = work->visits.items + work->visits.count;
    for (const Visit *visit = slurm_visit_after(work, busy->node, NO_TIME);
         visit && visit < end && visit->node == busy->node &&
         visit->start <= busy->last.time + SAME_MOMENT;
         visit++)
        if (visit->index == busy->index || visit->index == NO_GPU)
            last = MAX(last, visit->end);
    return last;
}

/* Whether the controller's log would show a job that took the GPU. */
static bool is_covered(const Site *site, const Busy *busy) {
    VEC_EACH (log, &site->logs)
        if (log->of_controller && log->first && log->first < busy->first.time - MINUTE &&
            log->last >= busy->first.time && busy->saw_begin)
            return true;
    return false;
}

static void emit_leak(Work *work, const Busy *busy, Moment from, bool doubt) {
    Name gpu = slurm_physical_gpu(work, busy->node, busy->index)->key;
    Event lease = event_of(EVENT_LEASE, from), release = event_of(EVENT_RELEASE, busy->last);
    lease.gpu = release.gpu = gpu;
    lease.expires = FOREVER;
    release.late = UNKNOWN_SLACK;
    emit(work->reconciler, &lease);
    emit(work->reconciler, &release);
    Event *note = slurm_note(work, from, "leaked-lease", "gres-not-freed",
                             "slurmctld still listed it in GresUsed at %s, so it gives it to no "
                             "job; restarting slurmctld makes it count again",
                             time_of_day(busy->last.time).text);
    note->gpu = gpu;
    note->flags |= doubt ? EVENT_DOUBT : 0;
    slurm_note_detail(note)->node = host_name(work, busy->node);
    detail_cite(slurm_note_detail(note), busy->last.ref);
}

void slurm_leaks_emit(Work *work) {
    Map leaked_until = {0};
    VEC_EACH (busy, &work->site->busy) {
        bool idle = known(busy->idle) && busy->last.time > busy->idle.time;
        if (node_at(work, busy->node)->has_twin ||
            (!idle && (busy->last.time - busy->first.time < LEAST_UNSEEN_LEAK ||
                       !is_covered(work->site, busy))))
            continue;
        Time used = last_use(work, busy);
        /* Jobs that no source shows may have had it until the node fell idle. */
        bool knows_runs = used > busy->first.time || is_covered(work->site, busy);
        Moment from = idle ? busy->idle : busy->last;
        from.time = knows_runs ? MIN(from.time, used) : from.time;
        Duration sure = idle ? busy->last.time - busy->idle.time : 0;
        bool proven = sure > work->reconciler->policy->grace;
        /* Two files may show the same leak. */
        uint32_t *until = map_slot(&leaked_until, map_key(busy->node, (uint32_t)busy->index));
        if ((!proven && busy->last.time - from.time < LEAST_UNSEEN_LEAK) ||
            from.time / SECOND < *until)
            continue;
        *until = (uint32_t)(busy->last.time / SECOND);
        emit_leak(work, busy, from, !proven);
    }
    map_free(&leaked_until);
}
