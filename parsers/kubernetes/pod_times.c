/* What one pod's facts show of its life: created, bound, started, told to stop, finished, and no
 * longer counted. pod_end.c settles an end that none of them shows. */
#include "parsers/kubernetes/reconcile.h"

static Moment second_at(Time time, Ref ref) {
    return moment_of(stamp_of_seconds(time), ref);
}

static Moment remark_moment(const Remark *remark) {
    return remark ? moment_of(remark->at, remark->ref) : (Moment){0};
}

static Ref line_in(const PodVersion *version, uint32_t line) {
    return (Ref){version->version.ref.source, line};
}

static bool is_over(const PodVersion *version) {
    return version->phase || version->version.is_removal;
}

static bool is_preempted(const PodVersion *version) {
    return version->preempted;
}

static bool is_deleted(const PodVersion *version) {
    return version->deleted || version->version.is_removal;
}

static bool is_nominated(const PodVersion *version) {
    return version->nominated;
}

/* It gives the moment at which something became so, which stays so. `first` gets the version that
 * shows it soonest, or NULL. */
static Moment find_change(const Pod *pod, bool (*shows)(const PodVersion *),
                          const PodVersion **first) {
    Version before = {0};
    *first = NULL;
    POD_VERSIONS_EACH (each, pod) {
        const Version *version = &each->version;
        bool is_sooner =
            !*first || version->by < (*first)->version.by ||
            (version->by == (*first)->version.by && version->number == (*first)->version.number &&
             version->received && !(*first)->version.received);
        if (shows(each) && is_sooner) {
            *first = each;
        } else if (!shows(each) && !*first) {
            before.seen = MAX(before.seen, version->seen);
            before.received = MAX(before.received, version->received);
        }
    }
    return *first ? version_change(&before, &(*first)->version) : (Moment){0};
}

static void read_lasting_values(const Work *work, Pod *pod) {
    pod->first_number_over = INT64_MAX;
    POD_VERSIONS_EACH (each, pod) {
        if (each->spec && (!pod->spec || !pod->node)) /* The one at its binding counts. */
            pod->spec = &work->facts->specs.items[each->spec - 1];
        pod->was_scheduled |= each->spec && !each->node;
        pod->node = each->node ? each->node : pod->node;
        pod->claims = each->claims ? each->claims : pod->claims;
        pod->shares = each->shares ? each->shares : pod->shares;
        pod->indexes = each->indexes ? each->indexes : pod->indexes;
        pod->phase = each->phase ? each->phase : pod->phase;
        pod->has_restarted |= each->has_restarted;
        pod->is_backed_by_claim |= each->is_backed_by_claim;
        if (is_over(each) && version_has_own_number(&each->version))
            pod->first_number_over = MIN(pod->first_number_over, each->version.number);
    }
    POD_REMARKS_EACH (remark, pod) {
        pod->node = pod->node ? pod->node : remark->node;
        pod->was_scheduled |= remark->kind == REMARK_BOUND;
        pod->had_no_choice |= remark->had_no_choice;
    }
}

static Moment find_creation(const Pod *pod) {
    Moment created = remark_moment(pod_remark(pod, REMARK_CREATED));
    POD_VERSIONS_EACH (each, pod) {
        const Version *version = &each->version;
        if (version->is_creation && version->received)
            return moment_between(version->received, 0, version->answered, version->ref);
        if (!known(created) && version->created)
            created = second_at(version->created, version->ref);
    }
    if (known(created) || pod->first_known <= 0)
        return created;
    Ref first = pod->version_count ? pod->versions->version.ref : pod->remarks->ref;
    return moment_between(0, pod->first_known, pod->first_known + REST_OF_SECOND, first);
}

/* The scheduler logs a binding, and sends its event, only once the API server has answered. */
static Moment find_binding(const Pod *pod) {
    const Remark *remark = pod_remark(pod, REMARK_BOUND);
    if (remark && remark->is_audited)
        return remark_moment(remark);
    POD_VERSIONS_EACH (each, pod)
        if (each->node && each->scheduling_changed && !each->wait_reason)
            return second_at(each->scheduling_changed, each->version.ref);
    if (remark)
        return moment_between(remark->at.time - SECOND, remark->at.time,
                              remark->at.time + remark->at.late, remark->ref);
    return pod->node ? moment_between(moment_earliest(pod->created), pod->created.time,
                                      pod->was_scheduled ? FOREVER : moment_latest(pod->created),
                                      pod->created.ref)
                     : (Moment){0};
}

/* After a second restart a container's first start is gone from the object. */
static Moment find_start(Pod *pod) {
    const PodVersion *first = NULL;
    POD_VERSIONS_EACH (each, pod)
        if (each->started && (!first || each->started < first->started))
            first = each;
    const Remark *event = pod_remark(pod, REMARK_STARTED);
    if (first && !first->hides_first_start)
        return second_at(first->started, line_in(first, first->started_line));
    if (event && (!first || event->at.time < first->started))
        return moment_between(event->at.time - SECOND, event->at.time,
                              event->at.time + event->at.late, event->ref);
    if (first)
        return moment_between(MIN(pod->bound.time, first->started), first->started,
                              first->started + REST_OF_SECOND, line_in(first, first->started_line));
    const Remark *status = pod->version_count ? NULL : pod_remark(pod, REMARK_STATUS);
    pod->is_start_estimated = status;
    return status ? moment_between(status->at.time, 0, FOREVER, status->ref) : (Moment){0};
}

/* The control plane can fail or remove a pod without hearing from its node. */
static void find_finish(Pod *pod) {
    POD_VERSIONS_EACH (each, pod) {
        if (!is_over(each))
            continue;
        if (each->is_running)
            pod->is_forced_out |= !each->version.is_by_node;
        else if (each->finished > pod->finished.time)
            pod->finished = second_at(each->finished, line_in(each, each->finished_line));
    }
}

/* An object's own stamp serves where no source dates the write. */
static Moment find_order(const Pod *pod, bool (*shows)(const PodVersion *), RemarkKind kind) {
    const PodVersion *first;
    Moment change = find_change(pod, shows, &first);
    const Remark *remark = pod_remark(pod, kind);
    if (first && first->version.received && !change.early)
        return change;
    Time stamp = 0;
    if (first)
        stamp = kind == REMARK_PREEMPTED ? first->preempted : first->deleted;
    if (remark && (remark->is_audited || !stamp))
        return remark_moment(remark);
    return stamp ? second_at(stamp, first->version.ref) : change;
}

static Moment find_leaving(const Work *work, const Pod *pod) {
    const PodVersion *first;
    Moment left = find_change(pod, is_over, &first);
    if (first) {
        /* The node reports the end only after it. */
        Time earliest = MAX(moment_earliest(left), pod->finished.time);
        Time latest = moment_latest(left);
        bool is_dated = first->version.is_watched || left.early == 0;
        return moment_between(MIN(earliest, latest), is_dated ? left.time : earliest, latest,
                              left.ref);
    }
    const Remark *removal = pod_remark(pod, REMARK_FORCED_OUT);
    removal = removal ? removal : pod_remark(pod, REMARK_REMOVED);
    Time seen = pod->created.time;
    POD_VERSIONS_EACH (each, pod)
        seen = MAX(seen, each->version.seen);
    if (removal)
        return moment_between(MIN(seen, removal->at.time), removal->at.time,
                              removal->at.time + removal->at.late, removal->ref);
    for (size_t i = pod->version_count; i-- > 0;) {
        const Version *version = &pod->versions[i].version;
        const Listing *poll = version_next_poll(work, version);
        if (poll && version->number == pod->versions[pod->version_count - 1].version.number)
            return moment_between(seen, poll->at_least, MAX(seen, poll->at_most), poll->ref);
    }
    return (Moment){0};
}

/* A pod that vanishes between polls was most likely removed by force, if it was last seen running
 * past its deadline or on a node that was cut off. */
static bool vanished_by_force(const Work *work, const Pod *pod) {
    if (!known(pod->left) || pod->first_number_over != INT64_MAX || !pod->version_count ||
        !pod->spec)
        return false;
    const PodVersion *last = &pod->versions[pod->version_count - 1];
    const NodeState *state = node_state_at(work, pod->node, last->version.seen);
    bool is_overdue =
        last->deleted && last->version.seen > last->deleted + pod->spec->grace_s * SECOND;
    return last->is_running && !pod_remark(pod, REMARK_REMOVED) &&
           (is_overdue || (state && node_is_cut_off(work, state)));
}

/* A stamp in whole seconds is moved, within its second, to after what must have come before it. */
static void put_after(Moment *moment, Time earlier) {
    if (known(*moment) && moment->time <= earlier && earlier < moment_latest(*moment))
        *moment = moment_between(moment_earliest(*moment), earlier + 1, moment_latest(*moment),
                                 moment->ref);
}

/* Where clocks disagree, a moment that must have come first is moved back, and keeps its bound. */
static void put_before(Moment *moment, Moment later) {
    if (!known(*moment) || !known(later) || moment->time <= later.time)
        return;
    *moment = moment_between(MIN(moment_earliest(*moment), later.time), later.time,
                             moment_latest(*moment), moment->ref);
}

static void put_in_order(Pod *pod) {
    put_after(&pod->bound, pod->created.time);
    put_after(&pod->started, pod->bound.time);
    put_after(&pod->stopped, pod->started.time);
    put_after(&pod->finished, MAX(pod->started.time, pod->stopped.time));
    put_after(&pod->left, MAX(pod->bound.time, pod->finished.time));
    put_before(&pod->bound, pod->started);
    put_before(&pod->created, pod->bound);
    if (known(pod->left) && pod->left.time <= pod->bound.time)
        pod->left =
            moment_between(moment_earliest(pod->left), pod->bound.time + 1, FOREVER, pod->left.ref);
}

/* It was still waiting at its last failed attempt. */
static Time earliest_choice(const Pod *pod) {
    Time after = MAX(moment_earliest(pod->created), moment_earliest(pod->bound) - LONGEST_BINDING);
    POD_REMARKS_EACH (remark, pod)
        if (remark->kind == REMARK_UNSCHEDULABLE && remark->at.time < pod->bound.time)
            after = MAX(after, remark->at.time - SECOND);
    return MIN(after, pod->bound.time);
}

void pod_read_times(Work *work, Pod *pod) {
    const PodVersion *first;
    read_lasting_values(work, pod);
    pod->created = find_creation(pod);
    pod->bound = pod->node ? find_binding(pod) : (Moment){0};
    pod->started = pod->node ? find_start(pod) : (Moment){0};
    find_finish(pod);
    pod->stopped = find_order(pod, is_preempted, REMARK_PREEMPTED);
    pod->is_preempted = known(pod->stopped);
    if (!pod->is_preempted)
        pod->stopped = find_order(pod, is_deleted, REMARK_STOPPING);
    pod->left = find_leaving(work, pod);
    pod->is_leaving_assumed =
        known(pod->finished) && known(pod->left) && pod->left.late == UNKNOWN_SLACK;
    if (pod->is_leaving_assumed)
        pod->left =
            moment_between(pod->finished.time, 0, pod->finished.time + STATUS_LAG, pod->left.ref);
    pod->is_forced_out |= pod_remark(pod, REMARK_FORCED_OUT) || vanished_by_force(work, pod);
    pod->nominated_at = find_change(pod, is_nominated, &first);
    pod->nominated = first ? first->nominated : NO_NAME;
    put_in_order(pod);
    pod->chosen_after = earliest_choice(pod);
}
