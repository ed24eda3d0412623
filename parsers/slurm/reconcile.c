#include "parsers/slurm/run.h"

#include <inttypes.h>

#define DEFAULT_KILL_WAIT (30 * SECOND)
enum { JOBS_A_STEP = 256, JOBS_AHEAD = 8 };

Event *slurm_note(Work *work, Moment at, const char *checks, const char *cause, const char *format,
                  ...) {
    work->text.count = 0;
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&work->text, format, arguments);
    va_end(arguments);
    emit_note(work->reconciler, event_of(EVENT_NOTE, at), checks, cause, "%s",
              text_string(&work->text));
    return &work->reconciler->pending.items[work->reconciler->pending.count - 1];
}

Detail *slurm_note_detail(Event *note) {
    return (Detail *)note->detail;
}

static int compare_restarts(const void *a, const void *b) {
    const Restart *left = a, *right = b;
    int order = COMPARE(left->at.time, right->at.time);
    return order ? order : COMPARE(left->node, right->node);
}

static void emit_restarts(Work *work) {
    const Site *site = work->site;
    const Restart *last = NULL;
    bool is_first_start = site->began_empty;
    VEC_EACH (restart, &site->restarts) {
        bool repeats = last && last->node == restart->node &&
                       last->at.ref.source != restart->at.ref.source &&
                       is_near(last->at.time, restart->at.time);
        last = restart;
        Event event = event_of(EVENT_RESTART, restart->at);
        if (restart->of_node)
            event_new_detail(&event, work->reconciler->arena)->node =
                host_name(work, restart->node);
        if (!repeats && (restart->of_node || !is_first_start))
            emit(work->reconciler, &event);
        is_first_start = is_first_start && restart->of_node;
    }
}

/* Then no event but a remark depends on more than its own job. */
static bool has_only_accounting(const Site *site) {
    bool has_steps_alone = false;
    VEC_EACH (record, &site->records)
        has_steps_alone = has_steps_alone || record->origin == FROM_STEPS;
    return !has_steps_alone && !site->marks.count && !site->snapshots.count &&
           !site->sightings.count && !site->outages.count && !site->restarts.count &&
           !site->gres_lines.count && !site->config.memory_uncounted.source;
}

static Time earliest_record(const Work *work, Name job) {
    Time earliest = FOREVER;
    RECORDS_EACH (record, work, job) {
        const Time times[] = {record->submit.time, record->start.time, record->end.time};
        for (size_t i = 0; i < COUNT_OF(times); i++)
            earliest = times[i] == NO_TIME ? earliest : MIN(earliest, times[i]);
    }
    return earliest;
}

/* For each JOBS_A_STEP jobs, the earliest time of those and all later ones. The caller frees it. */
static Time *find_horizons(const Work *work) {
    Time *horizons = xcalloc(work->index.jobs.count / JOBS_A_STEP + 1, sizeof *horizons);
    Time earliest = FOREVER;
    for (size_t i = work->index.jobs.count; i-- > 0;) {
        Time own = earliest_record(work, work->index.jobs.items[i]);
        horizons[i / JOBS_A_STEP] = earliest = MIN(earliest, own);
    }
    return horizons;
}

static void tell_jobs(Work *work) {
    SlurmJob job = {0};
    Reconciler *reconciler = work->reconciler;
    Time *horizons =
        reconciler->may_advance && has_only_accounting(work->site) ? find_horizons(work) : NULL;
    if (!horizons)
        vec_reserve(&reconciler->pending, reconciler->pending.count + 3 * work->index.jobs.count);
    for (size_t i = 0; i < work->index.jobs.count; i++) {
        if (horizons && i % JOBS_A_STEP == 0 && horizons[i / JOBS_A_STEP] != FOREVER)
            reconciler_offer(reconciler, horizons[i / JOBS_A_STEP]);
        /* A job's lines are far apart in the log, and so are its marks in memory. */
        MARKS_EACH (mark, work,
                    work->index.jobs.items[MIN(i + JOBS_AHEAD, work->index.jobs.count - 1)]) {
            __builtin_prefetch(mark);
            __builtin_prefetch(&mark->phase);
        }
        slurm_gather_runs(work, &job, work->index.jobs.items[i]);
        slurm_tell_job(work, &job);
    }
    free(horizons);
    vec_free(&job.marks);
    vec_free(&job.runs);
    vec_free(&job.stays);
    vec_free(&job.grants);
    vec_free(&job.pieces);
    vec_free(&job.nodes);
}

/* With the status `checked`, the text is shown only if the check finds that it lacks something. */
static void state_limits(Work *work) {
    Reconciler *reconciler = work->reconciler;
    if (!work->runs)
        return;
    emit_coverage(reconciler, "gpu-overcommit", "checked", false,
                  "some runs lack a GPU count, or their nodes a size; collect sacct with AllocTRES "
                  "(AccountingStorageTRES=gres/gpu), and slurm.conf or `scontrol -d show node`");
    if (work->blind_stops)
        emit_coverage(reconciler, "double-allocation", "partial", false,
                      "%" PRIu64
                      " stopped run%s may have lived on unseen; collect the slurmd logs, "
                      "and for GPU indexes use DebugFlags=Gres or poll `scontrol -d show job`",
                      work->blind_stops, work->blind_stops == 1 ? "" : "s");
    else
        emit_coverage(
            reconciler, "double-allocation", "checked", false,
            "some runs do not name their GPUs, and Slurm's default logs and sacct never do; "
            "collect logs with DebugFlags=Gres, or polls of `scontrol -d show job`");
    emit_coverage(reconciler, "missing-lease,expired-lease", "not-checked", false,
                  "Slurm keeps no lease table");
    emit_coverage(reconciler, "leaked-lease", "checked", false,
                  "it needs GresUsed over time; collect polls of `scontrol -d show node`");
}

static int compare_visits(const void *a, const void *b) {
    const Visit *left = a, *right = b;
    int order = COMPARE(left->node, right->node);
    return order ? order : COMPARE(left->start, right->start);
}

static void work_free(Work *work) {
    slurm_index_free(&work->index);
    vec_free(&work->node_order);
    vec_free(&work->visits);
    vec_free(&work->open_runs);
    vec_free(&work->stragglers);
    vec_free(&work->places);

    vec_free(&work->text);
    map_free(&work->places_of_hash);

    map_free(&work->type_of_gpu);
}

void slurm_reconcile(void *facts, Reconciler *reconciler) {
    Site *site = facts;
    vec_extend(&site->logs, reconciler->history->sources.count + 1);
    Work work = {.site = site,
                 .reconciler = reconciler,
                 .names = site->names,
                 .kill_wait = site->config.kill_wait ? site->config.kill_wait : DEFAULT_KILL_WAIT};
    slurm_index_jobs(&work);
    slurm_name_node_logs(&work);
    slurm_align_clocks(&work);
    vec_sort(&site->restarts, compare_restarts);
    slurm_inventory_prepare(&work);
    slurm_outages_prepare(&work);
    tell_jobs(&work);
    vec_sort(&work.visits, compare_visits);
    slurm_settle_stragglers(&work);
    slurm_inventory_emit(&work);
    slurm_outages_emit(&work);
    slurm_leaks_emit(&work);
    slurm_explain_site(&work);
    emit_restarts(&work);
    state_limits(&work);
    work_free(&work);
}
