/* This file decides each group's reason. The first of these that applies is the one:
 *
 *     the scheduler's own, if it is specific
 *     what the places lack
 *     the scheduler's own, if no source says when it held
 *     a limit that the running jobs have used up
 *     a job ahead for which the free places are kept */
#include "analysis/waits/tracker.h"

static const WaitReason REASON_OF_STANDING[PLACE_STANDING_COUNT] = {
    [PLACE_DOWN] = REASON_DRAINED_NODE, [PLACE_RESERVED] = REASON_RESERVATION,
    [PLACE_LEAKED] = REASON_LEAKED_GPU, [PLACE_EXCLUSIVE] = REASON_EXCLUSIVE,
    [PLACE_NO_CPUS] = REASON_CPUS,      [PLACE_NO_MEMORY] = REASON_MEMORY};

PlaceStanding standing_of_reason(WaitReason reason) {
    PlaceStanding standing = PLACE_DOWN;
    while (standing < PLACE_FITS && REASON_OF_STANDING[standing] != reason)
        standing++;
    return standing;
}

int64_t shape_idle_gpus(const Shape *shape, WaitReason reason) {
    if (standing_of_reason(reason) != PLACE_FITS)
        return shape->tallies[standing_of_reason(reason)].idle;
    int64_t idle = 0;
    for (PlaceStanding standing = 0; standing < PLACE_STANDING_COUNT; standing++)
        idle += standing_is_out_of_reach(standing) ? 0 : shape->tallies[standing].idle;
    return idle;
}

static bool suffices(Tally tally, const Request *request) {
    return tally.places >= request_nodes(request) && tally.idle >= request->gpus;
}

/* It adds up the places from that standing on. */
static Tally tally_from(const Shape *shape, PlaceStanding first) {
    Tally sum = {0};
    for (PlaceStanding standing = first; standing < PLACE_STANDING_COUNT; standing++) {
        sum.places += shape->tallies[standing].places;
        sum.idle += shape->tallies[standing].idle;
    }
    return sum;
}

/* Of the things that keep the job from enough idle GPUs, it returns the one that keeps most. */
static PlaceStanding main_obstacle(const Shape *shape) {
    if (!suffices(tally_from(shape, PLACE_DOWN), &shape->key.request))
        return PLACE_BUSY;
    PlaceStanding best = PLACE_BUSY;
    for (PlaceStanding standing = PLACE_DOWN; standing < PLACE_FITS; standing++) {
        const Tally *tally = &shape->tallies[standing];
        if (tally->places && (best == PLACE_BUSY || tally->idle > shape->tallies[best].idle))
            best = standing;
    }
    return best;
}

static bool could_ever_fit(const Places *places, const Shape *shape) {
    const Request *request = &shape->key.request;
    int64_t large_enough = tally_from(shape, PLACE_BUSY).places;
    bool places_are_gpus = places->cluster->nodes.items[NAMELESS_NODE].gpus.count;
    return large_enough >= (places_are_gpus ? request->gpus : request_nodes(request));
}

static WaitReason reason_by_state(const Places *places, const Group *group) {
    const Shape *shape = group->shape;
    if (!shape)
        return REASON_UNKNOWN;
    const Request *request = &group->key.request;
    if (suffices(shape->tallies[PLACE_FITS], request))
        return REASON_UNEXPLAINED;
    if (shape->tallies[PLACE_UNSIZED].places)
        return REASON_UNKNOWN;
    if (!could_ever_fit(places, shape)) {
        bool has_inventory = request->gpus && cluster_gpu_total(places->cluster);
        return has_inventory && !request->uncertain ? REASON_NO_SUCH_GPU : REASON_UNKNOWN;
    }
    PlaceStanding obstacle = main_obstacle(shape);
    if (!standing_is_out_of_reach(obstacle) && suffices(shape->on_ranks, request))
        return request->unranked ? REASON_UNKNOWN : REASON_NOT_PREEMPTED;
    if (obstacle != PLACE_BUSY)
        return REASON_OF_STANDING[obstacle];
    bool enough_are_idle =
        request->gpus > 1 && shape_idle_gpus(shape, REASON_FRAGMENTATION) >= request->gpus;
    return enough_are_idle ? REASON_FRAGMENTATION : REASON_GPUS_BUSY;
}

static void wake_by(Tracker *tracker, Time time) {
    tracker->wake_at = MIN(tracker->wake_at, time);
}

const Reservation *reservation_awaited(const Tracker *tracker, const Request *request) {
    VEC_EACH (reservation, &tracker->places.reservations)
        if (request->reservation && reservation->begins > tracker->cluster->now &&
            event_detail(reservation->event)->reservation == request->reservation)
            return reservation;
    return NULL;
}

/* A job may not start where its time limit would take it into a reservation. */
static Time find_horizon(Tracker *tracker, const Request *request) {
    Time now = tracker->cluster->now, horizon = NO_TIME;
    VEC_EACH (reservation, &tracker->places.reservations) {
        Time bars_from = reservation->begins - request->time_limit_s * SECOND;
        if (bars_from <= now)
            horizon = MAX(horizon, reservation->begins);
        if (reservation->begins > now)
            wake_by(tracker, bars_from > now ? bars_from : reservation->begins);
    }
    return horizon;
}

static void update_shape(Tracker *tracker, Group *group) {
    const Request *request = &group->key.request;
    if (request->gpus == UNKNOWN_COUNT)
        return;
    bool user_matters = request->own_user_only || tracker->places.has_own_user_jobs;
    group->shape_key.request.user = user_matters ? request->user : NO_NAME;
    group->shape_key.horizon = find_horizon(tracker, request);
    group->shape = places_shape(&tracker->places, &group->shape_key, group->shape);
}

static bool has_firm_cause(const Group *group) {
    return group->key.cause != NO_REASON && !group->key.is_fallback;
}

/* Only such a job is planned for, and has places kept for it. */
static bool waits_for_room(Tracker *tracker, const Group *group) {
    return group->by_state < REASON_UNEXPLAINED && !has_firm_cause(group) &&
           !limits_in_the_way(&tracker->limits, &group->key.request);
}

static bool is_ahead(const Job *job, const Job *other) {
    int32_t own = job->request->queue_priority, others = other->request->queue_priority;
    if (own && others && own != others)
        return own > others;
    return job->order < other->order;
}

/* Such a job is gone before the node can have more room than it has now. */
static bool ends_before_any_holder(const Tracker *tracker, const Request *request, uint32_t place) {
    const Node *node = &tracker->cluster->nodes.items[tracker->places.all.items[place].node];
    Time end = tracker->cluster->now + request->time_limit_s * SECOND;
    LIST_EACH (allocation, node->allocations, next_on_node) {
        const Run *run = allocation->run;
        if (run->start.time + run->request->time_limit_s * SECOND < end)
            return false;
    }
    return request->time_limit_s && node->allocations;
}

/* A waiting job is planned on one set of nodes, so it accounts for no more places than that. It
 * returns how many it took from the open ones. */
static int64_t keep_places(Tracker *tracker, Group *group, const Group *ahead) {
    int64_t most = ahead->count * request_nodes(&ahead->key.request), kept = 0;
    BITSET_EACH (place, &tracker->open_places) {
        const PlaceView *view = &ahead->shape->views.items[place];
        if (view->standing < PLACE_BUSY || view->is_closed ||
            ends_before_any_holder(tracker, &group->key.request, (uint32_t)place))
            continue;
        bitset_put(&tracker->open_places, place, false);
        if (!group->kept_for) {
            group->kept_for = ahead;
            group->kept_place = (uint32_t)place;
        }
        if (++kept == most)
            break;
    }
    return kept;
}

static bool would_delay_a_job_ahead(Tracker *tracker, Group *group) {
    const Request *request = &group->key.request;
    /* With neither, nothing shows that the scheduler keeps places for anyone. */
    if ((!request->time_limit_s && !group->key.own_reason) || !tracker->blocked.count)
        return false;
    bitset_copy(&tracker->open_places, &group->shape->of_standing[PLACE_FITS]);
    int64_t open = group->shape->tallies[PLACE_FITS].places;
    const Job *head = group_head(tracker, group);
    group->kept_for = NULL;
    VEC_EACH (blocked, &tracker->blocked) {
        if ((*blocked)->count && is_ahead(group_head(tracker, *blocked), head))
            open -= keep_places(tracker, group, *blocked);
        if (open < request_nodes(request))
            return true;
    }
    return false;
}

static WaitReason find_reason(Tracker *tracker, Group *group) {
    const GroupKey *key = &group->key;
    if (has_firm_cause(group))
        return key->cause;
    if (key->start_is_unseen)
        return REASON_UNKNOWN;
    if (reservation_awaited(tracker, &key->request))
        return REASON_RESERVATION;
    if (group->by_state != REASON_UNEXPLAINED && group->by_state != REASON_UNKNOWN)
        return group->by_state;
    if (key->cause != NO_REASON && key->cause != REASON_UNKNOWN)
        return key->cause;
    const Limit *limit = limits_in_the_way(&tracker->limits, &key->request);
    if (limit)
        return limit->reason;
    if (group->by_state == REASON_UNKNOWN)
        return REASON_UNKNOWN;
    if (would_delay_a_job_ahead(tracker, group))
        return REASON_BACKFILL;
    bool is_sure = key->cause == NO_REASON && !key->request.uncertain &&
                   suffices(group->shape->sure, &key->request);
    return is_sure ? REASON_UNEXPLAINED : REASON_UNKNOWN;
}

/* A scheduler takes a moment to hand on a GPU. So a reason that is over within the grace time goes
 * with the one before it, unless that one explained nothing. */
static void record_reason(Tracker *tracker, Group *group, WaitReason reason) {
    Time now = tracker->cluster->now;
    if (reason != group->reason || group->has_newcomer)
        group->since = now;
    group->reason = reason;
    WaitReason recorded = group->latest ? group->latest->reason : NO_REASON;
    Time due = group->since + tracker->places.policy->grace;
    bool is_revised = reason == recorded && group->latest->is_tentative && now < due;
    bool is_urgent = group->has_newcomer || is_revised;
    if (reason == recorded && !is_urgent)
        return;
    bool explained_nothing = recorded == REASON_UNEXPLAINED || recorded == REASON_UNKNOWN;
    if (now < due && !explained_nothing && !is_urgent) {
        wake_by(tracker, due);
        return;
    }
    WaitSpan *span = describe_group(tracker, group);
    span->start = group->since;
    if (reason != recorded || (is_revised && !span->is_tentative))
        vec_push(&group->changes, span);
    group->latest = span;
    group->has_newcomer = false;
}

static void drop_empty_groups(Tracker *tracker) {
    VEC_EACH (entry, &tracker->queue) {
        Group *group = *entry;
        if (group->count)
            continue;
        shape_release(group->shape);
        group->shape = NULL;
        group->is_listed = false;
    }
    vec_keep_if(group, &tracker->queue, (*group)->count);
}

static void judge_state(Tracker *tracker, Group *group) {
    update_shape(tracker, group);
    group->by_state = reason_by_state(&tracker->places, group);
}

static void judge_alone(Tracker *tracker, Group *group) {
    judge_state(tracker, group);
    record_reason(tracker, group, find_reason(tracker, group));
}

void judge_newcomers(Tracker *tracker) {
    VEC_EACH (index, &tracker->touched) {
        Group *group = tracker->waiters.items[*index].group;
        if (group && group->has_newcomer)
            judge_alone(tracker, group);
    }
    const Waiter *wanted = tracker_waiter(tracker, tracker->options->job);
    if (wanted && wanted->group)
        judge_alone(tracker, wanted->group);
}

void judge_groups(Tracker *tracker) {
    drop_empty_groups(tracker);
    tracker->blocked.count = 0;
    VEC_EACH (group, &tracker->queue) {
        judge_state(tracker, *group);
        if (waits_for_room(tracker, *group))
            vec_push(&tracker->blocked, *group);
    }
    VEC_EACH (group, &tracker->queue)
        record_reason(tracker, *group, find_reason(tracker, *group));
}
