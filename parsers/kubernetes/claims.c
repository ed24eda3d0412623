/* Follows each ResourceClaim from one allocation to the next, and books its GPUs. A claim has no
 * time of its own for either, so they come from when its versions were written. */
#include "parsers/kubernetes/reconcile.h"

/* The controller can list a finished pod again, on the claim's next allocation. */
static bool could_use(const Pod *pod, const Version *version) {
    bool was_over = (version_has_own_number(version) && version->number > pod->first_number_over) ||
                    (known(pod->finished) && version->from > moment_latest(pod->finished));
    return !was_over;
}

static bool has_claim(const Work *work, const Pod *pod, Name claim) {
    VEC_EACH (index, &pod->allocations)
        if (work->allocations.items[*index].first->version.name == claim)
            return true;
    return false;
}

static Time leaves_at(const Pod *pod) {
    return known(pod->left) ? pod->left.time : FOREVER;
}

static void add_users(Work *work, uint32_t index, const ClaimVersion *claim) {
    Allocation *allocation = &work->allocations.items[index];
    NAME_EACH (uid, names_list(work->names, claim->reserved)) {
        Pod *pod = pod_of_uid(work, *uid);
        if (!pod || !could_use(pod, &claim->version) || has_claim(work, pod, claim->version.name))
            continue;
        vec_push(&pod->allocations, index);
        if (!allocation->first_user)
            allocation->first_user = pod;
        if (!allocation->last_user || leaves_at(pod) > leaves_at(allocation->last_user))
            allocation->last_user = pod;
    }
}

/* Without a slice, a device is known only by its name on its node. */
static void add_device(Work *work, Allocation *allocation, Slice line) {
    Slice path, use, pool, name;
    if (!slice_cut_last(line, ' ', &path, &use) || !slice_cut_last(path, ' ', &pool, &name))
        return;
    const SliceDevice *device =
        gpu_find(work, path, allocation->first->version.number, &allocation->node);
    if (!allocation->node)
        return;
    Name key = device ? device->key : gpu_key(work, allocation->node, name);
    slice_cut(pool, " ", NULL, &pool);
    allocation->pool = names_add(work->names, pool);
    allocation->lacks_slice |= !device;
    allocation->lacks_uuid |= !device || !device->uuid;
    allocation->is_renamed |= key != gpu_key(work, allocation->node, name);
    allocation->keys = list_with(work, allocation->keys, key);
    allocation->device_names =
        list_with(work, allocation->device_names, names_add(work->names, name));
    Name *list = &allocation->whole;
    if (slice_is(use, "admin"))
        list = &allocation->watched;
    else if (slice_is(use, "share"))
        list = &allocation->shared;
    *list = list_with(work, *list, key);
}

/* Its pod is bound only after the claim is allocated, and usually just after. */
static Moment find_start(const Allocation *allocation, const Version *before) {
    const Version *version = &allocation->first->version;
    const Pod *pod = allocation->first_user;
    Moment start = version_change(before, version);
    if (!pod || !known(pod->bound))
        return known(start) && moment_latest(start) == FOREVER && version->seen > start.time
                   ? moment_between(moment_earliest(start), start.time, version->seen - 1,
                                    start.ref)
                   : start;
    Time latest = MIN(known(start) ? moment_latest(start) : FOREVER, moment_latest(pod->bound));
    Time time = version->received && !start.early ? start.time : pod->bound.time;
    if (allocation->first->allocated && !version->received)
        time = allocation->first->allocated;
    time = MAX(MIN(time, pod->bound.time), pod->created.time);
    return moment_between(MIN(moment_earliest(start), time), time, MAX(latest, time), version->ref);
}

/* `after` is the version that no longer has the allocation, or NULL. Where no source shows that,
 * the booking is taken to last while its source goes on, but is proven only while it was seen. */
static void find_end(const Work *work, Allocation *allocation, const Version *last,
                     const ClaimVersion *after) {
    const Listing *poll = version_next_poll(work, last);
    Time seen = last->seen;
    allocation->is_freed = after || poll;
    allocation->is_listed_with_pods =
        last->last_listing &&
        work->facts->listings.items[last->last_listing - 1].newest_number[OBJECT_POD];
    bool shows_release = after && (!after->results || after->version.is_removal) &&
                         version_follows(work, last, &after->version);
    if (shows_release)
        allocation->end = version_change(last, &after->version);
    else if (after)
        allocation->end = moment_between(MIN(seen, after->version.by), seen, after->version.by,
                                         after->version.ref);
    else if (poll)
        allocation->end = moment_between(seen, seen, MAX(seen, poll->at_most), poll->ref);
    else
        allocation->end =
            moment_between(seen, version_followed_until(work, last), FOREVER, last->ref);
    if (allocation->end.time <= allocation->start.time)
        allocation->end = moment_between(
            moment_earliest(allocation->end), allocation->start.time + 1,
            MAX(moment_latest(allocation->end), allocation->start.time + 1), last->ref);
}

static bool shares_a_user(Work *work, const ClaimVersion *a, const ClaimVersion *b) {
    NAME_EACH (uid, names_list(work->names, a->reserved))
        if (names_list_has(work->names, b->reserved, *uid))
            return true;
    return !a->reserved || !b->reserved;
}

/* Between two polls a claim can be freed and get the same devices again, for another pod. */
static bool continues(Work *work, const ClaimVersion *last, const ClaimVersion *next) {
    return next->results == last->results && !next->version.is_removal &&
           shares_a_user(work, last, next);
}

/* It takes one allocation from the front of a claim's versions, and returns those that are left. */
static const ClaimVersion *take_allocation(Work *work, const ClaimVersion *first,
                                           const ClaimVersion *end, const Version *before) {
    uint32_t index = (uint32_t)work->allocations.count;
    vec_push(&work->allocations, (Allocation){first, .node = first->node});
    const ClaimVersion *last = first;
    add_users(work, index, first);
    while (last + 1 < end && continues(work, last, last + 1))
        add_users(work, index, ++last);
    Allocation *allocation = &work->allocations.items[index];
    if (!allocation->node && allocation->first_user)
        allocation->node = allocation->first_user->node;
    Slice rest = slice_of_name(work, first->results);
    for (Slice line; slice_take_field(&rest, '\n', &line);)
        add_device(work, allocation, line);
    allocation->id = names_printf(work->names, "%s@%lld", text_of(work, first->version.name),
                                  (long long)first->version.number / 2);
    allocation->start = find_start(allocation, before);
    find_end(work, allocation, &last->version, last + 1 < end ? last + 1 : NULL);
    return last + 1;
}

void claims_gather(Work *work) {
    Kubernetes *facts = work->facts;
    if (!facts->claims.count)
        return;
    facts->claims.count =
        versions_merge(facts->claims.items, facts->claims.count, sizeof(ClaimVersion), false);
    const ClaimVersion *all_end = facts->claims.items + facts->claims.count;
    for (const ClaimVersion *first = facts->claims.items, *end; first < all_end; first = end) {
        for (end = first; end < all_end && end->version.uid == first->version.uid &&
                          end->version.name == first->version.name;)
            end++;
        name_table_set(&work->wanted_of_claim, first->version.name, first->wanted);
        for (const ClaimVersion *at = first; at < end;)
            if (at->results && !at->version.is_removal)
                at = take_allocation(work, at, end, at > first ? &at[-1].version : NULL);
            else
                at++;
    }
}

static void emit_booking(Work *work, const Allocation *allocation, EventKind kind, Moment at,
                         const Pod *owner, uint8_t flags) {
    const Name lists[] = {allocation->whole, allocation->shared};
    for (size_t i = 0; i < COUNT_OF(lists) && known(allocation->start); i++) {
        if (!lists[i])
            continue;
        Event event = run_event(kind, owner ? owner->job : allocation->first->first_user, 0, at);
        Detail *detail = event_new_detail(&event, work->reconciler->arena);
        detail->node = allocation->node;
        detail->booking = i ? names_printf(work->names, "%s+shares", text_of(work, allocation->id))
                            : allocation->id;
        if (kind == EVENT_BOOK) {
            event.gpu = lists[i];
            event.run = owner ? owner->run : 0;
            event.flags = flags;
            detail->shares = (int32_t)i;
        }
        emit(work->reconciler, &event);
    }
}

/* A claim that several pods share passes to the last to leave, which is whom a leak is about. */
void claims_emit(Work *work, const Pod *pod, bool is_judged) {
    VEC_EACH (index, &pod->allocations) {
        const Allocation *allocation = &work->allocations.items[*index];
        Moment start = allocation->start;
        if (allocation->first_user == pod) {
            start = moment_between(MIN(pod->chosen_after, start.time), start.time,
                                   moment_latest(start), start.ref);
            emit_booking(work, allocation, EVENT_BOOK, start, pod, is_judged ? EVENT_CHOSEN : 0);
            emit_booking(work, allocation, EVENT_UNBOOK, allocation->end, allocation->last_user, 0);
        } else if (allocation->last_user == pod && start.time + 1 < allocation->end.time) {
            start.time = MIN(MAX(start.time + 1, pod->bound.time), allocation->end.time - 1);
            emit_booking(work, allocation, EVENT_BOOK, start, pod, 0);
        }
    }
}

/* The claim is reserved for pods that are gone, which is a lease with no job. The listing may
 * have left them out, so that proves nothing. */
static void emit_orphan(Work *work, const Allocation *allocation) {
    Event lease = event_of(EVENT_LEASE, allocation->start);
    lease.gpu = allocation->whole;
    lease.expires = FOREVER;
    emit(work->reconciler, &lease);
    Event release = event_of(EVENT_RELEASE, allocation->end);
    release.gpu = allocation->whole;
    release.flags = EVENT_DOUBT;
    emit(work->reconciler, &release);
}

static bool is_orphan(Work *work, const Allocation *allocation) {
    NAME_EACH (uid, names_list(work->names, allocation->first->reserved))
        if (pod_of_uid(work, *uid))
            return false;
    return allocation->is_listed_with_pods && allocation->first->reserved && allocation->whole &&
           known(allocation->start);
}

void claims_emit_unused(Work *work) {
    VEC_EACH (allocation, &work->allocations) {
        if (allocation->first_user)
            continue;
        if (is_orphan(work, allocation))
            emit_orphan(work, allocation);
        emit_booking(work, allocation, EVENT_BOOK, allocation->start, NULL, 0);
        emit_booking(work, allocation, EVENT_UNBOOK, allocation->end, NULL, 0);
    }
}
