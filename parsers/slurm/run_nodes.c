/* Gives the lines of slurmd and of the Prolog to the runs that they are about. They carry no
 * restart count, and a job that the controller has requeued may still be alive, even on the same
 * node. */
#include "parsers/slurm/run.h"

static bool is_step(const Work *work, const Mark *mark, const char *step) {
    return slice_is(names_slice(work->names, mark->other), step);
}

static NodeStay *find_stay(const SlurmJob *job, const SlurmRun *run, NodeId node) {
    STAYS_EACH(stay, job, run)
    if (stay->node == node)
        return stay;
    return NULL;
}

static NodeStay *need_stay(SlurmJob *job, SlurmRun *run, NodeId node) {
    NodeStay *stay = find_stay(job, run, node);
    if (stay)
        return stay;
    vec_push(&job->stays, (NodeStay){node, run->stays});
    run->stays = (uint32_t)job->stays.count;
    return &job->stays.items[run->stays - 1];
}

static bool runs_on(Work *work, const SlurmJob *job, const SlurmRun *run, NodeId node) {
    if (find_stay(job, run, node))
        return true;
    NODES_EACH(member, slurm_nodes(work->site, run->nodes))
    if (*member == node)
        return true;
    return false;
}

static Opener opener_of(const Work *work, const Mark *mark) {
    return is_step(work, mark, "batch")    ? OPENER_BATCH
           : is_step(work, mark, "prolog") ? OPENER_PROLOG
           : is_step(work, mark, "0")      ? OPENER_FIRST_STEP
                                           : OPENER_COUNT;
}

/* Whether every node that had launched the run had seen it off. */
static bool has_left(const SlurmJob *job, const SlurmRun *run) {
    STAYS_EACH(stay, job, run)
    if (stay->open_steps > 0)
        return false;
    return true;
}

static bool belongs(Work *work, const SlurmJob *job, const SlurmRun *run, const Mark *launch) {
    Opener opener = opener_of(work, launch);
    const NodeStay *here = find_stay(job, run, launch->node);
    if (run->nodes ? !runs_on(work, job, run, launch->node) : !here && has_left(job, run))
        return false;
    if (opener == OPENER_COUNT)
        return true;
    STAYS_EACH(stay, job, run)
    if ((stay == here || opener == OPENER_BATCH) && stay->opened[opener] &&
        !is_near(stay->opened[opener], launch->at.time))
        return false;
    return !slurm_run_over_by(job, run, launch->at.time);
}

static void add_launch(Work *work, SlurmJob *job, const Mark *mark) {
    SlurmRun *run = slurm_run_at(job, mark->at.time + SAME_MOMENT);
    /* The log has been given to the wrong node, or holds the lines of several. */
    if (run && run->nodes && !runs_on(work, job, run, mark->node) &&
        !slurm_run_over_by(job, run, mark->at.time))
        return;
    if (!run || !belongs(work, job, run, mark))
        run = slurm_add_run(job, mark->at, NO_NAME);
    NodeStay *stay = need_stay(job, run, mark->node);
    stay->launched = known(stay->launched) ? stay->launched : mark->at;
    stay->open_steps++;
    if (mark->ask)
        slurm_merge_ask(&run->ask, &work->site->asks.items[mark->ask - 1]);
    if (opener_of(work, mark) != OPENER_COUNT)
        stay->opened[opener_of(work, mark)] = mark->at.time;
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
    VEC_EACH (entry, &job->marks) {
        const Mark *mark = *entry;
        if (mark->kind == MARK_LAUNCH)
            add_launch(work, job, mark);
        SlurmRun *run = mark->kind == MARK_DONE && !is_step(work, mark, "extern")
                            ? run_on_node(work, job, mark->node, mark->at.time)
                            : NULL;
        NodeStay *stay = run ? find_stay(job, run, mark->node) : NULL;
        if (stay)
            stay->open_steps--;
    }
}

/* One exit for two live runs is the newer's, since a crash takes the older's line with it. Two
 * exits are one each, and both runs were alive until the first. */
static void add_second_exit(Work *work, SlurmJob *job, const SlurmRun *run, NodeStay *stay,
                            const Mark *mark) {
    SlurmRun *older = run_on_node(work, job, mark->node, run->start.time - 1);
    NodeStay *old = older ? find_stay(job, older, mark->node) : NULL;
    if (!old || !old->opened[OPENER_BATCH] || old->batch_done)
        return;
    old->batch_done = true;
    old->script_done = old->step_done = stay->script_done;
    stay->script_done = mark->at;
    stay->script_done.early = slack_of(mark->at.time - old->script_done.time);
    stay->step_done = stay->script_done;
}

static void add_exit(Work *work, SlurmJob *job, SlurmRun *run, const Mark *mark) {
    NodeStay *stay = need_stay(job, run, mark->node);
    bool batch = is_step(work, mark, "batch");
    if (is_step(work, mark, "prolog")) {
        stay->epilog = known(stay->epilog) ? stay->epilog : mark->at;
    } else if (batch && stay->batch_done) {
        if (!is_near(mark->at.time, stay->script_done.time))
            add_second_exit(work, job, run, stay, mark);
    } else {
        stay->step_done = mark->at;
        stay->batch_done = stay->batch_done || batch;
        if (batch || is_step(work, mark, "extern"))
            stay->script_done = mark->at;
    }
}

void slurm_add_node_mark(Work *work, SlurmJob *job, const Mark *mark) {
    bool opens = mark->kind == MARK_LAUNCH || mark->kind == MARK_GRANT;
    SlurmRun *run =
        run_on_node(work, job, mark->node, mark->at.time + (opens ? SAME_MOMENT : mark->at.late));
    if (!run) {
        job->waiting.complete =
            mark->kind == MARK_DONE && !job->runs.count && !job->waiting.complete
                ? mark
                : job->waiting.complete;
        return;
    }
    /* Long after the end of a run that this log did not see begin, it may be about another. */
    const NodeStay *stay = find_stay(job, run, mark->node);
    if (!(stay && known(stay->launched)) &&
        slurm_run_over_by(job, run, mark->at.time - work->kill_wait - MINUTE))
        return;
    if (mark->kind == MARK_DONE) {
        add_exit(work, job, run, mark);
    } else if (mark->kind == MARK_SIGNAL) {
        run->signal = run->signal ? run->signal : mark;
    } else if (mark->grant.count) {
        vec_push(&job->grants, (NodeGrant){mark, run->grants});
        run->grants = (uint32_t)job->grants.count;
    }
}
