/* This file gathers each run's clues, finds its figure's cause, and weighs the runs of one job
 * together. */
#include "core/checks/usage_figures.h"

#include "core/checks/usage_causes.h"

typedef struct RunClues {
    uint32_t run;
    Clue of_kind[CLUE_KIND_COUNT];
} RunClues;

typedef struct RunFigure {
    Event event;
    size_t tag;
    UsageVerdict verdict;
    double length; /* ms, at least 1 */
    bool is_last_run;
    Ref slot_ref;
    Clue job_length, job_wall_time;
} RunFigure;

typedef struct PendingJob {
    VEC(RunClues) clues;    /* Their runs' figures have yet to come. */
    VEC(RunFigure) figures; /* They wait for those of the job's other runs. */
} PendingJob;

/* Advice is the scheduler's own words about a cause. */
typedef struct Advice {
    Name text, to_be_sure;
} Advice;

struct UsageFigures {
    Names *names;
    const Policy *policy;
    FigureSink sink;
    double report_period, handover_interval;
    Advice advice[USAGE_CAUSE_COUNT];
    VEC(PendingJob) jobs;
    Map entry_of_job; /* index + 1 */
    size_t pending_jobs;
};

UsageFigures *usage_figures_create(Names *names, const Policy *policy, FigureSink sink) {
    UsageFigures *figures = xcalloc(1, sizeof *figures);
    *figures = (UsageFigures){names, policy, sink};
    return figures;
}

/* It returns `count` for a word that a later release may know. */
static size_t find_word(const Names *names, Name word, const char *const *words, size_t count) {
    size_t index = 0;
    while (index < count && !slice_is(names_slice(names, word), words[index]))
        index++;
    return index;
}

static UsageFactSet facts_of(const UsageFigures *figures, const Event *event) {
    UsageFactSet facts = 0;
    NAME_EACH (word, names_list(figures->names, event_detail(event)->facts))
        facts |= FACT_BIT(find_word(figures->names, *word, USAGE_FACT_NAMES, USAGE_FACT_COUNT));
    return facts;
}

static void add_advice(UsageFigures *figures, const Event *event) {
    const Detail *detail = event_detail(event);
    size_t cause = find_word(figures->names, detail->cause, USAGE_CAUSE_NAMES, USAGE_CAUSE_COUNT);
    if (cause == USAGE_CAUSE_COUNT)
        return;
    if (event->flags & EVENT_DOUBT)
        figures->advice[cause].to_be_sure = detail->text;
    else
        figures->advice[cause].text = detail->text;
}

static PendingJob *need_job(UsageFigures *figures, Name id) {
    uint32_t *entry = map_slot(&figures->entry_of_job, id);
    if (!*entry) {
        vec_push(&figures->jobs, (PendingJob){0});
        *entry = (uint32_t)figures->jobs.count;
        figures->pending_jobs++;
    }
    return &figures->jobs.items[*entry - 1];
}

static RunClues *need_clues(PendingJob *job, uint32_t run) {
    VEC_EACH (clues, &job->clues)
        if (clues->run == run)
            return clues;
    vec_push(&job->clues, (RunClues){run});
    return &job->clues.items[job->clues.count - 1];
}

static void add_clue(UsageFigures *figures, const Event *event) {
    const Detail *detail = event_detail(event);
    size_t kind = find_word(figures->names, detail->metric, CLUE_NAMES, CLUE_KIND_COUNT);
    if (kind == CLUE_REPORT_PERIOD)
        figures->report_period = detail->value;
    else if (kind == CLUE_HANDOVER_INTERVAL)
        figures->handover_interval = detail->value;
    else if (kind < CLUE_KIND_COUNT)
        need_clues(need_job(figures, event->job), event->run)->of_kind[kind] =
            (Clue){.given = true,
                   .doubted = event->flags & EVENT_DOUBT,
                   .rounded = facts_of(figures, event) & FACT_BIT(FACT_ROUNDED),
                   .at = detail->span_ms,
                   .value = detail->value,
                   .ref = event->ref};
}

static RunFigure assess_run(const UsageFigures *figures, const Event *event, size_t tag,
                            const Clue *clues) {
    const Detail *detail = event_detail(event);
    int32_t gpus = MAX(detail->count, 1);
    UsageEvidence evidence = {.figure = detail->value,
                              .length = detail->span_ms,
                              .run = event->run,
                              .gpus = gpus,
                              .facts = facts_of(figures, event),
                              .claim_ref = detail->also[0],
                              .clues = clues,
                              .report_period = figures->report_period,
                              .handover_interval = figures->handover_interval,
                              .tolerance = figures->policy->usage_tolerance * gpus,
                              .short_run = (double)figures->policy->short_run};
    return (RunFigure){.event = *event,
                       .tag = tag,
                       .verdict = usage_find_cause(&evidence),
                       .length = fmax(detail->span_ms, 1),
                       .is_last_run = !(evidence.facts & FACT_BIT(FACT_EARLIER_RUN)),
                       .slot_ref = clues[CLUE_SLOT].ref,
                       .job_length = clues[CLUE_JOB_LENGTH],
                       .job_wall_time = clues[CLUE_JOB_WALL_TIME]};
}

/* It returns the estimate over all of the job's runs, each weighted by its length. If the last
 * run's figure is sound but cannot stand for them all, that becomes its cause. */
static double weigh_runs(const Policy *policy, RunFigure *runs, size_t count) {
    RunFigure *last = &runs[count - 1];
    double busy = 0, covered = 0, total = 0;
    for (const RunFigure *run = runs; run < runs + count; run++) {
        total += run->length;
        if (isnan(run->verdict.best))
            continue;
        covered += run->length;
        busy += run->verdict.best * run->length;
    }
    if (last->job_length.given)
        total = last->job_length.value;
    /* A few seconds of a long job say nothing of the whole. */
    double estimate = covered * 2 > total ? busy / covered : NAN;
    if (!last->is_last_run || last->verdict.cause || last->event.run < 2)
        return estimate;
    const Detail *detail = event_detail(&last->event);
    double share = policy->usage_tolerance, wall_time = last->job_wall_time.value;
    bool misses_runs = last->job_wall_time.given && wall_time - total > share * wall_time;
    if (misses_runs || fabs(estimate - detail->value) > share * MAX(detail->count, 1)) {
        last->verdict.cause = USAGE_LAST_RUN_ONLY;
        last->verdict.doubt = misses_runs || total - covered > share * total;
        last->verdict.ref = last->job_length.ref;
    }
    return misses_runs ? NAN : estimate;
}

static Name explain(const UsageFigures *figures, const UsageVerdict *verdict) {
    const Advice *advice = &figures->advice[verdict->cause];
    if (!advice->text)
        return NO_NAME;
    bool unsure = advice->to_be_sure && (verdict->doubt || verdict->inferred);
    return names_printf(figures->names, "%s%s%s%s", verdict->inferred ? "most likely " : "",
                        names_text(figures->names, advice->text), unsure ? "; to be sure, " : "",
                        unsure ? names_text(figures->names, advice->to_be_sure) : "");
}

static void pass_on(const UsageFigures *figures, const RunFigure *run, double estimate) {
    const UsageVerdict *verdict = &run->verdict;
    Event event = run->event;
    Detail detail = *event_detail(&event);
    event.detail = &detail;
    memset(detail.also, 0, sizeof detail.also);
    detail.reference = verdict->slot;
    /* An earlier run's sound figure is not meant to be the whole job's. */
    detail.estimate = verdict->cause || run->is_last_run ? estimate : NAN;
    if (verdict->doubt)
        event.flags |= EVENT_DOUBT;
    if (verdict->cause) {
        detail.cause = names_add_string(figures->names, USAGE_CAUSE_NAMES[verdict->cause]);
        detail.text = explain(figures, verdict);
        detail_cite(&detail, run->slot_ref);
        detail_cite(&detail, verdict->ref);
    }
    figures->sink.accept(figures->sink.context, &event, run->tag);
}

static void pass_on_job(const UsageFigures *figures, RunFigure *runs, size_t count) {
    double estimate = weigh_runs(figures->policy, runs, count);
    for (size_t i = 0; i < count; i++)
        pass_on(figures, &runs[i], estimate);
}

static int compare_runs(const void *left, const void *right) {
    const RunFigure *a = left, *b = right;
    if (a->is_last_run != b->is_last_run)
        return COMPARE(a->is_last_run, b->is_last_run);
    return COMPARE(a->event.run, b->event.run);
}

static void release_figures(const UsageFigures *figures, PendingJob *job) {
    vec_sort(&job->figures, compare_runs);
    if (job->figures.count)
        pass_on_job(figures, job->figures.items, job->figures.count);
    vec_free(&job->figures);
}

static void add_figure(UsageFigures *figures, const Event *event, size_t tag) {
    PendingJob *job = need_job(figures, event->job);
    RunClues *clues = need_clues(job, event->run);
    RunFigure run = assess_run(figures, event, tag, clues->of_kind);
    double expected = clues->of_kind[CLUE_JOB_FIGURES].value;
    *clues = job->clues.items[--job->clues.count];
    if (expected > 1) {
        vec_push(&job->figures, run);
        if ((double)job->figures.count >= expected)
            release_figures(figures, job);
    } else {
        pass_on_job(figures, &run, 1);
    }
    if (job->clues.count || job->figures.count)
        return;
    vec_free(&job->clues);
    *map_slot(&figures->entry_of_job, event->job) = 0;
    if (--figures->pending_jobs == 0) {
        figures->jobs.count = 0;
        map_free(&figures->entry_of_job);
    }
}

void usage_figures_add(UsageFigures *figures, const Event *event, size_t tag) {
    if (event->kind == EVENT_ADVICE)
        add_advice(figures, event);
    else if (event->kind == EVENT_CLUE)
        add_clue(figures, event);
    else if (isnan(event_detail(event)->span_ms))
        figures->sink.accept(figures->sink.context, event, tag);
    else
        add_figure(figures, event, tag);
}

bool usage_figures_are_held(const UsageFigures *figures) {
    return figures->pending_jobs > 0;
}

void usage_figures_finish(UsageFigures *figures) {
    VEC_EACH (job, &figures->jobs) {
        release_figures(figures, job);
        vec_free(&job->clues);
    }
    vec_free(&figures->jobs);
    map_free(&figures->entry_of_job);
    free(figures);
}

typedef struct FigureList {
    Events events;
    Arena *arena;
} FigureList;

static void put_in_list(void *context, const Event *figure, size_t index) {
    FigureList *list = context;
    vec_extend(&list->events, index + 1);
    list->events.items[index] = *figure;
    event_new_detail(&list->events.items[index], list->arena);
}

Events usage_figures_of_job(const History *history, const Policy *policy, Name job, Arena *arena) {
    FigureList list = {.arena = arena};
    UsageFigures *figures =
        usage_figures_create(history->names, policy, (FigureSink){put_in_list, &list});
    size_t count = 0;
    VEC_EACH (event, &history->events) {
        bool concerns_job = event->job == job || (!event->job && event->kind != EVENT_USAGE);
        if (!(FIGURE_KINDS & KIND_BIT(event->kind)) || !concerns_job)
            continue;
        usage_figures_add(figures, event, count);
        count += event->kind == EVENT_USAGE;
    }
    usage_figures_finish(figures);
    return list.events;
}
