/* Settles the end of a run that has no finishedAt.
 *
 * "Running" is only the last thing that a node said, and a node that is cut off says nothing more.
 * So a pod counts as seen alive only as long as its node is seen to report other things. */
#include "parsers/kubernetes/reconcile.h"

/* One `kubectl get` may fetch the nodes this much later than the pods. */
#define LISTING_LENGTH MINUTE
/* A process that is removed by force is suspected of living on for at least this long. */
#define SHORTEST_SUSPICION (30 * SECOND)

static int compare_reports(const void *left, const void *right) {
    const NodeReport *a = left, *b = right;
    int order = COMPARE(a->node, b->node);
    order = order ? order : COMPARE(a->number, b->number);
    return order ? order : compare_refs(a->ref, b->ref);
}

void pods_list_node_reports(Work *work) {
    VEC_EACH (pod, &work->pods) {
        Time latest = 0;
        POD_VERSIONS_EACH (each, pod) {
            Time time = MAX(each->started, each->finished);
            uint32_t line = time == each->started ? each->started_line : each->finished_line;
            if (time > latest && version_has_own_number(&each->version))
                vec_push(&work->node_reports, (NodeReport){pod->node,
                                                           each->version.number,
                                                           time,
                                                           {each->version.ref.source, line}});
            latest = MAX(latest, time);
        }
    }
    vec_sort(&work->node_reports, compare_reports);
    for (size_t i = 1; i < work->node_reports.count; i++) {
        NodeReport *report = &work->node_reports.items[i];
        if (report[-1].node == report->node && report[-1].time > report->time)
            *report = (NodeReport){report->node, report->number, report[-1].time, report[-1].ref};
    }
}

static void see_at(Moment *seen, Time time, Ref ref) {
    if (time > seen->time)
        *seen = (Moment){time, 0, 0, ref};
}

static void see_by_heartbeat(const Work *work, const Pod *pod, uint32_t listing, Moment *seen) {
    const KnownNode *node = node_find(work, pod->node);
    for (size_t i = 0; node && listing && i < node->version_count; i++) {
        const NodeVersion *each = &node->versions[i];
        if (each->version.last_listing == listing)
            see_at(seen, each->heartbeat - LISTING_LENGTH, each->version.ref);
    }
}

/* A listing shows that the version still stood when the newest pod in it was written. */
static void see_by_version(const Work *work, const Pod *pod, const Version *version, Moment *seen) {
    int64_t stood_until = version->number;
    if (version->last_listing)
        stood_until =
            MAX(stood_until,
                work->facts->listings.items[version->last_listing - 1].newest_number[OBJECT_POD]);
    NodeReport key = {pod->node, stood_until + 1};
    size_t after = vec_lower_bound(&work->node_reports, &key, compare_reports);
    const NodeReport *report = after ? &work->node_reports.items[after - 1] : NULL;
    if (report && report->node == pod->node)
        see_at(seen, report->time - STATUS_LAG, report->ref);
    see_by_heartbeat(work, pod, version->last_listing, seen);
}

/* A node that was cut off begins to stop the pod only once it is back. */
static Time suspected_until(const Work *work, const Pod *pod) {
    Time from = pod->left.time;
    const KnownNode *node = node_find(work, pod->node);
    const NodeSpan *span = node ? node_span_at(node, from) : NULL;
    for (; span && span + 1 < node->spans.items + node->spans.count &&
           node_is_cut_off(work, &span->first->state);
         span++)
        from = MAX(from, span[1].began.time);
    return from + MAX((pod->spec ? pod->spec->grace_s : 0) * SECOND, SHORTEST_SUSPICION);
}

/* A claim is freed only for a pod that is over, so a line that says so may have been lost. */
static Time claims_freed_at(const Work *work, const Pod *pod) {
    Time freed = FOREVER;
    VEC_EACH (index, &pod->allocations)
        if (work->allocations.items[*index].is_freed)
            freed = MIN(freed, work->allocations.items[*index].end.time);
    return freed;
}

void pod_settle_end(const Work *work, const Pod *pod, RunRecord *run, Moment *seen) {
    *seen = run->end = pod->finished;
    if (known(pod->finished))
        return;
    OpenEnd open = {{pod->started.time, 0, 0, pod->started.ref}, .over_by = FOREVER};
    Time followed = 0;
    POD_VERSIONS_EACH (each, pod) {
        if (each->phase && !each->is_running)
            continue;
        see_by_version(work, pod, &each->version, &open.seen);
        open.presumed = MAX(open.presumed, each->version.seen);
        followed = MAX(followed, version_followed_until(work, &each->version));
    }
    POD_REMARKS_EACH (remark, pod)
        if (!pod->version_count &&
            (remark->kind == REMARK_STATUS || remark->kind == REMARK_STOPPING))
            open.presumed = MAX(open.presumed, remark->at.time);
    Time gone = MIN(claims_freed_at(work, pod),
                    known(pod->successor_created) ? pod->successor_created.time : FOREVER);
    if (pod->is_forced_out) {
        open.presumed = suspected_until(work, pod);
    } else if (known(pod->left)) {
        open.presumed = MIN(open.presumed, pod->left.time);
        open.over_by = MAX(moment_latest(pod->left), open.seen.time + 1);
    } else if (gone != FOREVER) {
        open.presumed = MIN(open.presumed, gone);
    } else {
        open.presumed = MAX(open.presumed, followed);
        open.is_followed = pod->version_count && followed + LISTING_LENGTH >= work->last_start;
    }
    open.presumed = MAX(open.presumed, pod->started.time + 1);
    *seen = open.seen;
    run->end = run_settle_end(&open);
    if (pod->is_forced_out)
        run->end.ref = pod->left.ref;
    if (open.is_followed)
        run->followed_until = (Moment){open.presumed, 0, 0, open.seen.ref};
}
