/* Follows a waiting job: what is in its way at each moment, and who holds what it could use. */
#include "analysis/explain/explain_internal.h"

enum { SHOWN_HOLDERS = 8 };

static bool can_start(Blocker blocker) {
    return blocker == BLOCKER_NONE || blocker == BLOCKER_NONE_IF_PREEMPTING;
}

static int64_t count_common(const Bitset *a, const Bitset *b) {
    int64_t count = 0;
    for (size_t i = 0; i < a->count; i++)
        count += __builtin_popcountll(a->items[i] & bitset_word(b, i));
    return count;
}

static int64_t count_unhealthy(ClusterView *view, const Request *request) {
    int64_t count = 0;
    for (uint32_t gpu = 0; gpu < view->cluster->gpus.count; gpu++)
        count += fit_gpu(&view->chooser.fit, request, gpu) == MISFIT_UNHEALTHY;
    return count;
}

/* A GPU that is known only from its use shows that there may be others. */
static bool inventory_is_whole(ClusterView *view) {
    const Cluster *cluster = view->cluster;
    while (view->declared_gpus < cluster->gpus.count &&
           cluster->gpus.items[view->declared_gpus].declared)
        view->declared_gpus++;
    return view->declared_gpus == cluster->gpus.count;
}

/* Why the allocator found no place. */
static Blocker blocker_without_place(WaitTracker *tracker, ClusterView *view) {
    const Cluster *cluster = view->cluster;
    const Request *request = tracker->job->request;
    Bitset *eligible = &view->chooser.eligible;
    if (!inventory_is_whole(view))
        return BLOCKER_UNKNOWN;
    chooser_consider(&view->chooser, tracker->job);
    int64_t fitting = count_common(eligible, eligible);
    if (fitting < request->gpus)
        return fitting + count_unhealthy(view, request) < request->gpus ? BLOCKER_NO_SUCH_GPU
                                                                        : BLOCKER_UNHEALTHY;
    bitset_intersect(eligible, eligible, &cluster->unheld);
    int64_t idle = 0, leased = 0;
    BITSET_EACH (gpu, eligible) {
        const Lease *lease = &cluster->gpus.items[gpu].lease;
        idle++;
        if (lease_is_live(lease, cluster->now)) {
            leased++;
            tracker->recheck_at = MIN(tracker->recheck_at, lease->expires);
        }
    }
    if (idle < request->gpus)
        return BLOCKER_HELD;
    return idle - leased < request->gpus ? BLOCKER_LEASED : BLOCKER_NO_ROOM;
}

static bool place_still_exists(const WaitTracker *tracker, const Scope *touched) {
    return touched && can_start(tracker->blocker) &&
           !count_common(&tracker->possible_nodes, &touched->nodes);
}

static Blocker find_blocker(WaitTracker *tracker, ClusterView *view, const Scope *touched) {
    if (why_allocator_cannot_decide(view, tracker->job))
        return BLOCKER_UNKNOWN;
    bool still_possible = place_still_exists(tracker, touched);
    if (still_possible && tracker->blocker == BLOCKER_NONE)
        return BLOCKER_NONE;
    /* What was impossible before is still so, except where something changed. */
    bool narrow =
        still_possible || (!can_start(tracker->blocker) && tracker->blocker != BLOCKER_UNKNOWN);
    const Placement *placement = &view->placement;
    if (!chooser_place(&view->chooser, tracker->job, narrow ? touched : NULL, &view->placement))
        return still_possible ? tracker->blocker : blocker_without_place(tracker, view);
    tracker->possible_nodes.count = 0;
    VEC_EACH (node, &placement->nodes)
        bitset_put(&tracker->possible_nodes, *node, true);
    return placement->victims.count ? BLOCKER_NONE_IF_PREEMPTING : BLOCKER_NONE;
}

static void count_time(WaitTracker *tracker, Time now) {
    tracker->wait->blocked[tracker->blocker] += now - tracker->since;
    tracker->since = now;
}

void wait_tracker_update(WaitTracker *tracker, ClusterView *view, const Scope *touched) {
    count_time(tracker, view->cluster->now);
    if (tracker->recheck_at <= view->cluster->now) {
        tracker->recheck_at = FOREVER;
        touched = NULL;
    }
    tracker->blocker = find_blocker(tracker, view, touched);
}

Wait *wait_tracker_begin(WaitTracker *tracker, ClusterView *view, const Job *job) {
    Time now = view->cluster->now;
    *tracker =
        (WaitTracker){xcalloc(1, sizeof(Wait)), job, BLOCKER_UNKNOWN, now, .recheck_at = FOREVER};
    tracker->wait->start = now;
    return tracker->wait;
}

static void note_holder(WaitTracker *tracker, ClusterView *view, const Run *run, Time until) {
    const Cluster *cluster = view->cluster;
    const Request *request = tracker->job->request;
    WaitHolder holder = {{run->job->id, run->number},
                         request_written_priority(run->request),
                         .overlap = until - MAX(run->start.time, tracker->wait->start)};
    if (holder.overlap <= 0 || run->job == tracker->job || request->gpus == 0)
        return;
    for (const Hold *hold = run->holds; hold; hold = hold->next_in_run)
        if (fit_gpu(&view->chooser.fit, request, hold->gpu) <= MAY_FIT && !holder.places++)
            holder.place = cluster->gpus.items[hold->gpu].key;
    for (const NodeAllocation *allocation = run->allocations; allocation;
         allocation = allocation->next_in_run)
        if (allocation->unnamed_max &&
            fit_allows_node(&view->chooser.fit, request, allocation->node) && !holder.places++)
            holder.place = cluster->nodes.items[allocation->node].name;
    if (holder.places)
        vec_push(&tracker->wait->holders, holder);
}

void wait_tracker_note_run(WaitTracker *tracker, ClusterView *view, const Run *run) {
    note_holder(tracker, view, run, view->cluster->now);
}

static int compare_holders(const void *left, const void *right, void *names) {
    const WaitHolder *a = left, *b = right;
    int order = COMPARE(b->overlap, a->overlap);
    order = order ? order
                  : strverscmp(names_text(names, a->party.job), names_text(names, b->party.job));
    return order ? order : COMPARE(a->party.run, b->party.run);
}

void wait_tracker_end(WaitTracker *tracker, ClusterView *view, Time time) {
    Wait *wait = tracker->wait;
    count_time(tracker, time);
    wait->end = time;
    for (const Run *run = view->cluster->live_runs; run; run = run->next_live)
        note_holder(tracker, view, run, time);
    wait->holder_count = wait->holders.count;
    if (wait->holders.count)
        qsort_r(wait->holders.items, wait->holders.count, sizeof(WaitHolder), compare_holders,
                view->cluster->names);
    if (!view->all_rows)
        wait->holders.count = MIN(wait->holders.count, SHOWN_HOLDERS);
    vec_free(&tracker->possible_nodes);
    tracker->wait = NULL;
}
