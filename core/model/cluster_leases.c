/* This part of the reducer keeps the lease table, which has one lease for each GPU. */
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
    if (hold && !hold->shares)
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

static void write_lease(Cluster *cluster, Gpu *gpu, const Event *event) {
    notify_observer(cluster, gpu, event);
    Lease *lease = &gpu->lease;
    if (!lease_is_live(lease, event->time) || lease->job != event->job) {
        take_live_lease(cluster, gpu, event);
        *lease = (Lease){
            .present = true, .job = event->job, .since = event->time, .job_stopped_at = NO_TIME};
    }
    lease->expires = event->expires;
    lease->ref = event->ref;
    Hold *hold = cluster_hold(cluster, gpu, event->job);
    if (hold) {
        hold->leased_at = hold->leased_at == NO_TIME ? event->time : hold->leased_at;
        hold->renewed_at = event->time;
        hold->lease_expires = event->expires;
        hold->lease_ref = event->ref;
        hold->lease_lost_at = NO_TIME;
    } else if (lease->job_stopped_at == NO_TIME) {
        find_absent_owner(cluster, lease, event);
    }
}

void cluster_write_leases(Cluster *cluster, const Event *event) {
    cluster->has_leases = true;
    NAME_EACH (key, cluster_gpu_keys(cluster, event)) {
        uint32_t index = cluster_need_gpu(cluster, *key);
        write_lease(cluster, &cluster->gpus.items[index], event);
    }
}

void cluster_release_leases(Cluster *cluster, const Event *event) {
    NAME_EACH (key, cluster_gpu_keys(cluster, event)) {
        uint32_t index = cluster_need_gpu(cluster, *key);
        Gpu *gpu = &cluster->gpus.items[index];
        notify_observer(cluster, gpu, event);
        take_live_lease(cluster, gpu, event);
        Hold *named = cluster_hold(cluster, gpu, event->job);
        if (named && named->own_lease)
            take_from(named, event);
        if (lease_is_live(&gpu->lease, event->time))
            gpu_mark_freed(gpu, event);
        gpu->lease.present = false;
    }
}

void cluster_forget_leases(Cluster *cluster, const Event *event) {
    VEC_EACH (gpu, &cluster->gpus) {
        notify_observer(cluster, gpu, event);
        gpu->lease.present = false;
    }
}
