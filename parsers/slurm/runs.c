/* Groups a job's claims into runs. A run is known by its start. */
#include "parsers/slurm/run.h"

SlurmRun *slurm_run_at(const SlurmJob *job, Time time) {
    size_t low = 0, high = job->runs.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (job->runs.items[middle].start.time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &job->runs.items[low - 1] : NULL;
}

SlurmRun *slurm_add_run(SlurmJob *job, Moment start, Name nodes) {
    const SlurmRun *before = slurm_run_at(job, start.time);
    size_t at = before ? (size_t)(before - job->runs.items) + 1 : 0;
    vec_reserve(&job->runs, job->runs.count + 1);
    SlurmRun *run = &job->runs.items[at];
    memmove(run + 1, run, (job->runs.count++ - at) * sizeof *run);
    *run = (SlurmRun){.start = start, .nodes = nodes};
    return run;
}

bool slurm_run_over_by(const SlurmJob *job, const SlurmRun *run, Time time) {
    if (run->ending && run->ending->end.time < time - SAME_MOMENT)
        return true;
    VEC_EACH (entry, &job->marks) {
        const Mark *mark = *entry;
        if (mark->at.time >= time - SAME_MOMENT)
            break;
        if (mark->at.time >= run->start.time &&
            (mark->kind == MARK_COMPLETE || mark->kind == MARK_STOP || mark->kind == MARK_REQUEUED))
            return true;
    }
    return false;
}

SlurmRun *slurm_run_after(SlurmJob *job, Time time) {
    SlurmRun *before = slurm_run_at(job, time - SECOND);
    size_t at = before ? (size_t)(before - job->runs.items) + 1 : 0;
    return at < job->runs.count ? &job->runs.items[at] : &job->waiting;
}

static void take_logged_ask(const Site *site, SlurmRun *run, const Mark *mark) {
    if (mark->ask)
        slurm_merge_ask(&run->ask, &site->asks.items[mark->ask - 1]);
}

static void add_start(Work *work, SlurmJob *job, const Mark *mark) {
    SlurmRun *run = slurm_run_at(job, mark->at.time);
    if (!run || run->nodes != mark->nodes || mark->at.time - run->start.time >= SECOND)
        run = slurm_add_run(job, mark->at, mark->nodes);
    run->start = mark->at.late < run->start.late ? mark->at : run->start;
    run->logged = true;
    run->logged_grant = mark->grant.count ? mark->grant : run->logged_grant;
    run->ask.partition = mark->other ? mark->other : run->ask.partition;
    take_logged_ask(work->site, run, mark);
}

static void add_submit(Work *work, SlurmJob *job, const Mark *mark) {
    SlurmRun *run = slurm_run_after(job, mark->at.time);
    if (!run->submit_logged &&
        (mark->job == job->id || !known(run->submit) || is_near(run->submit.time, mark->at.time)))
        run->submit = mark->at;
    run->submit_logged = run->submit_logged || mark->job == job->id;
    if (mark->job == job->id)
        take_logged_ask(work->site, run, mark);
}

static void keep_first(const Mark **kept, const Mark *mark) {
    if (!*kept || (mark->at.late < (*kept)->at.late && mark->kind == (*kept)->kind &&
                   is_near(mark->at.time, (*kept)->at.time)))
        *kept = mark;
}

/* By the log. A poll's word is cut to seconds, so it can come before the stop that led to it. */
static bool is_requeued(const SlurmRun *run) {
    return run->requeued && run->requeued->kind == MARK_REQUEUED;
}

static void add_run_mark(SlurmRun *run, const Mark *mark) {
    switch (mark->kind) {
    case MARK_KILL:
        /* A request for part of an array is taken to be for all of it, until one names this task.
         */
        if (run->kill && !run->kill->parent && mark->parent)
            run->kill = NULL;
        keep_first(&run->kill, mark);
        break;
    case MARK_STOP:
        if (!run->complete && !is_requeued(run))
            keep_first(&run->stop, mark);
        break;
    case MARK_COMPLETE:
        if (!run->stop && !is_requeued(run))
            keep_first(&run->complete, mark);
        break;
    case MARK_REQUEUED:
    case MARK_RESUBMITTED:
        if (!run->requeued || (!is_requeued(run) && mark->kind == MARK_REQUEUED))
            run->requeued = mark;
        break;
    case MARK_GRACE:
        keep_first(&run->grace, mark);
        break;
    case MARK_LINGERING:
        run->lingering = mark;
        break;
    case MARK_ABORTED:
        keep_first(&run->aborted, mark);
        break;
    case MARK_SHRUNK:
        keep_first(&run->shrunk, mark);
        break;
    case MARK_RECOVERED:
        run->seen = mark->at.time > run->seen.time && !run->next_poll ? mark->at : run->seen;
        break;
    case MARK_FORGOTTEN:
        run->forgotten = known(run->forgotten) && !run->forgotten.early ? run->forgotten : mark->at;
        break;
    default:
        run->failed = run->failed || (mark->kind == MARK_REMARK && mark->phase == PHASE_FAILED);
    }
}

static void add_mark(Work *work, SlurmJob *job, const Mark *mark) {
    /* A requeued job's SubmitTime comes before its next run, though perhaps in the same second. */
    SlurmRun *run = slurm_run_at(
        job, mark->kind == MARK_RESUBMITTED ? mark->at.time - 1 : mark->at.time + mark->at.late);
    if (mark->kind == MARK_SUBMIT)
        add_submit(work, job, mark);
    else if (mark_is_of_node(mark))
        slurm_add_node_mark(work, job, mark);
    else if (mark->kind == MARK_KILL && run && run->requeued)
        add_run_mark(&job->waiting, mark);
    else if (mark->kind != MARK_START)
        add_run_mark(run ? run : &job->waiting, mark);
}

static int compare_marks(const void *a, const void *b) {
    const Mark *left = *(const Mark *const *)a, *right = *(const Mark *const *)b;
    int order = COMPARE(left->at.time, right->at.time);
    return order ? order : COMPARE(left, right);
}

/* An array or a heterogeneous job is submitted, and may be cancelled, under one id. */
static void list_marks(Work *work, SlurmJob *job) {
    MARKS_EACH(mark, work, job->id) {
        job->parent = mark->parent ? mark->parent : job->parent;
        vec_push(&job->marks, mark);
    }
    if (job->parent && job->parent != job->id)
        MARKS_EACH(mark, work, job->parent)
    if (mark->kind == MARK_SUBMIT || (mark->kind == MARK_KILL && !mark->parent))
        vec_push(&job->marks, mark);
    vec_sort(&job->marks, compare_marks);
}

void slurm_gather_runs(Work *work, SlurmJob *job, Name id) {
    job->id = id;
    job->parent = NO_NAME;
    job->marks.count = job->runs.count = job->stays.count = job->grants.count = 0;
    job->waiting = (SlurmRun){0};
    list_marks(work, job);
    VEC_EACH (mark, &job->marks)
        if ((*mark)->kind == MARK_START)
            add_start(work, job, *mark);
    slurm_add_records(work, job);
    VEC_EACH (mark, &job->marks)
        add_mark(work, job, *mark);
}
