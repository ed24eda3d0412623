/* This part of the reducer keeps the lease table. A GPU has at most one lease on the whole of it,
 * which the next such lease overwrites, and one more for each job that takes a share. Each change
 * is made to `gpu->lease`, so the lease in question is brought there first. */
#include "core/model/cluster_internal.h"

static void notify_observer(Cluster *cluster, const Gpu *gpu, const Event *event) {
    if (gpu->lease.present && cluster->observer.lease_changing)
        cluster->observer.lease_changing(cluster->observer.context, gpu, event);
}

static void take_from(Hold *hold, const Event *event) {
    if (!hold || hold->lease_lost_at != NO_TIME)
        return;
    hold->lease_lost_at = event->time;
    hold->lease_lost_ref = event->ref;
    hold->released_by_owner = event->kind == EVENT_RELEASE && event->job == hold->job;
}

static void take_live_lease(Cluster *cluster, const Gpu *gpu, const Event *event) {
    Hold *hold =
        lease_is_live(&gpu->lease, event->time) ? cluster_hold(cluster, gpu, gpu->lease.job) : NULL;
    if (hold && (!hold->shares || event->kind == EVENT_RELEASE))
        take_from(hold, event);
}

static void mark_left_over(Lease *lease, Time ended_at, Ref end_ref, uint32_t run) {
    lease->job_stopped_at = ended_at;
    lease->job_stopped_ref = end_ref;
    lease->stopped_run = run;
}

/* A lease that is written when its job is not on the GPU may be early, or left over. */
static void find_absent_owner(Cluster *cluster, Lease *lease, const Event *event) {
    const Job *job = cluster_job(cluster, event->job);
    const EndedJob *retired = cluster_ended_job(cluster, event->job);
    if (!event->job)
        lease->job_stopped_at = event->time;
    else if (cluster_job_state(cluster, event->job) == JOB_UNSEEN)
        cluster->incomplete = true;
    else if (retired && retired->has_run)
        mark_left_over(lease, retired->ended_at, retired->end_ref, retired->last_run);
    else if (job && job->state == JOB_ENDED && job->has_run)
        mark_left_over(lease, job->since, job->since_ref, job->last_run);
}

static void bring_forward(Gpu *gpu, const Lease *lease) {
    Lease first = gpu->lease;
    gpu->lease = *lease;
    *(Lease *)lease = first;
}

/* It follows each change, and puts the lease that expires last back in front. */
static void restore_order(Gpu *gpu) {
    if (!gpu->other_leases.count)
        return;
    if (!gpu->lease.present)
        gpu->lease = gpu->other_leases.items[--gpu->other_leases.count];
    VEC_EACH (other, &gpu->other_leases)
        if (other->expires > gpu->lease.expires)
            bring_forward(gpu, other);
}

static bool is_held_in_shares(const Gpu *gpu) {
    return gpu->holder_count > gpu->whole_holders;
}

static const Lease *whole_lease(const Gpu *gpu) {
    for (size_t i = 0; i < gpu_lease_count(gpu); i++)
        if (!gpu_lease_at(gpu, i)->is_share)
            return gpu_lease_at(gpu, i);
    return NULL;
}

/* It returns the lease that the event renews or overwrites, or NULL if it adds one. */
static const Lease *lease_to_replace(const Gpu *gpu, const Event *event, bool is_share) {
    const Lease *own = gpu_lease_for(gpu, event->job);
    if (!own->present || own->job == event->job)
        return own;
    if (!is_share && whole_lease(gpu))
        return whole_lease(gpu);
    for (size_t i = 0; i < gpu_lease_count(gpu); i++)
        if (!lease_is_live(gpu_lease_at(gpu, i), event->time))
            return gpu_lease_at(gpu, i);
    return gpu->other_leases.count < MOST_OTHER_LEASES ? NULL : &gpu->lease;
}

static void make_room(Gpu *gpu, const Event *event, bool is_share) {
    const Lease *replaced = lease_to_replace(gpu, event, is_share);
    if (!replaced) {
        vec_push(&gpu->other_leases, gpu->lease);
        gpu->lease.present = false;
    } else if (replaced != &gpu->lease) {
        bring_forward(gpu, replaced);
    }
}

static bool needs_share_lease(const Hold *hold) {
    return hold->shares && !(hold->start.flags & EVENT_LEASED);
}

/* Some schedulers lease only whole GPUs, so a share is its own lease until one is seen leased. */
static void require_share_leases(Cluster *cluster) {
    if (cluster->has_share_leases)
        return;
    cluster->has_share_leases = true;
    LIST_EACH (run, cluster->live_runs, next_live)
        LIST_EACH (hold, run->holds, next_in_run)
            if (needs_share_lease(hold)) {
                hold->own_lease = false;
                hold->leased_at = hold->lease_lost_at = NO_TIME;
            }
}

/* `hold` is NULL for a lease that is written ahead of the start, or after the stop. */
static bool is_for_share(const Cluster *cluster, const Gpu *gpu, const Hold *hold, Name id) {
    if (hold)
        return hold->shares;
    const Job *job = cluster_job(cluster, id);
    return (job && job->request->shares) || (id && is_held_in_shares(gpu));
}

static void write_lease(Cluster *cluster, Gpu *gpu, const Event *event) {
    Hold *hold = cluster_hold(cluster, gpu, event->job);
    bool is_share = is_for_share(cluster, gpu, hold, event->job);
    if (is_share || gpu->lease.is_share || gpu->other_leases.count)
        make_room(gpu, event, is_share);
    notify_observer(cluster, gpu, event);
    Lease *lease = &gpu->lease;
    if (!lease_is_live(lease, event->time) || lease->job != event->job) {
        take_live_lease(cluster, gpu, event);
        *lease = (Lease){.present = true,
                         .is_share = is_share,
                         .job = event->job,
                         .since = event->time,
                         .job_stopped_at = NO_TIME};
    }
    lease->expires = event->expires;
    lease->ref = event->ref;
    if (hold && needs_share_lease(hold))
        require_share_leases(cluster);
    if (hold) {
        hold->leased_at = hold->leased_at == NO_TIME ? event->time : hold->leased_at;
        hold->renewed_at = event->time;
        hold->lease_expires = event->expires;
        hold->lease_ref = event->ref;
        hold->lease_lost_at = NO_TIME;
    } else if (lease->job_stopped_at == NO_TIME) {
        find_absent_owner(cluster, lease, event);
    }
    restore_order(gpu);
}

void cluster_write_leases(Cluster *cluster, const Event *event) {
    cluster->has_leases = true;
    NAME_EACH (key, cluster_gpu_keys(cluster, event)) {
        uint32_t index = cluster_need_gpu(cluster, *key);
        write_lease(cluster, &cluster->gpus.items[index], event);
    }
}

/* It returns the next lease that the release clears, or NULL. One with no job clears them all. */
static const Lease *lease_to_release(const Gpu *gpu, const Event *event) {
    const Lease *own = gpu_lease_for(gpu, event->job);
    if (own->present && (!event->job || own->job == event->job))
        return own;
    return is_held_in_shares(gpu) ? NULL : whole_lease(gpu);
}

static void release_lease(Cluster *cluster, Gpu *gpu, const Lease *lease, const Event *event) {
    if (lease != &gpu->lease)
        bring_forward(gpu, lease);
    notify_observer(cluster, gpu, event);
    take_live_lease(cluster, gpu, event);
    if (lease_is_live(&gpu->lease, event->time))
        gpu_mark_freed(gpu, event);
    gpu->lease.present = false;
    restore_order(gpu);
}

void cluster_release_leases(Cluster *cluster, const Event *event) {
    NAME_EACH (key, cluster_gpu_keys(cluster, event)) {
        uint32_t index = cluster_need_gpu(cluster, *key);
        Gpu *gpu = &cluster->gpus.items[index];
        for (const Lease *lease; (lease = lease_to_release(gpu, event));) {
            release_lease(cluster, gpu, lease, event);
            if (event->job)
                break;
        }
        Hold *named = cluster_hold(cluster, gpu, event->job);
        if (named && named->own_lease)
            take_from(named, event);
    }
}

void cluster_end_leases(Cluster *cluster, const Event *event) {
    VEC_EACH (gpu, &cluster->gpus) {
        notify_observer(cluster, gpu, event);
        VEC_EACH (other, &gpu->other_leases) {
            bring_forward(gpu, other);
            notify_observer(cluster, gpu, event);
        }
        restore_order(gpu);
        if (event) {
            gpu->lease.present = false;
            gpu->other_leases.count = 0;
        }
    }
}

void cluster_lease_hold(Cluster *cluster, Hold *hold) {
    Lease *lease = (Lease *)gpu_lease_for(&cluster->gpus.items[hold->gpu], hold->job);
    bool is_live = lease_is_live(lease, hold->start.time), is_own = lease->job == hold->job;
    if (is_live && is_own && needs_share_lease(hold))
        require_share_leases(cluster);
    hold->own_lease =
        hold->start.flags & EVENT_LEASED || (hold->shares && !cluster->has_share_leases);
    if (hold->own_lease) {
        hold->leased_at = hold->start.time;
        hold->lease_expires = FOREVER;
    }
    if (is_live && is_own) {
        hold->leased_at = hold->start.time;
        hold->lease_expires = lease->expires;
        hold->lease_ref = lease->ref;
        lease->is_share |= hold->shares != 0;
        lease->job_stopped_at = NO_TIME;
    } else if (is_live && !(lease->is_share && hold->shares)) {
        hold->foreign_lease = lease->job;
        hold->foreign_lease_ref = lease->ref;
    }
}

void cluster_leave_lease(Cluster *cluster, const Hold *hold, const Event *event) {
    const Gpu *gpu = &cluster->gpus.items[hold->gpu];
    Lease *lease = (Lease *)gpu_lease_for(gpu, hold->job);
    if (!lease->present || lease->job != hold->job || event->kind == EVENT_GAP ||
        cluster_hold(cluster, gpu, hold->job))
        return;
    mark_left_over(lease, event->time, event->ref, hold->run->number);
    lease->job_stopped_late = event->late;
    lease->job_stop_in_doubt = event->flags & EVENT_DOUBT;
}
