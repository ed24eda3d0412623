/* Works out when each version of an object was written.
 *
 * The audit log says so itself, but a listing or a watch has no such time. resourceVersion counts
 * the writes to all objects in order, so every version that is dated bounds those around it. */
#include "parsers/kubernetes/reconcile.h"

/* The API server stamps an object in whole seconds, and a busy one stores it a little later. */
#define STAMP_TO_WRITE (3 * SECOND)

Moment moment_between(Time earliest, Time time, Time latest, Ref ref) {
    time = MIN(MAX(time, earliest), latest);
    return (Moment){time, earliest ? slack_of(time - earliest) : UNKNOWN_SLACK,
                    latest == FOREVER ? UNKNOWN_SLACK : slack_of(latest - time), ref};
}

static void each_version(Work *work, void (*visit)(Work *work, Version *version)) {
    VEC_EACH (pod, &work->facts->pods)
        visit(work, &pod->version);
    VEC_EACH (claim, &work->facts->claims)
        visit(work, &claim->version);
    VEC_EACH (node, &work->facts->nodes)
        visit(work, &node->version);
    VEC_EACH (slice, &work->facts->slices)
        visit(work, &slice->version);
}

static Time own_latest(const Work *work, const Version *version) {
    Time latest = version->answered ? version->answered : FOREVER;
    if (version->is_dated_by_stamp)
        latest = MIN(latest, version->stamped + STAMP_TO_WRITE);
    if (version->first_listing)
        latest = MIN(latest, work->facts->listings.items[version->first_listing - 1].at_most);
    return latest;
}

static void add_anchors(Work *work, Version *version) {
    if (!version_has_own_number(version))
        return;
    vec_push(&work->not_before,
             (Anchor){version->number,
                      MAX(version->stamped, version->is_new_write ? version->received : 0)});
    vec_push(&work->not_after, (Anchor){version->number, own_latest(work, version)});
}

static int compare_anchors(const void *a, const void *b) {
    return COMPARE(((const Anchor *)a)->number, ((const Anchor *)b)->number);
}

static void order_anchors(Work *work) {
    Anchors *lower = &work->not_before, *upper = &work->not_after;
    vec_sort(lower, compare_anchors);
    vec_sort(upper, compare_anchors);
    for (size_t i = 1; i < lower->count; i++)
        lower->items[i].time = MAX(lower->items[i].time, lower->items[i - 1].time);
    for (size_t i = upper->count; i-- > 1;)
        upper->items[i - 1].time = MIN(upper->items[i - 1].time, upper->items[i].time);
}

static Time written_not_before(const Work *work, int64_t number) {
    size_t after = vec_lower_bound(&work->not_before, &(Anchor){number + 1}, compare_anchors);
    return after ? work->not_before.items[after - 1].time : 0;
}

static Time written_not_after(const Work *work, int64_t number) {
    size_t at = vec_lower_bound(&work->not_after, &(Anchor){number}, compare_anchors);
    return at < work->not_after.count ? work->not_after.items[at].time : FOREVER;
}

/* A stamp in a zone that was only guessed could be hours off. */
static bool is_dated_poll(const Work *work, const Listing *listing) {
    return is_dated(listing->at) &&
           !clocks_zone_guess(work->reconciler->clocks, listing->ref.source);
}

static const Listing *next_in_file(const Work *work, const Listing *listing) {
    const Listing *next = listing + 1,
                  *end = work->facts->listings.items + work->facts->listings.count;
    return next < end && next->ref.source == listing->ref.source && !next->is_watch ? next : NULL;
}

/* A poll is taken after its own stamp and before the next, both by another host's clock. */
static void date_polls(Work *work) {
    Duration skew = work->reconciler->policy->clock_skew;
    VEC_EACH (listing, &work->facts->listings) {
        const Listing *next = next_in_file(work, listing);
        listing->at_most = FOREVER;
        if (!is_dated_poll(work, listing))
            continue;
        listing->at_least = listing->at.time - listing->at.early - skew;
        if (next && is_dated(next->at) && next->at.time > listing->at.time)
            listing->at_most = next->at.time + next->at.late + skew;
    }
}

static int64_t newest_in(const Listing *listing) {
    int64_t newest = 0;
    for (int kind = 0; kind < OBJECT_KIND_COUNT; kind++)
        newest = MAX(newest, listing->newest_number[kind]);
    return newest;
}

/* All that is known happened before the listing with the newest version, so that one is put after
 * the whole of its last second. Else whole seconds would hide that two claims in it stood together.
 */
static void date_listings(Work *work) {
    int64_t newest =
        work->not_before.count ? work->not_before.items[work->not_before.count - 1].number : 0;
    VEC_EACH (listing, &work->facts->listings) {
        Time stamp = MAX(listing->newest_stamp, written_not_before(work, newest_in(listing)));
        bool is_last = !listing->is_watch && stamp && newest_in(listing) == newest;
        if (is_last)
            stamp =
                MAX(stamp + SECOND, listing->newest_report - work->reconciler->policy->clock_skew);
        listing->at_least = MAX(listing->at_least, stamp);
    }
}

static void date_version(Work *work, Version *version) {
    version->from = version->stamped;
    version->by = own_latest(work, version);
    if (version_has_own_number(version)) {
        version->from = written_not_before(work, version->number);
        version->by = written_not_after(work, version->number);
    }
    version->from = MIN(MAX(version->from, version->received), version->by);
    version->seen = MAX(version->from, version->received);
    if (version->last_listing)
        version->seen =
            MAX(version->seen, work->facts->listings.items[version->last_listing - 1].at_least);
    if (version->is_watched && version->by != FOREVER) {
        Listing *watch = &work->facts->listings.items[version->first_listing - 1];
        watch->first_change =
            watch->first_change ? MIN(watch->first_change, version->by) : version->by;
    }
}

static int compare_audits(const void *a, const void *b) {
    return COMPARE(((const AuditSpan *)a)->from, ((const AuditSpan *)b)->from);
}

/* The files of several API servers, or the rotations of one, make one record. */
static void join_audits(Kubernetes *facts) {
    vec_sort(&facts->audits, compare_audits);
    size_t count = 0;
    VEC_EACH (span, &facts->audits) {
        AuditSpan *last = count ? &facts->audits.items[count - 1] : NULL;
        if (last && span->from <= last->until + MINUTE) {
            last->until = MAX(last->until, span->until);
            last->has_pods |= span->has_pods;
        } else {
            facts->audits.items[count++] = *span;
        }
    }
    facts->audits.count = count;
}

void versions_date(Work *work) {
    join_audits(work->facts);
    date_polls(work);
    each_version(work, add_anchors);
    order_anchors(work);
    date_listings(work);
    each_version(work, date_version);
    vec_free(&work->not_before);
    vec_free(&work->not_after);
}

static Name object_of(const Version *version, bool by_name) {
    return by_name || !version->uid ? version->name : version->uid;
}

/* Of equal versions, the audit log's first write is the one to keep. */
static int compare_versions(const void *left, const void *right, void *by_name) {
    const Version *a = left, *b = right;
    int order = COMPARE(object_of(a, *(bool *)by_name), object_of(b, *(bool *)by_name));
    order = order ? order : COMPARE(a->number, b->number);
    order = order ? order : COMPARE(!a->received, !b->received);
    order = order ? order : COMPARE(a->received, b->received);
    return order ? order : compare_refs(a->ref, b->ref);
}

static void absorb(Version *kept, const Version *copy) {
    if (copy->last_listing && (!kept->last_listing || copy->seen >= kept->seen))
        kept->last_listing = copy->last_listing;
    kept->seen = MAX(kept->seen, copy->seen);
    kept->by = MIN(kept->by, copy->by);
    kept->is_watched |= copy->is_watched;
    kept->is_removal |= copy->is_removal;
}

size_t versions_merge(void *items, size_t count, size_t size, bool by_name) {
    if (!count)
        return 0;
    qsort_r(items, count, size, compare_versions, &by_name);
    char *kept = items;
    for (char *at = kept + size; at < (char *)items + count * size; at += size) {
        Version *last = (Version *)kept;
        const Version *next = (const Version *)at;
        if (version_has_own_number(next) && next->number == last->number &&
            object_of(next, by_name) == object_of(last, by_name))
            absorb(last, next);
        else
            memmove(kept += size, at, size);
    }
    return (size_t)(kept - (char *)items) / size + 1;
}

Moment version_change(const Version *before, const Version *after) {
    bool is_the_change = after->is_watched || (after->received && (!before || before->received));
    if (is_the_change && after->from)
        return moment_between(after->from, after->from, after->by, after->ref);
    Time earliest = before ? before->seen : after->created;
    Time time = after->from ? after->from : after->seen;
    return time ? moment_between(MIN(earliest, time), time, after->by, after->ref) : (Moment){0};
}

static const AuditSpan *audit_of(const Work *work, const Version *version) {
    VEC_EACH (span, &work->facts->audits)
        if (version->received >= span->from && version->received <= span->until)
            return span;
    return NULL;
}

bool version_follows(const Work *work, const Version *before, const Version *after) {
    return after->is_watched ||
           (audit_of(work, after) && audit_of(work, before) == audit_of(work, after));
}

const Listing *version_next_poll(const Work *work, const Version *version) {
    if (!version->last_listing)
        return NULL;
    const Listing *listing = &work->facts->listings.items[version->last_listing - 1];
    return listing->is_watch ? NULL : next_in_file(work, listing);
}

bool version_ends_watch(const Work *work, const Version *version) {
    return version->last_listing && work->facts->listings.items[version->last_listing - 1].is_watch;
}

Time version_followed_until(const Work *work, const Version *version) {
    const AuditSpan *span = audit_of(work, version);
    return MAX(version->seen, span ? span->until : 0);
}
