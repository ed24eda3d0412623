/* This file makes the pass over the events. The queue is judged after each instant that changed
 * anything, and whenever a reason may change by the clock alone. */
#include "analysis/waits/tracker.h"

enum { CROWDED_QUEUE = 256 }; /* groups */
#define PAUSE_FOR_EACH_GROUP (SECOND / 10)

static Waiter *touch_job(Tracker *tracker, Name job) {
    if (!tracker_waiter(tracker, job)) {
        vec_push(&tracker->waiters, (Waiter){job});
        name_table_set(&tracker->waiter_of_job, job, (uint32_t)tracker->waiters.count);
    }
    Waiter *waiter = tracker_waiter(tracker, job);
    if (!waiter->is_touched)
        vec_push(&tracker->touched, (uint32_t)(waiter - tracker->waiters.items));
    waiter->is_touched = true;
    return waiter;
}

static void see_booking(Tracker *tracker, const Event *booking) {
    if (booking->job)
        touch_job(tracker, booking->job)->booked_node =
            cluster_node(tracker->cluster, event_detail(booking)->node) + 1;
}

static void see_run(Tracker *tracker, Run *run) {
    places_touch_run(&tracker->places, run);
    limits_begin_run(&tracker->limits, run);
}

static void run_ending(void *context, Run *run, const Event *event) {
    Tracker *tracker = context;
    places_touch_run(&tracker->places, run);
    limits_end_run(&tracker->limits, run);
    tracker->has_changed = true;
}

static void booking_ending(void *context, const Event *booking, const Event *event) {
    Tracker *tracker = context;
    places_touch_at(&tracker->places, booking);
    see_booking(tracker, booking);
    tracker->has_changed = true;
}

/* Once the job is over, what it has booked is leaked. */
static void see_end(Tracker *tracker, Waiter *waiter) {
    waiter->note = NULL;
    if (!waiter->booked_node)
        return;
    VEC_EACH (booking, &tracker->cluster->nodes.items[waiter->booked_node - 1].bookings)
        places_touch_at(&tracker->places, booking);
    tracker->has_changed = true;
}

static void see_event(Tracker *tracker, const Event *event) {
    cluster_apply(tracker->cluster, event);
    tracker->has_changed |= places_see_event(&tracker->places, event);
    if (event->kind == EVENT_ASSIGN) {
        limits_begin_run(&tracker->limits, tracker->cluster->assigned);
        touch_job(tracker, event->job)->note = NULL;
    } else if (event->kind == EVENT_END) {
        see_end(tracker, touch_job(tracker, event->job));
    } else if (event->kind == EVENT_SUBMIT || event_stops_a_run(event)) {
        touch_job(tracker, event->job);
    } else if (event->kind == EVENT_BOOK) {
        see_booking(tracker, event);
    } else if (event_is_wait_reason(event)) {
        touch_job(tracker, event->job)->note = event;
    }
}

/* To judge thousands of groups at every change would take hours, so such a queue is sampled. */
static void judge_round(Tracker *tracker, Time now) {
    idle_count(tracker);
    judge_groups(tracker);
    idle_charge(tracker);
    if (tracker->queue.count > CROWDED_QUEUE)
        tracker->next_round = now + (Duration)tracker->queue.count * PAUSE_FOR_EACH_GROUP;
}

static void assess(Tracker *tracker, Time now) {
    tracker->cluster->now = now;
    queue_update(tracker);
    if (tracker->has_changed || tracker->wake_at <= now) {
        tracker->wake_at = places_settle(&tracker->places);
        if (now >= tracker->next_round)
            judge_round(tracker, now);
        else
            judge_newcomers(tracker);
        if (tracker->next_round > now)
            tracker->wake_at = MIN(tracker->wake_at, tracker->next_round);
    }
    queue_welcome(tracker);
    tracker->has_changed = false;
}

static void pass_time(Tracker *tracker, Time until) {
    while (tracker->wake_at < until)
        assess(tracker, tracker->wake_at);
}

/* The snapshot stands for the events before those that are loaded. */
static void restore(Tracker *tracker, const Snapshot *snapshot) {
    Cluster *cluster = tracker->cluster;
    snapshot_restore(snapshot, cluster);
    LIST_EACH (run, cluster->live_runs, next_live)
        see_run(tracker, run);
    VEC_EACH (job, &cluster->jobs)
        touch_job(tracker, (*job)->id);
    VEC_EACH (node, &cluster->nodes)
        VEC_EACH (booking, &node->bookings)
            see_booking(tracker, booking);
    tracker->places.touched_all = true;
}

/* Nothing is judged before the period, so the jobs touched until then are all met at its start. */
static void follow(Tracker *tracker, Time since, Time until) {
    const Events *events = &tracker->history->events;
    tracker->wake_at = tracker->next_round = since;
    for (size_t next = 0; next < events->count && events->items[next].time <= until;) {
        Time now = events->items[next].time;
        pass_time(tracker, now);
        while (next < events->count && events->items[next].time == now)
            see_event(tracker, &events->items[next++]);
        if (now >= since)
            assess(tracker, now);
    }
    pass_time(tracker, until);
    tracker->cluster->now = until;
    idle_count(tracker);
    queue_close(tracker);
}

/* It also narrows the period to the events of the one job that is wanted. */
static void look_ahead(Tracker *tracker, Time *since, Time *until) {
    Name job = tracker->options->job;
    Time first = FOREVER, last = FOREVER;
    VEC_EACH (event, &tracker->history->events) {
        if (event->kind == EVENT_END && event->flags & EVENT_RAN)
            bitset_put(&tracker->ran_unseen, event->job, true);
        if (!job || event->job != job)
            continue;
        first = MIN(first, event->time);
        if (event->kind == EVENT_END || event->kind == EVENT_ASSIGN)
            last = event->time;
        else if (event->kind == EVENT_SUBMIT || event_stops_a_run(event))
            last = FOREVER;
    }
    if (job) {
        *since = MAX(*since, first);
        *until = MIN(*until, last);
    }
}

static int compare_waits(const void *left, const void *right, void *names) {
    const JobWait *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return strverscmp(names_text(names, a->job), names_text(names, b->job));
}

static void add_up(Waits *waits, Names *names) {
    vec_keep_if(wait, &waits->waits,
                wait->until > waits->segments.items[wait->first_segment - 1].start ||
                    wait->end == NO_TIME);
    if (waits->waits.count)
        qsort_r(waits->waits.items, waits->waits.count, sizeof(JobWait), compare_waits, names);
    WaitSpans spans = {0};
    VEC_EACH (wait, &waits->waits) {
        wait_spans(waits, wait, &spans);
        wait->reason = wait_longest_span(&spans)->reason;
        waits->totals[wait->reason].waits++;
        VEC_EACH (span, &spans)
            waits->totals[span->reason].waited_hours += (double)(span->end - span->start) / HOUR;
    }
    vec_free(&spans);
}

static void tracker_free(Tracker *tracker) {
    places_free(&tracker->places);
    limits_free(&tracker->limits);
    cluster_destroy(tracker->cluster);
    vec_free(&tracker->waiters);
    vec_free(&tracker->waiter_of_job);
    vec_free(&tracker->touched);
    vec_free(&tracker->ran_unseen);
    vec_free(&tracker->queue);
    vec_free(&tracker->blocked);
    map_free(&tracker->group_of_hash);
    map_free(&tracker->reaches_gpus);
    vec_free(&tracker->open_places);
    vec_free(&tracker->message);
}

Waits waits_find(const Case *the_case, const WaitOptions *options) {
    const History *history = &the_case->history;
    Cluster *cluster = cluster_create(history->names);
    Tracker tracker = {.history = history,
                       .options = options,
                       .cluster = cluster,
                       .places = {cluster, &the_case->checker.policy, {cluster}},
                       .limits = {history->names}};
    cluster->observer = (ClusterObserver){
        .run_ending = run_ending, .booking_ending = booking_ending, .context = &tracker};
    restore(&tracker, &the_case->start);
    Time since = MAX(options->selection.since, the_case->first_time);
    Time until = MIN(options->selection.until, the_case->last_time);
    look_ahead(&tracker, &since, &until);
    if (history->events.count && since <= until)
        follow(&tracker, since, until);
    idle_finish(&tracker);
    tracker.result.grace = the_case->checker.policy.grace;
    add_up(&tracker.result, history->names);
    tracker_free(&tracker);
    return tracker.result;
}

void waits_free(Waits *waits) {
    VEC_EACH (group, &waits->groups)
        vec_free(&(*group)->changes);
    vec_free(&waits->groups);
    vec_free(&waits->waits);
    vec_free(&waits->segments);
    vec_free(&waits->idle_by_node);
    vec_free(&waits->idle_by_user);
    arena_free(&waits->arena);
}
