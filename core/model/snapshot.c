/* A snapshot rebuilds the lists of a cluster by replaying a few events through the reducer. The
 * remaining fields are copied by snapshot_fields.c. */
#include "core/model/cluster_internal.h"
#include "core/model/snapshot_fields.h"

/* The history has this many events for each one in a snapshot, at the least. */
enum { EVENTS_PER_SNAPSHOT_EVENT = 12 };

/* This is an assign or leave event, with the run that it changed and the request then in force. */
typedef struct LiveAssign {
    const Event *event;
    const Request *request;
    uint32_t run, serial;
} LiveAssign;

typedef struct SnapshotBuilder {
    Snapshots *snapshots;
    Cluster *cluster;
    VEC(LiveAssign) starts; /* of live runs, and of those that ended since the last snapshot */
    VEC(Job *) jobs;        /* likewise, those that still matter */
    size_t jobs_seen;       /* of the cluster's */
    /* By node and by GPU: the detail that declared it last time, to use again if nothing changed.
     */
    VEC(const Detail *) node_details, gpu_details;
} SnapshotBuilder;

static void mention(Snapshots *snapshots, Name job, size_t position) {
    Mentions *mentions = &snapshots->mentions.items[job];
    mentions->first = MIN(mentions->first, position);
    mentions->last = position;
}

static void find_mentions(Snapshots *snapshots, const Events *events, const Names *names) {
    for (size_t name = 0; name <= names->count; name++)
        vec_push(&snapshots->mentions, (Mentions){SIZE_MAX, 0});
    for (size_t i = 0; i < events->count; i++) {
        mention(snapshots, events->items[i].job, i);
        mention(snapshots, events->items[i].by, i);
    }
}

static const Detail *keep_detail(SnapshotBuilder *builder, const Detail **last, Detail detail) {
    const Detail *known = *last;
    if (!known || known->type != detail.type || known->count != detail.count ||
        known->cpus != detail.cpus || known->mem_mb != detail.mem_mb ||
        known->shares != detail.shares || known->counted != detail.counted)
        *last = arena_copy(&builder->snapshots->arena, &detail, sizeof detail);
    return *last;
}

static void save_withheld(Snapshot *snapshot, const Withheld *withheld) {
    for (int in_doubt = 0; in_doubt <= 1; in_doubt++)
        for (int idle_only = 0; idle_only <= 1; idle_only++)
            if (withheld->latest[in_doubt][idle_only].kind == EVENT_WITHHOLD)
                vec_push(&snapshot->events, withheld->latest[in_doubt][idle_only]);
}

static void save_nodes(SnapshotBuilder *builder, Snapshot *snapshot) {
    const Cluster *cluster = builder->cluster;
    vec_extend(&builder->node_details, cluster->nodes.count);
    for (size_t i = NAMELESS_NODE + 1; i < cluster->nodes.count; i++) {
        const Node *node = &cluster->nodes.items[i];
        Detail detail = DETAIL_NONE;
        detail.node = node->name;
        detail.type = node->type;
        detail.count = node->gpu_count;
        detail.cpus = node->cpus;
        detail.mem_mb = node->mem_mb;
        detail.counted = node->counted;
        vec_push(&snapshot->events,
                 (Event){.time = cluster->now,
                         .kind = EVENT_NODE,
                         .detail = keep_detail(builder, &builder->node_details.items[i], detail)});
        if (node->health)
            vec_push(&snapshot->events, *node->health);
        if (node->withheld)
            save_withheld(snapshot, node->withheld);
    }
}

static void save_gpus(SnapshotBuilder *builder, Snapshot *snapshot) {
    const Cluster *cluster = builder->cluster;
    vec_extend(&builder->gpu_details, cluster->gpus.count);
    for (size_t i = 0; i < cluster->gpus.count; i++) {
        const Gpu *gpu = &cluster->gpus.items[i];
        Detail detail = DETAIL_NONE;
        detail.node = cluster->nodes.items[gpu->node].name;
        detail.type = gpu->type;
        detail.mem_mb = gpu->mem_mb;
        detail.shares = gpu->shares;
        vec_push(&snapshot->events,
                 (Event){.time = cluster->now,
                         .kind = EVENT_GPU,
                         .gpu = gpu->key,
                         .detail = keep_detail(builder, &builder->gpu_details.items[i], detail)});
        if (!gpu->health)
            continue;
        Event health = *gpu->health;
        health.gpu = gpu->key;
        vec_push(&snapshot->events, health);
    }
}

static bool still_matters(const SnapshotBuilder *builder, const Job *job, size_t position) {
    return job->runs || job->state == JOB_WAITING ||
           builder->snapshots->mentions.items[job->id].last >= position;
}

static bool is_live(const Cluster *cluster, const LiveAssign *start) {
    const Run *run = cluster_run(cluster, start->event->job, start->run);
    return run && run->serial == start->serial;
}

static void drop_finished(SnapshotBuilder *builder, size_t position) {
    const Cluster *cluster = builder->cluster;
    for (; builder->jobs_seen < cluster->jobs.count; builder->jobs_seen++)
        vec_push(&builder->jobs, cluster->jobs.items[builder->jobs_seen]);
    vec_keep_if(job, &builder->jobs, still_matters(builder, *job, position));
    vec_keep_if(start, &builder->starts, is_live(cluster, start));
}

/* In a snapshot, a submit only sets the request: the job's, or with a number that run's. */
static void save_request(Snapshot *snapshot, Name job, uint32_t run, const Request *request) {
    vec_push(&snapshot->events, (Event){.time = snapshot->time,
                                        .kind = EVENT_SUBMIT,
                                        .job = job,
                                        .run = run,
                                        .request = request});
}

/* Each assign is repeated under the request of its time, since holds and allocations copy from
 * that. */
static void save_start(const SnapshotBuilder *builder, Snapshot *snapshot,
                       const LiveAssign *start) {
    Event assign = *start->event;
    const Run *run = cluster_run(builder->cluster, assign.job, start->run);
    bool same = start->request == run->job->request && run->request == run->job->request;
    assign.run = start->run;
    if (!same) {
        save_request(snapshot, assign.job, 0, start->request);
        save_request(snapshot, assign.job, start->run, start->request);
    }
    vec_push(&snapshot->events, assign);
    if (!same) {
        save_request(snapshot, assign.job, 0, run->job->request);
        save_request(snapshot, assign.job, start->run, run->request);
    }
}

/* It returns its size in events. */
static size_t take(SnapshotBuilder *builder, size_t position) {
    Cluster *cluster = builder->cluster;
    Snapshot snapshot = {position, cluster->now};
    drop_finished(builder, position);
    save_nodes(builder, &snapshot);
    save_gpus(builder, &snapshot);
    VEC_EACH (node, &cluster->nodes)
        VEC_EACH (booking, &node->bookings)
            vec_push(&snapshot.events, *booking);
    if (cluster->restart)
        vec_push(&snapshot.events, *cluster->restart);
    VEC_EACH (job, &builder->jobs)
        save_request(&snapshot, (*job)->id, 0, (*job)->request);
    VEC_EACH (start, &builder->starts)
        save_start(builder, &snapshot, start);
    snapshot_save_fields(&snapshot, cluster, builder->jobs.items, builder->jobs.count);
    vec_push(&builder->snapshots->taken, snapshot);
    return snapshot.events.count;
}

/* A GPU that was in use before it was declared on a node has a second name, which only the event
 * can give it. */
static bool gives_second_name(const Cluster *cluster, const Event *event) {
    if (event->kind != EVENT_GPU || !event_detail(event)->node)
        return false;
    NAME_EACH (key, cluster_gpu_keys(cluster, event)) {
        uint32_t index = cluster_gpu(cluster, *key);
        if (index != NO_INDEX && cluster->gpus.items[index].node == NAMELESS_NODE)
            return true;
    }
    return false;
}

/* It returns the run whose GPUs or nodes the event has just changed, or NULL. */
static const Run *run_changed_by(const Cluster *cluster, const Event *event) {
    if (event->kind == EVENT_LEAVE)
        return cluster_run(cluster, event->job, event->run);
    return event->kind == EVENT_ASSIGN ? cluster->assigned : NULL;
}

void snapshots_take(Snapshots *snapshots, const Events *events, Cluster *cluster, size_t spacing) {
    *snapshots = (Snapshots){0};
    find_mentions(snapshots, events, cluster->names);
    SnapshotBuilder builder = {snapshots, cluster};
    size_t next = spacing;
    for (size_t i = 0; i < events->count; i++) {
        const Event *event = &events->items[i];
        if (i == next) {
            size_t size = take(&builder, i);
            next += MAX(spacing, size * EVENTS_PER_SNAPSHOT_EVENT * spacing / SNAPSHOT_SPACING);
        }
        cluster_apply(cluster, event);
        const Run *run = run_changed_by(cluster, event);
        if (run)
            vec_push(&builder.starts, (LiveAssign){event, run->request, run->number, run->serial});
        if (gives_second_name(cluster, event))
            next = SIZE_MAX; /* the last snapshot must do for the rest */
    }
    vec_free(&builder.starts);
    vec_free(&builder.jobs);
    vec_free(&builder.node_details);
    vec_free(&builder.gpu_details);
}

const Snapshot *snapshots_before(const Snapshots *snapshots, size_t position) {
    static const Snapshot start = {0};
    size_t count = snapshots->taken.count;
    while (count && snapshots->taken.items[count - 1].position > position)
        count--;
    return count ? &snapshots->taken.items[count - 1] : &start;
}

static void restore_request(Cluster *cluster, const Event *event) {
    if (!event->run) {
        cluster_need_job(cluster, event->job)->request = event->request;
        return;
    }
    Run *run = cluster_run(cluster, event->job, event->run);
    if (!run)
        return;
    run->request = event->request;
    LIST_EACH (hold, run->holds, next_in_run)
        cluster_refresh_gpu(cluster, hold->gpu);
}

bool snapshot_restore(const Snapshot *snapshot, Cluster *cluster) {
    if (snapshot->position == 0)
        return true;
    ClusterObserver observer = cluster->observer;
    cluster->observer = (ClusterObserver){0};
    VEC_EACH (event, &snapshot->events)
        if (event->kind == EVENT_SUBMIT)
            restore_request(cluster, event);
        else
            cluster_apply(cluster, event);
    cluster->observer = observer;
    return snapshot_restore_fields(snapshot, cluster);
}

void snapshot_free(Snapshot *snapshot) {
    vec_free(&snapshot->events);
    vec_free(&snapshot->numbers);
    vec_free(&snapshot->names);
    vec_free(&snapshot->refs);
    *snapshot = (Snapshot){0};
}

void snapshots_free(Snapshots *snapshots) {
    VEC_EACH (snapshot, &snapshots->taken)
        snapshot_free(snapshot);
    vec_free(&snapshots->taken);
    vec_free(&snapshots->mentions);
    arena_free(&snapshots->arena);
}
