/* Gives the lines of slurmd and of the Prolog to the runs that they are about. They carry no
 * restart count, and a job that the controller has requeued may still be alive, even on the same
 * node. */
#include "parsers/slurm/run.h"

static bool is_step(const Work *work, const JobFact *fact, const char *step) {
    return slice_is(names_slice(work->names, fact->other), step);
}

static RunOnNode *find_on_node(const SlurmJob *job, const SlurmRun *run, NodeId node) {
    ON_NODES_EACH (on_node, job, run)
        if (on_node->node == node)
            return on_node;
    return NULL;
}

static RunOnNode *need_on_node(SlurmJob *job, SlurmRun *run, NodeId node) {
    RunOnNode *on_node = find_on_node(job, run, node);
    if (on_node)
        return on_node;
    vec_push(&job->on_nodes, (RunOnNode){node, run->on_nodes});
    run->on_nodes = (uint32_t)job->on_nodes.count;
    return &job->on_nodes.items[run->on_nodes - 1];
}

static bool runs_on(Work *work, const SlurmJob *job, const SlurmRun *run, NodeId node) {
    if (find_on_node(job, run, node))
        return true;
    NODES_EACH (member, slurm_nodes(work->site, run->nodes))
        if (*member == node)
            return true;
    return false;
}

static LaunchKind launch_kind_of(const Work *work, const JobFact *fact) {
    return is_step(work, fact, "batch")    ? LAUNCH_BATCH
           : is_step(work, fact, "prolog") ? LAUNCH_PROLOG
           : is_step(work, fact, "0")      ? LAUNCH_FIRST_STEP
                                           : LAUNCH_OTHER;
}

/* Whether every node that had launched the run had seen it off. */
static bool has_left(const SlurmJob *job, const SlurmRun *run) {
    ON_NODES_EACH (on_node, job, run)
        if (on_node->open_steps > 0)
            return false;
    return true;
}

/* Gives 0 for a step with a name. */
static int32_t step_number_plus_one(const Work *work, const JobFact *fact) {
    Slice step = names_slice(work->names, fact->other);
    return step.length && is_digit(step.data[0]) ? MIN(slurm_count(step), INT32_MAX - 1) + 1 : 0;
}

/* Where only steps show a run, a pause between them may be a requeue. Their numbers then start
 * again. */
static bool follows_requeue(const Work *work, const SlurmJob *job, const SlurmRun *run,
                            const JobFact *launch) {
    int32_t number = step_number_plus_one(work, launch);
    bool starts_again = number && number <= run->steps_numbered;
    return !run->nodes && has_left(job, run) && (starts_again || run->has_stopped_step);
}

static bool belongs(Work *work, const SlurmJob *job, const SlurmRun *run, const JobFact *launch) {
    LaunchKind launch_kind = launch_kind_of(work, launch);
    const RunOnNode *here = find_on_node(job, run, launch->node);
    if (run->nodes ? !runs_on(work, job, run, launch->node) : !here && has_left(job, run))
        return false;
    if (follows_requeue(work, job, run, launch))
        return false;
    if (launch_kind == LAUNCH_OTHER)
        return true;
    ON_NODES_EACH (on_node, job, run)
        if ((on_node == here || launch_kind == LAUNCH_BATCH) && on_node->opened[launch_kind] &&
            !is_near(on_node->opened[launch_kind], launch->at.time))
            return false;
    return !slurm_run_over_by(job, run, launch->at.time);
}

/* Without --duplicates, sacct shows a job that shrank only from that moment on. Such a row was
 * submitted as it started, and asks for more nodes than it has. */
static SlurmRun *run_before_resize(Work *work, SlurmJob *job, const JobFact *launch) {
    SlurmRun *first = job->runs.count ? job->runs.items : NULL;
    if (!first || first->logged || !runs_on(work, job, first, launch->node))
        return NULL;
    bool has_shrunk = job->resizes.count ||
                      (size_t)first->requested.nodes > slurm_nodes(work->site, first->nodes).count;
    if (!has_shrunk)
        return NULL;
    first->start = launch->at;
    return first;
}

static void add_launch(Work *work, SlurmJob *job, const JobFact *fact) {
    SlurmRun *run = slurm_run_at(job, fact->at.time + SAME_MOMENT);
    /* The log has been given to the wrong node, or holds the lines of several. */
    if (run && run->nodes && !runs_on(work, job, run, fact->node) &&
        !slurm_run_over_by(job, run, fact->at.time))
        return;
    if (!run)
        run = run_before_resize(work, job, fact);
    if (!run || !belongs(work, job, run, fact))
        run = slurm_add_run(job, fact->at, NO_NAME);
    RunOnNode *on_node = need_on_node(job, run, fact->node);
    on_node->launched = known(on_node->launched) ? on_node->launched : fact->at;
    on_node->open_steps++;
    run->steps_numbered = MAX(run->steps_numbered, step_number_plus_one(work, fact));
    if (fact->requested)
        slurm_merge_request(&run->requested, &work->site->requests.items[fact->requested - 1]);
    if (launch_kind_of(work, fact) != LAUNCH_OTHER)
        on_node->opened[launch_kind_of(work, fact)] = fact->at.time;
}

/* The latest run to have started on the node by then. */
static SlurmRun *run_on_node(Work *work, const SlurmJob *job, NodeId node, Time time) {
    enum { MOST_TRIED = 64 };
    SlurmRun *run = slurm_run_at(job, time);
    for (size_t left = run ? MIN((size_t)(run - job->runs.items) + 1, MOST_TRIED) : 0, i = 0;
         i < left; i++)
        if (runs_on(work, job, run - i, node))
            return run - i;
    return NULL;
}

void slurm_add_launches(Work *work, SlurmJob *job) {
    VEC_EACH (entry, &job->job_facts) {
        const JobFact *fact = *entry;
        if (fact->kind == FACT_LAUNCH)
            add_launch(work, job, fact);
        SlurmRun *stopped = fact->kind == FACT_STEP_STOPPED
                                ? run_on_node(work, job, fact->node, fact->at.time)
                                : NULL;
        if (stopped)
            stopped->has_stopped_step = true;
        SlurmRun *run = fact->kind == FACT_DONE && !is_step(work, fact, "extern")
                            ? run_on_node(work, job, fact->node, fact->at.time)
                            : NULL;
        RunOnNode *on_node = run ? find_on_node(job, run, fact->node) : NULL;
        if (on_node)
            on_node->open_steps--;
    }
}

/* One exit for two live runs is the newer's, since a crash takes the older's line with it. Two
 * exits are one each, and both runs were alive until the first. */
static void add_second_exit(Work *work, SlurmJob *job, const SlurmRun *run, RunOnNode *on_node,
                            const JobFact *fact) {
    SlurmRun *older = run_on_node(work, job, fact->node, run->start.time - 1);
    RunOnNode *old = older ? find_on_node(job, older, fact->node) : NULL;
    if (!old || !old->opened[LAUNCH_BATCH] || old->batch_done)
        return;
    old->batch_done = true;
    old->script_done = old->step_done = on_node->script_done;
    on_node->script_done = fact->at;
    on_node->script_done.early = slack_of(fact->at.time - old->script_done.time);
    on_node->step_done = on_node->script_done;
}

static void add_exit(Work *work, SlurmJob *job, SlurmRun *run, const JobFact *fact) {
    RunOnNode *on_node = need_on_node(job, run, fact->node);
    bool batch = is_step(work, fact, "batch");
    if (is_step(work, fact, "prolog")) {
        on_node->epilog = known(on_node->epilog) ? on_node->epilog : fact->at;
    } else if (batch && on_node->batch_done) {
        if (!is_near(fact->at.time, on_node->script_done.time))
            add_second_exit(work, job, run, on_node, fact);
    } else {
        on_node->step_done = fact->at;
        on_node->tasks_done = is_step(work, fact, "extern") ? on_node->tasks_done : fact->at.time;
        on_node->batch_done = on_node->batch_done || batch;
        if (batch || is_step(work, fact, "extern"))
            on_node->script_done = fact->at;
    }
}

void slurm_add_node_fact(Work *work, SlurmJob *job, const JobFact *fact) {
    bool opens = fact->kind == FACT_LAUNCH || fact->kind == FACT_GRANT;
    SlurmRun *run =
        run_on_node(work, job, fact->node, fact->at.time + (opens ? SAME_MOMENT : fact->at.late));
    if (!run) {
        job->waiting.complete =
            fact->kind == FACT_DONE && !job->runs.count && !job->waiting.complete
                ? fact
                : job->waiting.complete;
        return;
    }
    /* Long after the end of a run that this log did not see begin, it may be about another. */
    const RunOnNode *on_node = find_on_node(job, run, fact->node);
    if (!(on_node && known(on_node->launched)) &&
        slurm_run_over_by(job, run, fact->at.time - work->kill_wait - MINUTE))
        return;
    if (fact->kind == FACT_DONE) {
        add_exit(work, job, run, fact);
    } else if (fact->kind == FACT_UNHEARD) {
        RunOnNode *here = need_on_node(job, run, fact->node);
        bool has_left_since = known(here->epilog);
        if (!here->unheard && !has_left_since)
            here->unheard = MAX(fact->at.time - fact->at.early, run->start.time);
    } else if (fact->kind == FACT_UNKILLABLE) {
        need_on_node(job, run, fact->node)->unkillable = fact->at;
    } else if (fact->kind == FACT_SIGNAL) {
        run->signal = run->signal ? run->signal : fact;
    } else if (fact->grant.count) {
        vec_push(&job->grants, (NodeGrant){fact, run->grants});
        run->grants = (uint32_t)job->grants.count;
    }
}
