/* This file stores the records of jobs. A cluster that retires jobs reuses the record and request
 * of each job that ends, so that its memory follows the live jobs; only an EndedJob stays behind.
 */
#include "core/model/cluster_internal.h"

static uint32_t ended_index(uint32_t entry) {
    return (entry & ~RETIRED_BIT) - 1;
}

EndedJob *cluster_ended_job(const Cluster *cluster, Name id) {
    uint32_t entry = name_table_get(&cluster->job_of_name, id);
    return entry & RETIRED_BIT ? &cluster->ended_jobs.items[ended_index(entry)] : NULL;
}

JobState cluster_job_state(const Cluster *cluster, Name id) {
    const Job *job = cluster_job(cluster, id);
    if (job)
        return job->state;
    return cluster_ended_job(cluster, id) ? JOB_ENDED : JOB_UNSEEN;
}

static uint32_t take_job_index(Cluster *cluster) {
    if (cluster->spare_jobs.count)
        return cluster->spare_jobs.items[--cluster->spare_jobs.count];
    vec_push(&cluster->jobs, arena_new(&cluster->arena, Job));
    return (uint32_t)cluster->jobs.count - 1;
}

static uint32_t take_ended_index(Cluster *cluster) {
    if (cluster->spare_ended_jobs.count)
        return cluster->spare_ended_jobs.items[--cluster->spare_ended_jobs.count];
    (void)vec_add(&cluster->ended_jobs);
    return (uint32_t)cluster->ended_jobs.count - 1;
}

static void revive(Cluster *cluster, Job *job, uint32_t index) {
    const EndedJob *ended = &cluster->ended_jobs.items[index];
    job->state = JOB_ENDED;
    job->since = ended->ended_at;
    job->since_ref = ended->end_ref;
    job->submit_ref = ended->submit_ref;
    job->last_run = ended->last_run;
    job->preempting = ended->preempting;
    job->has_run = ended->has_run;
    vec_push(&cluster->spare_ended_jobs, index);
}

Job *cluster_need_job(Cluster *cluster, Name id) {
    Job *job = cluster_job(cluster, id);
    if (job)
        return job;
    uint32_t entry = name_table_get(&cluster->job_of_name, id), index = take_job_index(cluster);
    job = cluster->jobs.items[index];
    *job = (Job){.id = id, .order = cluster->submissions++, .request = &REQUEST_UNKNOWN};
    if (entry & RETIRED_BIT)
        revive(cluster, job, ended_index(entry));
    else
        cluster->totals.jobs++;
    name_table_set(&cluster->job_of_name, id, index + 1);
    return job;
}

void cluster_retire_job(Cluster *cluster, Job *job) {
    if (!cluster->retires_jobs)
        return;
    assert(!job->runs && cluster_job(cluster, job->id) == job);
    const Request *request = job->request;
    job->request = &REQUEST_UNKNOWN;
    cluster_drop_request(cluster, job, request);
    uint32_t index = take_ended_index(cluster);
    cluster->ended_jobs.items[index] = (EndedJob){.ended_at = job->since,
                                                  .end_ref = job->since_ref,
                                                  .submit_ref = job->submit_ref,
                                                  .last_run = job->last_run,
                                                  .preempting = job->preempting,
                                                  .has_run = job->has_run};
    vec_push(&cluster->spare_jobs, name_table_get(&cluster->job_of_name, job->id) - 1);
    name_table_set(&cluster->job_of_name, job->id, (index + 1) | RETIRED_BIT);
}

const Request *cluster_keep_request(Cluster *cluster, const Request *request) {
    if (!cluster->retires_jobs || request == &REQUEST_UNKNOWN)
        return request;
    if (!cluster->spare_requests.count) {
        vec_push(&cluster->spare_requests, arena_new(&cluster->arena, Request));
        cluster->request_copies++;
    }
    Request *copy = cluster->spare_requests.items[--cluster->spare_requests.count];
    *copy = *request;
    return copy;
}

void cluster_drop_request(Cluster *cluster, const Job *job, const Request *request) {
    if (!cluster->retires_jobs || request == &REQUEST_UNKNOWN || request == job->request)
        return;
    LIST_EACH (run, job->runs, next_of_job)
        if (run->request == request)
            return;
    vec_push(&cluster->spare_requests, (Request *)request);
    assert(cluster->spare_requests.count <= cluster->request_copies);
}
