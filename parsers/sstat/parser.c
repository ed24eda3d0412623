/* Adds up each job's steps, poll by poll, into usage samples. It cannot see what a step used after
 * its last poll. */
#include "parsers/sstat/sstat.h"

static const char *const METRICS[FIGURE_COUNT] = {
    [FIGURE_MEM] = "mem_kb",        [FIGURE_VMEM] = "vmem_kb", [FIGURE_GPU_MEM] = "gpu_mem_kb",
    [FIGURE_GPU_UTIL] = "gpu_util", [FIGURE_CPU] = "cpu_s",    [FIGURE_TASK_MEM] = "task_mem_kb"};

typedef struct Start {
    Name job;
    Time time;
} Start;

/* sstat forgets a step, or a task, once it ends. A run's CPU time and peak must not fall then. */
typedef struct RunTotals {
    Name job;
    Map cpu_of_step; /* the most that each has shown, in whole seconds */
    double cpu_s, task_mem_kb;
} RunTotals;

static int compare_starts(const void *left, const void *right) {
    const Start *a = left, *b = right;
    return a->job != b->job ? COMPARE(a->job, b->job) : COMPARE(a->time, b->time);
}

static int compare_rows(const void *left, const void *right, void *context) {
    const StepRow *a = left, *b = right;
    const Reconciler *reconciler = context;
    const Source *sources = reconciler->history->sources.items;
    int order = compare_starts(&(Start){a->job, a->at.time}, &(Start){b->job, b->at.time});
    order = order ? order
                  : strcmp(names_text(reconciler->names, a->step),
                           names_text(reconciler->names, b->step));
    order =
        order ? order : strcmp(sources[a->ref.source - 1].path, sources[b->ref.source - 1].path);
    return order ? order : COMPARE(a->ref.line, b->ref.line);
}

static void totals_begin(RunTotals *totals, Name job) {
    map_free(&totals->cpu_of_step);
    *totals = (RunTotals){.job = job};
}

static void totals_add(RunTotals *totals, const StepRow *row, double *sums) {
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (!isnan(row->figures[figure]))
            sums[figure] = fmax(sums[figure], 0) + row->figures[figure];
    if (isfinite(row->figures[FIGURE_TASK_MEM]))
        totals->task_mem_kb = fmax(totals->task_mem_kb, row->figures[FIGURE_TASK_MEM]);
    if (!isfinite(row->figures[FIGURE_CPU]))
        return;
    uint32_t *most = map_slot(&totals->cpu_of_step, map_key(row->job, row->step));
    uint32_t now = (uint32_t)fmin(fmax(row->figures[FIGURE_CPU], *most), UINT32_MAX);
    totals->cpu_s += now - *most;
    *most = now;
}

static void emit_sample(Reconciler *reconciler, const StepRow *row, Figure figure, double value) {
    Event event = event_at(EVENT_SAMPLE, row->at, row->ref);
    event.job = row->job;
    event.flags = EVENT_OTHER_CLOCK;
    event.status =
        figure == FIGURE_TASK_MEM ? names_add_string(reconciler->names, "peak") : NO_NAME;
    Detail *detail = event_new_detail(&event, reconciler->arena);
    detail->metric = names_add_string(reconciler->names, METRICS[figure]);
    detail->value = value;
    emit(reconciler, &event);
}

/* Emits one job's samples of one poll, and returns the row after them. sstat lists a step twice
 * if it was asked for an array and for one of its members. */
static const StepRow *emit_poll(Reconciler *reconciler, RunTotals *totals, const StepRow *first,
                                const StepRow *end) {
    double sums[FIGURE_COUNT];
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        sums[figure] = NAN;
    const StepRow *row = first;
    for (; row < end && row->job == first->job && row->at.time == first->at.time; row++)
        if (row == first || row->step != row[-1].step)
            totals_add(totals, row, sums);
    if (isfinite(sums[FIGURE_CPU]))
        sums[FIGURE_CPU] = totals->cpu_s;
    if (isfinite(sums[FIGURE_TASK_MEM]))
        sums[FIGURE_TASK_MEM] = totals->task_mem_kb;
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
        if (isfinite(sums[figure]))
            emit_sample(reconciler, first, figure, sums[figure]);
    return row;
}

/* Only the other parsers know when a job was started again. */
static void reconcile(void *state, Reconciler *reconciler) {
    Sstat *sstat = state;
    if (!sstat->rows.count)
        return;
    VEC(Start) starts = {0};
    const Events *known[] = {&reconciler->logged, &reconciler->pending};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        VEC_EACH (event, known[i])
            if (event->kind == EVENT_ASSIGN)
                vec_push(&starts, (Start){event->job, event->time});
    vec_sort(&starts, compare_starts);
    qsort_r(sstat->rows.items, sstat->rows.count, sizeof(StepRow), compare_rows, reconciler);
    RunTotals totals = {0};
    size_t next = 0;
    for (const StepRow *row = sstat->rows.items, *end = row + sstat->rows.count; row < end;) {
        size_t before = next;
        while (next < starts.count &&
               compare_starts(&starts.items[next], &(Start){row->job, row->at.time}) <= 0)
            next++;
        if (row->job != totals.job || next != before)
            totals_begin(&totals, row->job);
        row = emit_poll(reconciler, &totals, row, end);
    }
    map_free(&totals.cpu_of_step);
    vec_free(&starts);
}

static void join(void *all, void *facts, const Import *import) {
    IMPORT_EACH (row, import, &((Sstat *)all)->rows, &((Sstat *)facts)->rows) {
        import_name(import, &row->job);
        import_name(import, &row->step);
        import_stamp(import, &row->at, row->ref);
    }
}

static void *create(Names *names, Series *series) {
    return xcalloc(1, sizeof(Sstat));
}

static void destroy(void *state) {
    vec_free(&((Sstat *)state)->rows);
    free(state);
}

const Parser parser_sstat = {(const Format *const[]){&FORMAT_SSTAT, NULL},
                             create,
                             join,
                             NULL,
                             reconcile,
                             destroy,
                             .reconciles_last = true};
