/* This file observes a cluster, and records a span whenever a hold, a lease or a booking ends. */
#include "core/model/timeline.h"

#include "core/base/time_order.h"
#include "core/model/state.h"

static HoldSpan span_of(const Run *run, const Event *start, const Event *end) {
    HoldSpan span = {.job = run->job->id,
                     .run = run->number,
                     .shares = run->shares,
                     .serial = run->serial,
                     .start = start->time,
                     .end = NO_TIME,
                     .start_bound = event_bound(start),
                     .preemptor = run->preemptor,
                     .user = run->request->user,
                     .start_ref = start->ref};
    if (end) {
        span.end = end->time;
        span.end_bound = event_bound(end);
        span.ended_by = event_kind_name(run->preempted ? EVENT_PREEMPT : end->kind);
        span.status = end->status;
        span.end_ref = end->ref;
    }
    return span;
}

static Name name_during(const Cluster *cluster, const Hold *hold) {
    NameList called = names_list(cluster->names, event_detail(&hold->start)->called);
    if (called.count) {
        NameList keys = names_list(cluster->names, hold->start.gpu);
        for (size_t i = 0; i < MIN(called.count, keys.count); i++)
            if (cluster_gpu(cluster, keys.items[i]) == hold->gpu)
                return called.items[i];
    }
    return cluster->gpus.items[hold->gpu].id;
}

static void add_hold(Timeline *timeline, const Hold *hold, const Event *end) {
    HoldSpan span = span_of(hold->run, &hold->start, end);
    span.node = cluster_node_of_gpu(timeline->cluster, hold->gpu)->name;
    span.gpu = timeline->cluster->gpus.items[hold->gpu].id;
    span.called = name_during(timeline->cluster, hold);
    span.count = 1;
    span.shares = hold->shares;
    span.booking = hold_booking(hold);
    span.admin_access = hold->start.flags & EVENT_ADMIN_ACCESS;
    vec_push(&timeline->holds, span);
}

static void add_unnamed(Timeline *timeline, const Run *run, uint32_t node, int32_t count,
                        const Event *end) {
    HoldSpan span = span_of(run, &run->start, end);
    span.node = timeline->cluster->nodes.items[node].name;
    span.count = count;
    vec_push(&timeline->holds, span);
}

static void run_ending(void *timeline, Run *run, const Event *event) {
    LIST_EACH (hold, run->holds, next_in_run)
        add_hold(timeline, hold, event);
    LIST_EACH (allocation, run->allocations, next_in_run)
        if (allocation->unnamed_max)
            add_unnamed(timeline, run, allocation->node, allocation_unnamed_count(allocation),
                        event);
}

static void part_leaving(void *timeline, const RunPart *part, const Event *event) {
    if (part->hold)
        add_hold(timeline, part->hold, event);
    else if (part->unnamed)
        add_unnamed(timeline, part->run, part->node, part->unnamed, event);
}

static void lease_changing(void *context, const Gpu *gpu, const Event *event) {
    Timeline *timeline = context;
    const Lease *lease = &gpu->lease;
    Time now = event ? event->time : timeline->cluster->now;
    if (event && event->kind == EVENT_LEASE && event->job == lease->job &&
        lease_is_live(lease, now))
        return;
    Time taken_away = event ? now : NO_TIME;
    Time end = lease_is_live(lease, now) ? taken_away : lease->expires;
    vec_push(&timeline->leases,
             (LeaseSpan){lease->job, timeline->cluster->nodes.items[gpu->node].name, gpu->id,
                         lease->since, end, lease->expires, lease->ref});
}

static void booking_ending(void *context, const Event *booking, const Event *event) {
    Timeline *timeline = context;
    const Cluster *cluster = timeline->cluster;
    NAME_EACH (key, cluster_gpu_keys(cluster, booking)) {
        const Gpu *gpu = &cluster->gpus.items[cluster_gpu(cluster, *key)];
        vec_push(&timeline->leases,
                 (LeaseSpan){booking->job, cluster->nodes.items[gpu->node].name, gpu->id,
                             booking->time, event ? event->time : NO_TIME, FOREVER, booking->ref});
    }
}

EventSink timeline_begin(Timeline *timeline, Names *names) {
    *timeline = (Timeline){.cluster = cluster_create(names)};
    timeline->cluster->observer =
        (ClusterObserver){run_ending, lease_changing, timeline, part_leaving, booking_ending};
    return cluster_sink(timeline->cluster);
}

static int compare_spans(const void *left, const void *right, void *names) {
    const HoldSpan *a = left, *b = right;
    int order = COMPARE(a->serial, b->serial);
    order = order ? order : strverscmp(names_text(names, a->node), names_text(names, b->node));
    return order ? order : strverscmp(names_text(names, a->gpu), names_text(names, b->gpu));
}

void timeline_end(Timeline *timeline) {
    Cluster *cluster = timeline->cluster;
    cluster_report_unfinished(cluster);
    sort_by_time(
        timeline->holds.items, timeline->holds.count,
        &(TimeOrder){sizeof(HoldSpan), offsetof(HoldSpan, start), compare_spans, cluster->names});
}

void timeline_free(Timeline *timeline) {
    vec_free(&timeline->holds);
    vec_free(&timeline->leases);
    cluster_destroy(timeline->cluster);
}
