/* This file keeps the queue: which jobs wait, in which group, and the segments of their waits. */
#include "analysis/waits/tracker.h"

static Waiter *waiter_at(const Tracker *tracker, uint32_t slot) {
    return &tracker->waiters.items[slot - 1];
}

static bool is_booked(const Tracker *tracker, const Waiter *waiter) {
    if (!waiter->booked_node)
        return false;
    VEC_EACH (booking, &tracker->cluster->nodes.items[waiter->booked_node - 1].bookings)
        if (booking->job == waiter->job)
            return true;
    return false;
}

static bool may_use_a_gpu_node(Tracker *tracker, const Request *request) {
    const Cluster *cluster = tracker->cluster;
    uint32_t *answer =
        map_slot(&tracker->reaches_gpus, map_key(cluster->inventory_version, request->only));
    if (*answer)
        return *answer == 2;
    *answer = 1;
    for (uint32_t index = 0; index < cluster->nodes.count; index++) {
        const Node *node = &cluster->nodes.items[index];
        bool has_gpus = node->gpus.count || node->gpu_count || node->counted;
        if (has_gpus && fit_allows_node(&tracker->places.fit, request, index))
            *answer = 2;
    }
    return *answer == 2;
}

static bool takes_part(Tracker *tracker, const Request *request) {
    return request->gpus != 0 || tracker->options->all_jobs || may_use_a_gpu_node(tracker, request);
}

static bool is_wanted(const Tracker *tracker, const Job *job) {
    const WaitOptions *options = tracker->options;
    return (!options->job || options->job == job->id) &&
           selection_has_user(&options->selection, job->request->user);
}

static void set_group_key(const Tracker *tracker, const Waiter *waiter, const Job *job,
                          GroupKey *key) {
    memset(key, 0, sizeof *key); /* Equal keys are found by their bytes. */
    memcpy(&key->request, job->request, REQUEST_BYTES);
    Request *request = &key->request;
    request->name = request->ranks = NO_NAME;
    request->prefer_gpus = request->prefer_types = request->prefer_nodes = NO_NAME;
    request->queue_priority = 0;
    const Detail *note = waiter->note ? event_detail(waiter->note) : &DETAIL_NONE;
    key->own_reason = note->reason;
    key->own_text = note->text;
    key->cause =
        note->cause ? reason_named(names_slice(tracker->cluster->names, note->cause)) : NO_REASON;
    key->is_fallback = waiter->note && waiter->note->flags & EVENT_DOUBT;
    key->start_is_unseen = bitset_has(&tracker->ran_unseen, job->id);
}

static void set_shape_key(Group *group) {
    memcpy(&group->shape_key.request, &group->key.request, sizeof(Request));
    Request *request = &group->shape_key.request;
    request->account = request->limits = NO_NAME;
    request->time_limit_s = request->exempt_s = request->unasked_gpus = 0;
    request->unpreemptable = request->maybe_exempt = request->uncertain = false;
}

static Group *need_group(Tracker *tracker, const GroupKey *key) {
    Waits *result = &tracker->result;
    uint32_t *slot =
        map_slot(&tracker->group_of_hash, slice_hash((Slice){(const char *)key, sizeof *key}));
    if (!*slot || !same_bytes(&result->groups.items[*slot - 1]->key, key, sizeof *key)) {
        Group *group = arena_new(&result->arena, Group);
        memcpy(&group->key, key, sizeof *key);
        set_shape_key(group);
        vec_push(&result->groups, group);
        *slot = (uint32_t)result->groups.count;
    }
    return result->groups.items[*slot - 1];
}

static Segment *last_segment(const Tracker *tracker, const Waiter *waiter) {
    const Waits *result = &tracker->result;
    uint32_t slot = waiter->wait ? result->waits.items[waiter->wait - 1].last_segment : 0;
    return slot ? &result->segments.items[slot - 1] : NULL;
}

static void leave_group(Tracker *tracker, Waiter *waiter) {
    Group *group = waiter->group;
    if (!group)
        return;
    Segment *segment = last_segment(tracker, waiter);
    if (segment)
        segment->end_change = (uint32_t)group->changes.count;
    *(waiter->previous ? &waiter_at(tracker, waiter->previous)->next : &group->head) = waiter->next;
    *(waiter->next ? &waiter_at(tracker, waiter->next)->previous : &group->tail) = waiter->previous;
    group->count--;
    waiter->group = NULL;
    tracker->has_changed = true;
}

static void begin_segment(Tracker *tracker, const Waiter *waiter) {
    Waits *result = &tracker->result;
    vec_push(&result->segments,
             (Segment){tracker->cluster->now, waiter->group, .note = waiter->note});
    JobWait *wait = &result->waits.items[waiter->wait - 1];
    Segment *before = last_segment(tracker, waiter);
    *(before ? &before->next : &wait->first_segment) = (uint32_t)result->segments.count;
    wait->last_segment = (uint32_t)result->segments.count;
}

static void join_group(Tracker *tracker, Waiter *waiter, const Job *job, Group *group) {
    uint32_t slot = (uint32_t)(waiter - tracker->waiters.items) + 1, before = group->tail;
    while (before &&
           cluster_job(tracker->cluster, waiter_at(tracker, before)->job)->order > job->order)
        before = waiter_at(tracker, before)->previous;
    uint32_t *link = before ? &waiter_at(tracker, before)->next : &group->head;
    waiter->previous = before;
    waiter->next = *link;
    *link = slot;
    *(waiter->next ? &waiter_at(tracker, waiter->next)->previous : &group->tail) = slot;

    waiter->group = group;
    group->count++;
    group->has_newcomer = tracker->has_changed = true;
    if (!group->is_listed)
        vec_push(&tracker->queue, group);
    group->is_listed = true;
    if (waiter->wait)
        begin_segment(tracker, waiter);
}

static void open_wait(Tracker *tracker, Waiter *waiter, const Job *job) {
    const Request *request = job->request;
    waiter->is_waiting = true;
    waiter->runs_before = job->last_run;
    if (!is_wanted(tracker, job))
        return;
    if (!takes_part(tracker, request)) {
        tracker->result.left_out++;
        return;
    }
    /* A job whose booking was taken back has waited only since then. */
    Time start = waiter->booked_node ? tracker->cluster->now : job->since;
    vec_push(&tracker->result.waits,
             (JobWait){job->id, request->user, request->account, .gpus = request->gpus,
                       .start = start, .end = NO_TIME, .ref = job->since_ref});
    waiter->wait = (uint32_t)tracker->result.waits.count;
}

static JobWait *cut_wait(Tracker *tracker, Waiter *waiter) {
    leave_group(tracker, waiter);
    JobWait *wait = waiter->wait ? &tracker->result.waits.items[waiter->wait - 1] : NULL;
    if (wait)
        wait->until = tracker->cluster->now;
    waiter->wait = 0;
    waiter->is_waiting = false;
    return wait;
}

static void end_wait(Tracker *tracker, Waiter *waiter, const Job *job) {
    JobWait *wait = cut_wait(tracker, waiter);
    if (!wait)
        return;
    wait->end = wait->until;
    if (job->last_run > waiter->runs_before || is_booked(tracker, waiter))
        wait->run = waiter->runs_before + 1;
}

static void update_waiter(Tracker *tracker, Waiter *waiter) {
    const Job *job = cluster_job(tracker->cluster, waiter->job);
    if (!job)
        return;
    bool waits = job->state == JOB_WAITING && !is_booked(tracker, waiter);
    if (waiter->is_waiting && (!waits || job->last_run != waiter->runs_before))
        end_wait(tracker, waiter, job);
    if (!waits)
        return;
    if (!waiter->is_waiting)
        open_wait(tracker, waiter, job);
    if (!waiter->group && !takes_part(tracker, job->request))
        return;
    GroupKey key;
    set_group_key(tracker, waiter, job, &key);
    Group *group = need_group(tracker, &key);
    if (group == waiter->group)
        return;
    leave_group(tracker, waiter);
    join_group(tracker, waiter, job, group);
}

void queue_update(Tracker *tracker) {
    VEC_EACH (index, &tracker->touched)
        update_waiter(tracker, &tracker->waiters.items[*index]);
}

void queue_welcome(Tracker *tracker) {
    VEC_EACH (index, &tracker->touched) {
        Waiter *waiter = &tracker->waiters.items[*index];
        Segment *segment = last_segment(tracker, waiter);
        waiter->is_touched = false;
        if (segment && !segment->opening) {
            segment->opening = waiter->group->latest;
            segment->first_change = (uint32_t)waiter->group->changes.count;
        }
    }
    tracker->touched.count = 0;
}

void queue_close(Tracker *tracker) {
    VEC_EACH (waiter, &tracker->waiters)
        cut_wait(tracker, waiter);
}
