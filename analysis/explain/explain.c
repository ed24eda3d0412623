/* Sorts the events into stories. It works an instant at a time, since a decision that concerns a
 * victim has to be opened before its preemptor's first victim is stopped. */
#include "analysis/explain/explain_internal.h"
#include "core/model/history.h"

/* The victims of one decision stand within this many events of each other. */
enum { LOOK_AHEAD = 1024 };

struct Explainer {
    Scene scene;
    Stories result;
    NameTable story_of_job; /* index + 1 */
    VEC(Vigil) vigils;      /* by story */
    VEC(Decision *) open;
    Events instant;
    Scope touched;
    bool touched_all;
    size_t waiting;
};

static Story *story_of(const Explainer *explainer, Name job) {
    uint32_t slot = name_table_get(&explainer->story_of_job, job);
    return slot ? &explainer->result.stories.items[slot - 1] : NULL;
}

static void touch_run(Explainer *explainer, const Run *run) {
    if (!run || !explainer->waiting)
        return;
    for (const Hold *hold = run->holds; hold; hold = hold->next_in_run)
        bitset_put(&explainer->touched.gpus, hold->gpu, true);
    for (const NodeAllocation *allocation = run->allocations; allocation;
         allocation = allocation->next_in_run)
        bitset_put(&explainer->touched.nodes, allocation->node, true);
}

/* Follows the event. Runs that end are seen to by run_ending. */
static void touch(Explainer *explainer, const Event *event) {
    const Cluster *cluster = explainer->scene.cluster;
    if (event->kind <= EVENT_HEALTH ||
        (event->kind == EVENT_SUBMIT && story_of(explainer, event->job)))
        explainer->touched_all = true;
    if (event->kind == EVENT_ASSIGN || event->kind == EVENT_SUBMIT)
        touch_run(explainer, cluster_run(cluster, event->job, event->run));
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
            decision_close(&explainer->scene, *decision, run);
            *decision = explainer->open.items[--explainer->open.count];
            return;
        }
}

static void run_ending(void *context, Run *run, const Event *event) {
    Explainer *explainer = context;
    const Decision *decision = open_decision_of(explainer, run->job->id);
    if (decision && decision->run == run->number)
        close_decision(explainer, run->job->id, run);
    explainer->scene.unnamed_runs -= run->mark != NULL;
    touch_run(explainer, run);
    for (size_t i = 0; explainer->waiting && i < explainer->vigils.count; i++)
        if (explainer->vigils.items[i].wait)
            vigil_note_run(&explainer->vigils.items[i], &explainer->scene, run);
}

static Decision *open_decision(Explainer *explainer, Name id, const Event *event) {
    const Job *job = cluster_job(explainer->scene.cluster, id);
    Job unseen = {.id = id, .request = &REQUEST_UNKNOWN};
    Decision *decision = decision_open(&explainer->scene, job ? job : &unseen, event);
    vec_push(&explainer->result.decisions, decision);
    vec_push(&explainer->open, decision);
    if (story_of(explainer, id))
        vec_push(&story_of(explainer, id)->episodes, (Episode){.decision = decision});
    return decision;
}

static bool preempts_wanted_job(const Explainer *explainer, const Event *from) {
    const Event *end = explainer->instant.items + explainer->instant.count;
    for (const Event *event = from; event < end && event < from + LOOK_AHEAD; event++)
        if (event->by == from->by && event_is_preemption(event) && story_of(explainer, event->job))
            return true;
    return false;
}

static void before_preemption(Explainer *explainer, const Event *event) {
    const Run *run = cluster_run(explainer->scene.cluster, event->job, event->run);
    if (!run || run->preemptor)
        return;
    Decision *decision = open_decision_of(explainer, event->by);
    if (decision && event->time - decision->time > explainer->scene.chooser.policy.grace) {
        close_decision(explainer, event->by, NULL); /* that attempt came to nothing */
        decision = NULL;
    }
    if (!decision && (story_of(explainer, event->by) || preempts_wanted_job(explainer, event)))
        decision = open_decision(explainer, event->by, event);
    if (!decision)
        return;
    vec_push(&decision->recorded.victims, event->job);
    if (story_of(explainer, event->job))
        vec_push(&story_of(explainer, event->job)->episodes, (Episode){.decision = decision});
}

static void before_assign(Explainer *explainer, const Event *event) {
    const Run *run = cluster_run(explainer->scene.cluster, event->job, event->run);
    bool begins = !run || (run->stopping && !event->run);
    if (begins && story_of(explainer, event->job) && !open_decision_of(explainer, event->job))
        open_decision(explainer, event->job, event);
}

static void note_unnamed_gpus(Explainer *explainer, Run *run) {
    bool unnamed = false;
    for (const NodeAllocation *allocation = run->allocations; allocation;
         allocation = allocation->next_in_run)
        unnamed = unnamed || allocation->unnamed_max;
    explainer->scene.unnamed_runs += (uint64_t)(unnamed - (run->mark != NULL));
    run->mark = unnamed ? run : NULL;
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
    for (const NodeAllocation *allocation = job->runs && !keys.count ? job->runs->allocations
                                                                     : NULL;
         allocation; allocation = allocation->next_in_run)
        if (cluster->nodes.items[allocation->node].name == event_detail(event)->node)
            return true;
    return false;
}

/* An event that names no job concerns those that are under way, at its place if it has one. */
static void tell_bystanders(Explainer *explainer, const Event *event) {
    const Cluster *cluster = explainer->scene.cluster;
    bool everywhere = !event->gpu && !event_detail(event)->node;
    VEC_EACH (story, &explainer->result.stories) {
        const Job *job = cluster_job(cluster, story->job);
        if (job && (job->state == JOB_WAITING || job->state == JOB_RUNNING) &&
            (everywhere || runs_at(cluster, job, event)))
            vec_push(&story->episodes, (Episode){.event = *event});
    }
}

static const Request *replaced_by(const Explainer *explainer, const Event *event) {
    const Job *job = cluster_job(explainer->scene.cluster, event->job);
    bool live = job && (job->state == JOB_WAITING || job->state == JOB_RUNNING);
    return event->kind == EVENT_SUBMIT && live ? job->request : NULL;
}

static void tell(Explainer *explainer, const Event *event) {
    const uint32_t public = KIND_BIT(EVENT_GAP) | KIND_BIT(EVENT_RESTART) | KIND_BIT(EVENT_HEALTH) |
                            KIND_BIT(EVENT_NOTE);
    const uint32_t routine = KIND_BIT(EVENT_ASSIGN) | KIND_BIT(EVENT_LEASE) |
                             KIND_BIT(EVENT_RELEASE) | KIND_BIT(EVENT_SAMPLE) |
                             KIND_BIT(EVENT_USAGE) | KIND_BIT(EVENT_DEVICE);
    Story *own = story_of(explainer, event->job), *cause = story_of(explainer, event->by);
    if (!event->job && KIND_BIT(event->kind) & public)
        tell_bystanders(explainer, event);
    if (own && !(KIND_BIT(event->kind) & routine))
        vec_push(&own->episodes,
                 (Episode){.event = *event, .replaced = replaced_by(explainer, event)});
    if (cause && cause != own && event->kind == EVENT_SUSPEND)
        vec_push(&cause->episodes, (Episode){.event = *event});
}

static void take_event(Explainer *explainer, const Event *event) {
    if (event->kind == EVENT_ASSIGN)
        before_assign(explainer, event);
    else if (event->by && event_is_preemption(event))
        before_preemption(explainer, event);
    tell(explainer, event);
    cluster_apply(explainer->scene.cluster, event);
    if (event->kind == EVENT_ASSIGN)
        after_assign(explainer, explainer->scene.cluster->assigned);
    if (explainer->waiting)
        touch(explainer, event);
}

/* A start may take several lines, so its decision is complete only when the instant is. */
static void close_started(Explainer *explainer) {
    for (size_t i = explainer->open.count; i-- > 0;) {
        const Decision *decision = explainer->open.items[i];
        if (decision->run)
            close_decision(explainer, decision->job,
                           cluster_run(explainer->scene.cluster, decision->job, decision->run));
    }
}

static void follow_wait(Explainer *explainer, Story *story, Vigil *vigil) {
    Scene *scene = &explainer->scene;
    const Job *job = cluster_job(scene->cluster, story->job);
    bool waits = job && job->state == JOB_WAITING;
    if (vigil->wait && (!waits || job->since != vigil->wait->start)) {
        vigil_end(vigil, scene, scene->cluster->now);
        explainer->waiting--;
    }
    if (waits && !vigil->wait) {
        vec_push(&explainer->result.waits, vigil_begin(vigil, scene, job));
        vec_push(&story->episodes, (Episode){.wait = vigil->wait});
        explainer->waiting++;
    }
    if (waits)
        vigil_update(vigil, scene, explainer->touched_all ? NULL : &explainer->touched);
}

/* A lease runs out without any event. */
static void pass_time(Explainer *explainer, Time until) {
    Cluster *cluster = explainer->scene.cluster;
    for (size_t i = 0; explainer->waiting && i < explainer->vigils.count; i++)
        for (Vigil *vigil = &explainer->vigils.items[i];
             vigil->wait && vigil->recheck_at < until;) {
            cluster->now = vigil->recheck_at;
            vigil_update(vigil, &explainer->scene, NULL);
        }
    cluster->now = until;
}

static void take_instant(Explainer *explainer) {
    if (explainer->instant.count == 0)
        return;
    pass_time(explainer, explainer->instant.items[0].time);
    bool names_wanted_job = false;
    VEC_EACH (event, &explainer->instant) {
        take_event(explainer, event);
        names_wanted_job = names_wanted_job || story_of(explainer, event->job);
    }
    close_started(explainer);
    for (size_t i = 0; (names_wanted_job || explainer->waiting) && i < explainer->vigils.count; i++)
        follow_wait(explainer, &explainer->result.stories.items[i], &explainer->vigils.items[i]);
    explainer->instant.count = explainer->touched.gpus.count = explainer->touched.nodes.count = 0;
    explainer->touched_all = false;
}

static void accept(void *context, const Event *event) {
    Explainer *explainer = context;
    if (explainer->instant.count && explainer->instant.items[0].time != event->time)
        take_instant(explainer);
    vec_push(&explainer->instant, *event);
}

Explainer *explainer_create(Names *names, const Policy *policy, bool all_rows) {
    Explainer *explainer = xcalloc(1, sizeof *explainer);
    Scene *scene = &explainer->scene;
    scene->cluster = cluster_create(names);
    scene->cluster->observer = (ClusterObserver){run_ending, NULL, explainer};
    scene->all_rows = all_rows;
    chooser_init(&scene->chooser, scene->cluster, policy, &CORRECT_STEPS);
    return explainer;
}

void explainer_want(Explainer *explainer, Name job) {
    if (!job || story_of(explainer, job))
        return;
    vec_push(&explainer->result.stories, (Story){job});
    vec_push(&explainer->vigils, (Vigil){0});
    name_table_set(&explainer->story_of_job, job, (uint32_t)explainer->vigils.count);
}

EventSink explainer_sink(Explainer *explainer) {
    return (EventSink){accept, explainer};
}

void explainer_finish(Explainer *explainer, Stories *stories) {
    Scene *scene = &explainer->scene;
    take_instant(explainer);
    VEC_EACH (decision, &explainer->open)
        decision_close(scene, *decision, NULL);
    VEC_EACH (vigil, &explainer->vigils)
        if (vigil->wait) {
            vigil->wait->open = true;
            vigil_end(vigil, scene, scene->cluster->now);
        }
    *stories = explainer->result;
    chooser_free(&scene->chooser);
    placement_free(&scene->placement);
    cluster_destroy(scene->cluster);
    vec_free(&explainer->story_of_job);
    vec_free(&explainer->vigils);
    vec_free(&explainer->open);
    vec_free(&explainer->instant);
    vec_free(&explainer->touched.gpus);
    vec_free(&explainer->touched.nodes);
    free(explainer);
}

const Story *explain_job(Stories *stories, Case *the_case, Name job, bool all_rows) {
    Explainer *explainer = explainer_create(&the_case->names, &the_case->checker.policy, all_rows);
    snapshot_restore(&the_case->start, explainer->scene.cluster);
    for (Run *run = explainer->scene.cluster->live_runs; run; run = run->next_live)
        note_unnamed_gpus(explainer, run);
    explainer_want(explainer, job);
    history_play(&the_case->history, explainer_sink(explainer));
    explainer_finish(explainer, stories);
    return stories_find(stories, job);
}

const Story *stories_find(const Stories *stories, Name job) {
    VEC_EACH (story, &stories->stories)
        if (story->job == job)
            return story;
    return NULL;
}

void stories_free(Stories *stories) {
    VEC_EACH (story, &stories->stories)
        vec_free(&story->episodes);
    VEC_EACH (decision, &stories->decisions)
        decision_free(*decision);
    VEC_EACH (wait, &stories->waits) {
        vec_free(&(*wait)->occupants);
        free(*wait);
    }
    vec_free(&stories->stories);
    vec_free(&stories->decisions);
    vec_free(&stories->waits);
}
