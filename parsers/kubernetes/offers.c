/* Says when a node cannot serve as the better choice that the scheduler passed over: while its
 * state or its pods are not fully known, and while the scheduler may have had other plans for it.
 */
#include "parsers/kubernetes/reconcile.h"

/* A listing tells which pods were there all along, if it was taken this soon after the audit log.
 */
#define LISTED_IN_TIME (10 * MINUTE)

static void withhold(Work *work, Name node, Period period, uint8_t flags, Ref ref,
                     const char *why) {
    if (period.until < period.from)
        return;
    Event event = {.time = period.from ? period.from : UNDATED,
                   .expires = period.until == FOREVER ? FOREVER : period.until + 1,
                   .kind = EVENT_WITHHOLD,
                   .flags = flags,
                   .ref = ref};
    Detail detail = DETAIL_NONE;
    detail.node = node;
    detail.text = names_add_string(work->names, why);
    detail.cause = names_add_string(work->names, "unsettled");
    event.detail = arena_copy(work->reconciler->arena, &detail, sizeof detail);
    emit(work->reconciler, &event);
}

static int compare_periods(const void *a, const void *b) {
    return COMPARE(((const Period *)a)->from, ((const Period *)b)->from);
}

/* It withholds the node outside the periods, and empties them. */
static void withhold_outside(Work *work, Name node, Periods *known_periods, const char *why) {
    vec_sort(known_periods, compare_periods);
    Time covered = 0;
    VEC_EACH (period, known_periods) {
        if (period->until < period->from)
            continue;
        if (period->from >= covered)
            withhold(work, node, (Period){covered, period->from}, 0, (Ref){0}, why);
        covered = MAX(covered, period->until);
    }
    if (covered != FOREVER)
        withhold(work, node, (Period){covered ? covered + 1 : 0, FOREVER}, 0, (Ref){0}, why);
    known_periods->count = 0;
}

static bool is_audited_at(const Work *work, Time time) {
    VEC_EACH (span, &work->facts->audits)
        if (span->has_pods && time > span->from + SECOND && time < span->until - SECOND)
            return true;
    return false;
}

/* The log of one API server in several, or one that dropped entries, lacks writes that are known
 * to have been made. */
static bool audit_has_holes(const Work *work) {
    VEC_EACH (pod, &work->pods) {
        bool has_creation = false;
        POD_VERSIONS_EACH (each, pod)
            has_creation |= each->version.is_creation && each->version.received;
        const Remark *binding = pod_remark(pod, REMARK_BOUND);
        if (pod->version_count && !has_creation && is_audited_at(work, pod->created.time))
            return true;
        if (pod->was_scheduled && known(pod->bound) && !(binding && binding->is_audited) &&
            is_audited_at(work, pod->bound.time))
            return true;
    }
    return false;
}

static bool is_listed_during(const Work *work, const AuditSpan *span) {
    VEC_EACH (listing, &work->facts->listings)
        if (!listing->is_watch && listing->has_several_namespaces &&
            listing->at_least >= span->from && listing->at_least <= span->until + LISTED_IN_TIME)
            return true;
    return false;
}

/* The audit log does not mention a pod that only runs on, so it must begin before the node did, or
 * have a listing beside it. A watch lists all pods first, but may be of one namespace. */
static void list_followed_periods(const Work *work, const KnownNode *node, bool trusts_audit,
                                  Periods *periods) {
    Time created = node->version_count ? node->versions->version.created : 0;
    VEC_EACH (span, &work->facts->audits)
        if (trusts_audit && span->has_pods &&
            (created + SECOND > span->from || is_listed_during(work, span)))
            vec_push(periods, (Period){span->from, span->until});
    VEC_EACH (listing, &work->facts->listings)
        if (listing->is_watch && listing->opens_with_all && listing->has_several_namespaces &&
            listing->first_change)
            vec_push(periods, (Period){listing->first_change, listing->at_least});
}

/* A quiet watch may have stopped, so it makes the rest of the time likely but not known. */
static Period presume_on(Work *work, Name node, Period known_period, const Version *version) {
    withhold(work, node, (Period){known_period.until + 1, FOREVER}, EVENT_DOUBT, version->ref,
             "the watch that shows no change to the other node may have stopped");
    return (Period){known_period.from, FOREVER};
}

static void withhold_by_state(Work *work, const KnownNode *node, Periods *periods) {
    VEC_EACH (span, &node->spans) {
        const NodeState *state = &span->first->state;
        if (state->allocatable == state->capacity)
            vec_push(periods, span->is_watched_on
                                  ? presume_on(work, node->name, span->known, &span->first->version)
                                  : span->known);
    }
    withhold_outside(work, node->name, periods, "its state is changing, or not fully known");
}

static void withhold_by_slices(Work *work) {
    Periods periods = {0};
    VEC_EACH (slice, &work->facts->slices) {
        const SliceVersion *next = slice + 1;
        bool has_next = next < work->facts->slices.items + work->facts->slices.count &&
                        slice_before(work, next) == slice;
        Period known_period = {slice->version.by, slice->version.seen};
        if (slice->version.is_removal)
            known_period.until = FOREVER;
        else if (!has_next)
            known_period.until = version_followed_until(work, &slice->version);
        else if (version_follows(work, &slice->version, &next->version))
            known_period.until = next->version.from;
        if (!has_next && slice->node && version_ends_watch(work, &slice->version))
            known_period = presume_on(work, slice->node, known_period, &slice->version);
        vec_push(&periods, known_period);
        if (!slice_before(work, slice) && slice->version.created)
            vec_push(&periods, (Period){1, slice->version.created});
        if (!has_next && slice->node)
            withhold_outside(work, slice->node, &periods, "its devices are not fully known");
        periods.count = has_next ? periods.count : 0;
    }
    vec_free(&periods);
}

/* The scheduler counts a pod against its node from its choice on, and for a preemptor from its
 * nomination on, before the API server has the binding. */
static void withhold_for_pod(Work *work, const Pod *pod) {
    Time nominated = pod->last_victim_at ? pod->last_victim_at + 1 : pod->nominated_at.time;
    Time waited_until = known(pod->left) ? pod->left.time : FOREVER;
    if (known(pod->bound))
        waited_until = pod->bound.time;
    if (pod->nominated && nominated)
        withhold(work, pod->nominated, (Period){nominated, waited_until}, 0, pod->nominated_at.ref,
                 "it is kept for a pod that preempted there");
    if (known(pod->bound) && pod->was_scheduled)
        withhold(work, pod->node, (Period){MAX(pod->chosen_after, nominated), pod->bound.time},
                 EVENT_IDLE_ONLY, pod->bound.ref, "another pod is being bound to it");
    if (known(pod->bound) && (!pod->spec || pod->spec->has_second_resource))
        withhold(work, pod->node,
                 (Period){pod->bound.time, known(pod->left) ? pod->left.time : FOREVER}, 0,
                 pod->bound.ref, "it has a pod whose GPUs are not all known");
}

bool offers_emit(Work *work) {
    Periods periods = {0};
    bool trusts_audit = !audit_has_holes(work), is_any_followed = false;
    bool is_needed = work->has_preferences || work->has_preemptions;
    VEC_EACH (node, &work->nodes) {
        if (!node->has_gpus)
            continue;
        list_followed_periods(work, node, trusts_audit, &periods);
        is_any_followed |= periods.count > 0;
        withhold_outside(work, node->name, &periods, "its pods are not all known");
        if (is_needed)
            withhold_by_state(work, node, &periods);
    }
    vec_free(&periods);
    if (!is_needed)
        return is_any_followed;
    withhold_by_slices(work);
    VEC_EACH (pod, &work->pods)
        if (pod->is_emitted)
            withhold_for_pod(work, pod);
    return is_any_followed;
}
