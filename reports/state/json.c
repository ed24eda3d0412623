/* The result of `state` as JSON, which always has every row. */
#include "core/model/state.h"
#include "reports/state/report.h"

static void write_run(const Names *names, const Run *run, const Event *start, JsonWriter *json) {
    jw_name(json, "job", names, run->job->id);
    jw_int(json, "run", run->number);
    jw_name(json, "user", names, run->request->user);
    jw_double(json, "priority", request_written_priority(run->request));
    jw_time(json, "since", start->time);
    jw_string(json, "since_bound", event_bound(start));
    jw_bool(json, "stopping", run->stopping);
    jw_bool(json, "suspended", run->suspended);
    jw_name(json, "preempted_by", names, run->preemptor);
}

static void write_lease(const Cluster *cluster, const Lease *lease, JsonWriter *json) {
    if (!lease->present) {
        jw_null(json, "lease");
        return;
    }
    jw_object(json, "lease");
    jw_name(json, "job", cluster->names, lease->job);
    jw_time(json, "since", lease->since);
    jw_time(json, "expires", lease->expires);
    jw_bool(json, "live", lease_is_live(lease, cluster->now));
    jw_time(json, "job_stopped", lease->job_stopped_at);
    jw_end_object(json);
}

static void write_gpu(const Cluster *cluster, const Gpu *gpu, JsonWriter *json) {
    const Names *names = cluster->names;
    jw_object(json, NULL);
    jw_name(json, "node", names, cluster->nodes.items[gpu->node].name);
    jw_name(json, "gpu", names, gpu->id);
    jw_name(json, "type", names, gpu->type);
    jw_known(json, "mem_mb", gpu->mem_mb, 0);
    jw_known(json, "shares", gpu->shares, 0);
    jw_bool(json, "healthy", bitset_has(&cluster->usable, (size_t)(gpu - cluster->gpus.items)));
    jw_string(json, "state", gpu_state_name(gpu_state(cluster, gpu)));
    jw_bool(json, "overbooked", gpu_is_overbooked(gpu));
    jw_array(json, "holders");
    for (const Hold *hold = gpu->holds; hold; hold = hold->next_on_gpu) {
        jw_object(json, NULL);
        write_run(names, hold->run, &hold->start, json);
        jw_known(json, "shares", hold->shares, 0);
        jw_bool(json, "leased", hold_is_leased(cluster, hold));
        jw_end_object(json);
    }
    jw_end_array(json);
    Lease record = gpu_record(cluster, gpu);
    write_lease(cluster, &record, json);
    jw_end_object(json);
}

static void write_node(const Names *names, const Node *node, JsonWriter *json) {
    jw_object(json, NULL);
    jw_name(json, "node", names, node->name);
    jw_bool(json, "healthy", node->healthy);
    jw_known(json, "gpus", MAX(node->gpu_count, (int64_t)node->gpus.count), 0);
    jw_known(json, "cpus", node->cpus, 0);
    jw_known(json, "mem_mb", node->mem_mb, 0);
    jw_array(json, "runs");
    for (const NodeAllocation *allocation = node->allocations; allocation;
         allocation = allocation->next_on_node) {
        jw_object(json, NULL);
        write_run(names, allocation->run, &allocation->run->start, json);
        jw_known(json, "unnamed_gpus", allocation_unnamed_count(allocation), UNKNOWN_COUNT);
        jw_known(json, "cpus", allocation->cpus, 0);
        jw_known(json, "mem_mb", allocation->mem_mb, 0);
        jw_end_object(json);
    }
    jw_end_array(json);
    jw_end_object(json);
}

static void write_waiting(Names *names, const Job *job, JsonWriter *json) {
    const Request *request = job->request;
    jw_object(json, NULL);
    jw_name(json, "job", names, job->id);
    jw_name(json, "user", names, request->user);
    jw_double(json, "priority", request_written_priority(request));
    jw_known(json, "gpus", request->gpus, UNKNOWN_COUNT);
    jw_known(json, "mem_mb", request->mem_mb, 0);
    NameList types = names_list(names, request->types);
    jw_names(json, "types", names, types.items, types.count);
    jw_time(json, "since", job->since);
    jw_int(json, "runs", job->last_run);
    jw_end_object(json);
}

void state_queue_json(const StateReport *report, JsonWriter *json) {
    Queue queue = cluster_queue(report->cluster);
    jw_array(json, "queue");
    VEC_EACH (job, &queue)
        write_waiting(report->cluster->names, *job, json);
    jw_end_array(json);
    vec_free(&queue);
}

void state_json(const StateReport *report, JsonWriter *json) {
    const Cluster *cluster = report->cluster;
    jw_time(json, "time", cluster->now);
    jw_string(json, "caveat", report->caveat);
    jw_array(json, "gpus");
    VEC_EACH (gpu, &cluster->gpus)
        if (gpu_is_at(cluster, gpu, report->node, report->gpu))
            write_gpu(cluster, gpu, json);
    jw_end_array(json);
    jw_array(json, "nodes");
    VEC_EACH (node, &cluster->nodes)
        if (state_shows_node(report, node))
            write_node(cluster->names, node, json);
    jw_end_array(json);
    if (!report->node && !report->gpu)
        state_queue_json(report, json);
}
