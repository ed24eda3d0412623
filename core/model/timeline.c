/* This file observes a cluster, and records a span whenever a hold or a lease ends. */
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

static void run_ending(void *context, Run *run, const Event *event) {
    Timeline *timeline = context;
    const Cluster *cluster = timeline->cluster;
    LIST_EACH (hold, run->holds, next_in_run) {
        HoldSpan span = span_of(run, &hold->start, event);
        span.node = cluster_node_of_gpu(cluster, hold->gpu)->name;
        span.gpu = cluster->gpus.items[hold->gpu].id;
        span.count = 1;
        span.shares = hold->shares;
        vec_push(&timeline->holds, span);
    }
    LIST_EACH (allocation, run->allocations, next_in_run) {
        if (!allocation->unnamed_max)
            continue;
        HoldSpan span = span_of(run, &run->start, event);
        span.node = cluster->nodes.items[allocation->node].name;
        span.count = allocation_unnamed_count(allocation);
        vec_push(&timeline->holds, span);
    }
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

EventSink timeline_begin(Timeline *timeline, Names *names) {
    *timeline = (Timeline){.cluster = cluster_create(names)};
    timeline->cluster->observer = (ClusterObserver){run_ending, lease_changing, timeline};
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
