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

/* The run that a submission at that time was waiting for. */
static SlurmRun *run_after(SlurmJob *job, Time time) {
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

static SlurmRun *run_of_record(SlurmJob *job, const Record *record) {
    Time start = record->start.time;
    SlurmRun *run = slurm_run_at(job, start + record->start.late + SECOND);
    if (run && run->start.time + run->start.late + SECOND >= start &&
        (run->nodes == record->nodes || run->logged || record->phase == PHASE_COMPLETING ||
         record->origin == FROM_SNAPSHOT || !run->ending || run->ending->phase != PHASE_RESIZED))
        return run;
    /* Slurm moves a job's start to the moment when its nodes have booted. */
    if (run && run->logged && run->nodes == record->nodes &&
        record->submit.time <= run->start.time && !slurm_run_over_by(job, run, start + SAME_MOMENT))
        return run;
    return slurm_add_run(job, moment_of(record->start, record->ref), record->nodes);
}

/* After a restore of old state a job can end twice; the first is when it really did. */
static bool is_better_ending(const Record *record, const Record *old) {
    if (!old || !is_near(record->end.time, old->end.time))
        return !old || record->end.time < old->end.time;
    if ((record->phase == PHASE_COMPLETING) != (old->phase == PHASE_COMPLETING))
        return old->phase == PHASE_COMPLETING;
    return record->origin < old->origin;
}

static void take_common(SlurmRun *run, const Record *record) {
    run->has_records = true;
    if (record->submit.time != NO_TIME &&
        (!known(run->submit) || record->submit.time < run->submit.time))
        run->submit = moment_of(record->submit, record->ref);
    if (phase_is_over(record->phase) && record->end.time != NO_TIME &&
        is_better_ending(record, run->ending))
        run->ending = record;
    Name features = run->ask.features;
    slurm_merge_ask(&run->ask, &record->ask);
    /* Once a job starts, a preference that was met takes the place of its constraint. */
    if (run->firm_features)
        run->ask.features = features;
    else if (record->phase == PHASE_PENDING && record->ask.complete)
        run->ask.features = record->ask.features;
    run->firm_features =
        run->firm_features || (record->phase == PHASE_PENDING && record->ask.complete);
}

static bool names_gpus(const Site *site, Grant grant) {
    GRANT_EACH(piece, site, grant)
    if (piece->index != NO_GPU)
        return true;
    return false;
}

static void take_sighting(Work *work, SlurmRun *run, const Record *record) {
    bool had_names = names_gpus(work->site, run->polled_grant);
    if (record->grant.count && !had_names)
        run->polled_grant = record->grant;
    if (record->blank_gres && had_names && !known(run->forgotten))
        run->forgotten = (Moment){record->first_seen, UNKNOWN_SLACK, 999, record->ref};
    if (!phase_is_over(record->phase) && record->seen > run->seen.time) {
        run->seen = (Moment){record->seen, 0, 0, record->ref};
        run->next_poll = record->next_poll;
    }
}

static void take_started(Work *work, SlurmRun *run, const Record *record) {
    take_common(run, record);
    /* While a job is COMPLETING, its list holds only the nodes that it has not yet left. */
    if (slurm_nodes(work->site, record->nodes).count > slurm_nodes(work->site, run->nodes).count &&
        !run->logged)
        run->nodes = record->nodes;
    Tres tres = slurm_tres(work->site, record->allocated), *most = &run->allocated;
    *most = (Tres){MAX(most->cpus, tres.cpus), MAX(most->mem_mb, tres.mem_mb),
                   MAX(most->nodes, tres.nodes), MAX(most->gpus, tres.gpus),
                   MAX(most->shares, tres.shares)};
    run->ask.partition = record->ask.partition ? record->ask.partition : run->ask.partition;
    run->steps_end = MAX(run->steps_end, record->steps_end);
    run->was_suspended = run->was_suspended || record->was_suspended;
    if (record->origin == FROM_ACCOUNTING) {
        run->accounted = true;
        run->accounted_no_gpus = record->allocated && record->ask.gpus && !tres.gpus;
    } else if (record->origin == FROM_SNAPSHOT) {
        take_sighting(work, run, record);
    }
}

/* Steps whose job has no row of its own: together they span one run. */
static void add_steps(Work *work, SlurmJob *job) {
    const Record *first = NULL, *last = NULL;
    RECORDS_EACH(step, work, job->id) {
        if (step->origin != FROM_STEPS || step->start.time == NO_TIME)
            continue;
        first = !first || step->start.time < first->start.time ? step : first;
        last = !last || step->end.time > last->end.time ? step : last;
    }
    if (!first)
        return;
    SlurmRun *run = slurm_add_run(job, moment_of(first->start, first->ref), first->nodes);
    run->start.early = UNKNOWN_SLACK;
    run->seen = moment_of(last->end, last->ref);
    run->next_poll = known(run->seen) ? FOREVER : 0;
}

static void add_records(Work *work, SlurmJob *job) {
    RECORDS_EACH(record, work, job->id) {
        job->parent = record->parent ? record->parent : job->parent;
        if (record->start.time != NO_TIME && record->origin != FROM_STEPS)
            take_started(work, run_of_record(job, record), record);
    }
    slurm_add_launches(work, job);
    if (!job->runs.count)
        add_steps(work, job);
    RECORDS_EACH(record, work, job->id) {
        if (record->start.time != NO_TIME || record->origin == FROM_STEPS)
            continue;
        SlurmRun *run = phase_is_over(record->phase) || record->submit.time == NO_TIME
                            ? &job->waiting
                            : run_after(job, record->submit.time);
        take_common(run, record);
        run->seen_waiting = run->seen_waiting || record->origin == FROM_SNAPSHOT;
    }
}

static void add_submit(Work *work, SlurmJob *job, const Mark *mark) {
    SlurmRun *run = run_after(job, mark->at.time);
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
    add_records(work, job);
    VEC_EACH (mark, &job->marks)
        add_mark(work, job, *mark);
}
