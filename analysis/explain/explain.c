/* Sorts the events into the wanted jobs' explanations. It works an instant at a time, since a
 * decision that concerns a victim has to be opened before its preemptor's first victim is stopped.
 */
#include "analysis/explain/explain_internal.h"
#include "core/model/history.h"

/* The victims of one decision stand within this many events of each other. */
enum { LOOK_AHEAD = 1024 };

typedef struct Explainer {
    ClusterView view;
    Explanations result;
    NameTable explanation_of_job; /* index + 1 */
    VEC(WaitTracker) trackers;    /* in the order of `result.jobs` */
    VEC(Decision *) open;
    Events instant; /* a view of the history's events */
    Scope touched;
    bool touched_all;
    size_t waiting;
} Explainer;

static Explanation *explanation_of(const Explainer *explainer, Name job) {
    uint32_t slot = name_table_get(&explainer->explanation_of_job, job);
    return slot ? &explainer->result.jobs.items[slot - 1] : NULL;
}

static void note_changed_run(Explainer *explainer, const Run *run) {
    if (!run || !explainer->waiting)
        return;
    for (const Hold *hold = run->holds; hold; hold = hold->next_in_run)
        bitset_put(&explainer->touched.gpus, hold->gpu, true);
    for (const NodeAllocation *allocation = run->allocations; allocation;
         allocation = allocation->next_in_run)
        bitset_put(&explainer->touched.nodes, allocation->node, true);
}

/* Notes where the event changed the cluster. run_ending does so for runs that end. */
static void note_change(Explainer *explainer, const Event *event) {
    const Cluster *cluster = explainer->view.cluster;
    bool is_booking = event->kind == EVENT_BOOK || event->kind == EVENT_UNBOOK;
    if (event->kind <= EVENT_HEALTH || event->kind == EVENT_LEAVE || is_booking ||
        (event->kind == EVENT_SUBMIT && explanation_of(explainer, event->job)))
        explainer->touched_all = true;
    if (event->kind == EVENT_ASSIGN || event->kind == EVENT_SUBMIT)
        note_changed_run(explainer, cluster_run(cluster, event->job, event->run));
    if (event->kind != EVENT_LEASE && event->kind != EVENT_RELEASE)
        return;
    NameList keys = cluster_gpu_keys(cluster, event);
    for (size_t i = 0; i < keys.count; i++) {
        uint32_t gpu = cluster_gpu(cluster, keys.items[i]);
        bitset_put(&explainer->touched.gpus, gpu, true);
        bitset_put(&explainer->touched.nodes, cluster->gpus.items[gpu].node, true);
    }
}

static Decision *open_decision_of(const Explainer *explainer, Name job) {
    VEC_EACH (decision, &explainer->open)
        if ((*decision)->job == job)
            return *decision;
    return NULL;
}

static void close_decision(Explainer *explainer, Name job, const Run *run) {
    VEC_EACH (decision, &explainer->open)
        if ((*decision)->job == job) {
            decision_close(&explainer->view, *decision, run);
            *decision = explainer->open.items[--explainer->open.count];
            return;
        }
}

static void run_ending(void *context, Run *run, const Event *event) {
    Explainer *explainer = context;
    const Decision *decision = open_decision_of(explainer, run->job->id);
    if (decision && decision->run == run->number)
        close_decision(explainer, run->job->id, run);
    explainer->view.unnamed_runs -= run->owner_data != NULL;
    note_changed_run(explainer, run);
    for (size_t i = 0; explainer->waiting && i < explainer->trackers.count; i++)
        if (explainer->trackers.items[i].wait)
            wait_tracker_note_run(&explainer->trackers.items[i], &explainer->view, run);
}

static Decision *open_decision(Explainer *explainer, Name id, const Event *event) {
    const Job *job = cluster_job(explainer->view.cluster, id);
    Job unseen = {.id = id, .request = &REQUEST_UNKNOWN};
    Decision *decision = decision_open(&explainer->view, job ? job : &unseen, event);
    vec_push(&explainer->result.decisions, decision);
    vec_push(&explainer->open, decision);
    if (explanation_of(explainer, id))
        vec_push(&explanation_of(explainer, id)->entries, (ExplanationEntry){.decision = decision});
    return decision;
}

static bool preempts_wanted_job(const Explainer *explainer, const Event *from) {
    const Event *end = explainer->instant.items + explainer->instant.count;
    for (const Event *event = from; event < end && event < from + LOOK_AHEAD; event++)
        if (event->by == from->by && event_is_preemption(event) &&
            explanation_of(explainer, event->job))
            return true;
    return false;
}

static void before_preemption(Explainer *explainer, const Event *event) {
    const Run *run = cluster_run(explainer->view.cluster, event->job, event->run);
    if (!run || run->preemptor)
        return;
    Decision *decision = open_decision_of(explainer, event->by);
    if (decision && event->time - decision->time > explainer->view.chooser.policy.grace) {
        close_decision(explainer, event->by, NULL); /* that attempt came to nothing */
        decision = NULL;
    }
    if (!decision &&
        (explanation_of(explainer, event->by) || preempts_wanted_job(explainer, event)))
        decision = open_decision(explainer, event->by, event);
    if (!decision)
        return;
    vec_push(&decision->recorded.victims, event->job);
    if (explanation_of(explainer, event->job))
        vec_push(&explanation_of(explainer, event->job)->entries,
                 (ExplanationEntry){.decision = decision});
}

static void before_assign(Explainer *explainer, const Event *event) {
    const Run *run = cluster_run(explainer->view.cluster, event->job, event->run);
    bool begins = !run || (run->stopping && !event->run);
    if (begins && explanation_of(explainer, event->job) && !open_decision_of(explainer, event->job))
        open_decision(explainer, event->job, event);
}

static void note_unnamed_gpus(Explainer *explainer, Run *run) {
    bool unnamed = false;
    for (const NodeAllocation *allocation = run->allocations; allocation;
         allocation = allocation->next_in_run)
        unnamed = unnamed || allocation->unnamed_max;
    explainer->view.unnamed_runs += (uint64_t)(unnamed - (run->owner_data != NULL));
    run->owner_data = unnamed ? run : NULL;
}

static void after_assign(Explainer *explainer, Run *run) {
    note_unnamed_gpus(explainer, run);
    Decision *decision = open_decision_of(explainer, run->job->id);
    if (decision)
        decision->run = run->number;
}

static bool runs_at(const Cluster *cluster, const Job *job, const Event *event) {
    NameList keys = cluster_gpu_keys(cluster, event);
    for (size_t i = 0; i < keys.count; i++) {
        uint32_t gpu = cluster_gpu(cluster, keys.items[i]);
        if (gpu != NO_INDEX && cluster_hold(cluster, &cluster->gpus.items[gpu], job->id))
            return true;
    }
    if (keys.count || !job->runs)
        return false;
    for (const NodeAllocation *allocation = job->runs->allocations; allocation;
         allocation = allocation->next_in_run)
        if (cluster->nodes.items[allocation->node].name == event_detail(event)->node)
            return true;
    return false;
}

/* An event that names no job concerns those that are under way, at its place if it has one. */
static void add_to_affected_jobs(Explainer *explainer, const Event *event) {
    const Cluster *cluster = explainer->view.cluster;
    bool everywhere = !event->gpu && !event_detail(event)->node;
    VEC_EACH (explanation, &explainer->result.jobs) {
        const Job *job = cluster_job(cluster, explanation->job);
        if (job && (job->state == JOB_WAITING || job->state == JOB_RUNNING) &&
            (everywhere || runs_at(cluster, job, event)))
            vec_push(&explanation->entries, (ExplanationEntry){.event = *event});
    }
}

static const Request *replaced_by(const Explainer *explainer, const Event *event) {
    const Job *job = cluster_job(explainer->view.cluster, event->job);
    bool live = job && (job->state == JOB_WAITING || job->state == JOB_RUNNING);
    return event->kind == EVENT_SUBMIT && live ? job->request : NULL;
}

static void add_event_entries(Explainer *explainer, const Event *event) {
    const uint32_t cluster_wide = KIND_BIT(EVENT_GAP) | KIND_BIT(EVENT_RESTART) |
                                  KIND_BIT(EVENT_HEALTH) | KIND_BIT(EVENT_NOTE);
    const uint32_t routine = KIND_BIT(EVENT_ASSIGN) | KIND_BIT(EVENT_LEASE) |
                             KIND_BIT(EVENT_RELEASE) | KIND_BIT(EVENT_UNBOOK) |
                             KIND_BIT(EVENT_SAMPLE) | KIND_BIT(EVENT_CLUE) | KIND_BIT(EVENT_USAGE) |
                             KIND_BIT(EVENT_DEVICE);
    Explanation *own = explanation_of(explainer, event->job),
                *cause = explanation_of(explainer, event->by);
    if (!event->job && KIND_BIT(event->kind) & cluster_wide)
        add_to_affected_jobs(explainer, event);
    bool books_only_room = event->kind == EVENT_BOOK && !event->gpu && !event_detail(event)->count;
    bool is_routine = KIND_BIT(event->kind) & routine || books_only_room;
    if (own && !is_routine && !event_is_wait_reason(event))
        vec_push(&own->entries,
                 (ExplanationEntry){.event = *event, .replaced = replaced_by(explainer, event)});
    if (cause && cause != own && event->kind == EVENT_SUSPEND)
        vec_push(&cause->entries, (ExplanationEntry){.event = *event});
}

static void take_event(Explainer *explainer, const Event *event) {
    if (event->kind == EVENT_ASSIGN)
        before_assign(explainer, event);
    else if (event->by && event_is_preemption(event))
        before_preemption(explainer, event);
    add_event_entries(explainer, event);
    cluster_apply(explainer->view.cluster, event);
    if (event->kind == EVENT_ASSIGN)
        after_assign(explainer, explainer->view.cluster->assigned);
    if (explainer->waiting)
        note_change(explainer, event);
}

/* A start may take several lines, so its decision is complete only when the instant is. */
static void close_started(Explainer *explainer) {
    for (size_t i = explainer->open.count; i-- > 0;) {
        const Decision *decision = explainer->open.items[i];
        if (decision->run)
            close_decision(explainer, decision->job,
                           cluster_run(explainer->view.cluster, decision->job, decision->run));
    }
}

static void follow_wait(Explainer *explainer, Explanation *explanation, WaitTracker *tracker) {
    ClusterView *view = &explainer->view;
    const Job *job = cluster_job(view->cluster, explanation->job);
    bool waits = job && job->state == JOB_WAITING;
    if (tracker->wait && (!waits || job->since != tracker->wait->start)) {
        wait_tracker_end(tracker, view, view->cluster->now);
        explainer->waiting--;
    }
    if (waits && !tracker->wait) {
        vec_push(&explainer->result.waits, wait_tracker_begin(tracker, view, job));
        vec_push(&explanation->entries, (ExplanationEntry){.wait = tracker->wait});
        explainer->waiting++;
    }
    if (waits)
        wait_tracker_update(tracker, view, explainer->touched_all ? NULL : &explainer->touched);
}

/* A lease runs out without any event. */
static void pass_time(Explainer *explainer, Time until) {
    Cluster *cluster = explainer->view.cluster;
    for (size_t i = 0; explainer->waiting && i < explainer->trackers.count; i++)
        for (WaitTracker *tracker = &explainer->trackers.items[i];
             tracker->wait && tracker->recheck_at < until;) {
            cluster->now = tracker->recheck_at;
            wait_tracker_update(tracker, &explainer->view, NULL);
        }
    cluster->now = until;
}

static void take_instant(Explainer *explainer) {
    pass_time(explainer, explainer->instant.items[0].time);
    bool names_wanted_job = false;
    VEC_EACH (event, &explainer->instant) {
        take_event(explainer, event);
        names_wanted_job = names_wanted_job || explanation_of(explainer, event->job);
    }
    close_started(explainer);
    for (size_t i = 0; (names_wanted_job || explainer->waiting) && i < explainer->trackers.count;
         i++)
        follow_wait(explainer, &explainer->result.jobs.items[i], &explainer->trackers.items[i]);
    explainer->touched.gpus.count = explainer->touched.nodes.count = 0;
    explainer->touched_all = false;
}

static void finish(Explainer *explainer) {
    ClusterView *view = &explainer->view;
    VEC_EACH (decision, &explainer->open)
        decision_close(view, *decision, NULL);
    VEC_EACH (tracker, &explainer->trackers)
        if (tracker->wait) {
            tracker->wait->open = true;
            wait_tracker_end(tracker, view, view->cluster->now);
        }
    chooser_free(&view->chooser);
    placement_free(&view->placement);
    cluster_destroy(view->cluster);
    vec_free(&explainer->explanation_of_job);
    vec_free(&explainer->trackers);
    vec_free(&explainer->open);
    vec_free(&explainer->touched.gpus);
    vec_free(&explainer->touched.nodes);
}

Explanations explain_jobs(const Case *the_case, NameList jobs, bool all_rows) {
    Cluster *cluster = cluster_create(the_case->history.names);
    Explainer explainer = {{.cluster = cluster, .all_rows = all_rows}};
    cluster->observer = (ClusterObserver){run_ending, NULL, &explainer};
    chooser_init(&explainer.view.chooser, cluster, &the_case->checker.policy, &CORRECT_STEPS);
    snapshot_restore(&the_case->start, cluster);
    for (Run *run = cluster->live_runs; run; run = run->next_live)
        note_unnamed_gpus(&explainer, run);
    for (size_t i = 0; i < jobs.count; i++) {
        if (!jobs.items[i] || explanation_of(&explainer, jobs.items[i]))
            continue;
        vec_push(&explainer.result.jobs, (Explanation){jobs.items[i]});
        vec_push(&explainer.trackers, (WaitTracker){0});
        name_table_set(&explainer.explanation_of_job, jobs.items[i],
                       (uint32_t)explainer.trackers.count);
    }
    const Events *events = &the_case->history.events;
    for (size_t first = 0, end = 0; first < events->count; first = end) {
        while (end < events->count && events->items[end].time == events->items[first].time)
            end++;
        explainer.instant = (Events){events->items + first, end - first};
        take_instant(&explainer);
    }
    finish(&explainer);
    return explainer.result;
}

const Explanation *explanations_find(const Explanations *explanations, Name job) {
    VEC_EACH (explanation, &explanations->jobs)
        if (explanation->job == job)
            return explanation;
    return NULL;
}

void explanations_add_reasons(Explanations *explanations, const Case *the_case) {
    VEC_EACH (explanation, &explanations->jobs) {
        explanation->waits =
            waits_find(the_case, &(WaitOptions){EVERYTHING, explanation->job, .all_jobs = true});
        VEC_EACH (entry, &explanation->entries)
            VEC_EACH (reasons, &explanation->waits.waits)
                if (entry->wait && entry->wait->start == reasons->start)
                    entry->wait->reasons = reasons;
    }
}

void explanations_free(Explanations *explanations) {
    VEC_EACH (explanation, &explanations->jobs) {
        vec_free(&explanation->entries);
        waits_free(&explanation->waits);
    }
    VEC_EACH (decision, &explanations->decisions)
        decision_free(*decision);
    VEC_EACH (wait, &explanations->waits) {
        vec_free(&(*wait)->holders);
        free(*wait);
    }
    vec_free(&explanations->jobs);
    vec_free(&explanations->decisions);
    vec_free(&explanations->waits);
}
