/* usage-missing and usage-wrong: the figure that the scheduler reports for a run is absent, is
 * contradicted, or is known to have been spoiled.
 * No log holds the true use, so a figure that is wrong on every side passes. */
#include "core/checks/check.h"
#include "core/checks/usage_figures.h"
#include "core/model/usage_facts.h"

/* Most logs have no figure at all, so until one comes only the latest runs are remembered. */
enum { RUNS_KEPT_BEFORE_A_FIGURE = 8192 };

/* This is kept of a run until its figure comes, which is often after its end. */
typedef struct RunSummary {
    uint32_t number, gpu, node; /* `gpu` is NO_INDEX if it has none by name */
    int32_t gpus;
    Time start, end;
    Ref start_ref;
    Name job;
} RunSummary;

typedef struct UsageCheck {
    VEC(RunSummary) last_runs;
    NameTable last_run_of_job; /* index + 1 */
    Bitset jobs_without_gpus;  /* This is by name, and outlasts the summaries. */
    uint64_t gpu_runs, figure_count, forgotten;
    Checker *checker;
    UsageFigures *figures;    /* NULL until it is needed */
    VEC(RunSummary) awaiting; /* the runs whose figures it has, by their tag */
} UsageCheck;

static RunSummary summary_of(const Run *run, Time end) {
    return (RunSummary){run->number,
                        run->holds ? run->holds->gpu : NO_INDEX,
                        run->allocations->node,
                        run->gpus,
                        run->start.time,
                        end,
                        run->start.ref,
                        run->job->id};
}

/* It returns the index of the job's last run plus 1, or 0 if that is not kept. */
static uint32_t entry_of(const UsageCheck *state, Name job) {
    uint32_t entry = name_table_get(&state->last_run_of_job, job);
    return entry && state->last_runs.items[entry - 1].job == job ? entry : 0;
}

static uint32_t new_entry(UsageCheck *state) {
    if (!state->figure_count && state->last_runs.count == RUNS_KEPT_BEFORE_A_FIGURE)
        return (uint32_t)(state->forgotten++ % RUNS_KEPT_BEFORE_A_FIGURE) + 1;
    (void)vec_add(&state->last_runs);
    return (uint32_t)state->last_runs.count;
}

static void run_ending(void *context, Checker *checker, Run *run, const Event *event) {
    UsageCheck *state = context;
    state->gpu_runs += run->gpus != 0;
    if (!event)
        return;
    if (run->gpus == 0 || bitset_has(&state->jobs_without_gpus, run->job->id))
        bitset_put(&state->jobs_without_gpus, run->job->id, run->gpus == 0);
    uint32_t entry = entry_of(state, run->job->id);
    if (!entry) {
        entry = new_entry(state);
        name_table_set(&state->last_run_of_job, run->job->id, entry);
    }
    state->last_runs.items[entry - 1] = summary_of(run, event->time);
}

/* It is for a figure whose run is not kept. */
static bool is_without_gpus(const UsageCheck *state, const Checker *checker, const Event *figure) {
    const Job *job = cluster_job(checker->cluster, figure->job);
    if (event_detail(figure)->count)
        return false;
    return bitset_has(&state->jobs_without_gpus, figure->job) ||
           (job && !job->has_run && job->request->gpus == 0);
}

static bool is_known_to_have_run(const Checker *checker, const Event *figure) {
    const Job *job = cluster_job(checker->cluster, figure->job);
    if (event_detail(figure)->count)
        return true;
    return job ? job->has_run : cluster_job_state(checker->cluster, figure->job) != JOB_UNSEEN;
}

static RunSummary run_of_figure(const UsageCheck *state, const Checker *checker,
                                const Event *event) {
    const Run *live = cluster_run(checker->cluster, event->job, event->run);
    uint32_t entry = entry_of(state, event->job);
    if (live)
        return summary_of(live, NO_TIME);
    if (entry && (!event->run || state->last_runs.items[entry - 1].number == event->run))
        return state->last_runs.items[entry - 1];
    int32_t gpus = is_without_gpus(state, checker, event) ? 0 : UNKNOWN_COUNT;
    return (RunSummary){event->run, NO_INDEX, NAMELESS_NODE, gpus, event->time, NO_TIME};
}

/* It says what a figure is, if it was spoiled in that way. */
static const char *flaw_of(const char *cause) {
    static const char *const FLAWS[USAGE_CAUSE_COUNT] = {
        [USAGE_REUSED_CLAIM] = "only the value that a reused claim starts with, and no measurement",
        [USAGE_PREVIOUS_RUN] = "left over from an earlier run, and no measurement of this one",
        [USAGE_REFUSED_CLAIM] = "a value that stopped changing before the run ended",
        [USAGE_MONITOR_OUTAGE] = "diluted by the time for which the GPU monitor was down",
        [USAGE_SHORT_RUN] = "mixed with the GPU's use before the run",
        [USAGE_SHARED_DEVICE] = "mixed with another job's use of the GPU"};
    for (int known = 0; known < USAGE_CAUSE_COUNT; known++)
        if (FLAWS[known] && strcmp(cause, USAGE_CAUSE_NAMES[known]) == 0)
            return FLAWS[known];
    return "spoiled";
}

static void describe(Checker *checker, const Event *event, const RunSummary *run,
                     bool is_contradicted) {
    const Detail *detail = event_detail(event);
    Text *message = &checker->draft.message;
    text_printf(message, "%s%s's %s", JOB_ARG(checker->names, event->job),
                detail->metric ? checker_text(checker, detail->metric) : "GPU usage");
    if (run->number > 1)
        text_printf(message, " for run %u", run->number);
    if (isnan(detail->value))
        text_add_string(message, " is missing");
    else
        text_printf(message, " is %.3f", detail->value);
    /* The other figures then have the same flaw, and would only seem to bear it out. */
    if (!isnan(detail->value) && !is_contradicted) {
        text_printf(message, ", but that %s %s", event->flags & EVENT_DOUBT ? "may be" : "is",
                    flaw_of(checker_text(checker, detail->cause)));
        return;
    }
    if (isnan(detail->reference))
        text_add_string(message, "; no value is known for the slot");
    else
        text_printf(message, "; the slot's is %.3f", detail->reference);
    if (isnan(detail->estimate))
        text_add_string(message, "; nothing gives an estimate");
    else
        text_printf(message, "; the best estimate over all of its runs is %.3f", detail->estimate);
}

static Draft *begin(Checker *checker, CheckId check, const Event *event, const RunSummary *run) {
    Draft *draft = finding_begin(checker, check, run->start);
    draft->finding.end = run->end;
    finding_at(checker, run->node, run->gpu);
    finding_party(draft, event->job, run->number);
    finding_cite(draft, run->start_ref);
    finding_rest_on(draft, event);
    text_add_string(&draft->explanation, checker_text(checker, event_detail(event)->text));
    return draft;
}

static void check_figure(void *context, const Event *figure, size_t tag) {
    const UsageCheck *state = context;
    Checker *checker = state->checker;
    const Detail *detail = event_detail(figure);
    const Policy *policy = &checker->options.policy;
    const RunSummary *run = &state->awaiting.items[tag];
    double tolerance = policy->usage_tolerance * MAX(detail->count ? detail->count : run->gpus, 1);
    bool missing = isnan(detail->value);
    bool against_slot = fabs(detail->value - detail->reference) > tolerance;
    bool against_runs = fabs(detail->value - detail->estimate) > tolerance;
    bool sound = !missing && !against_slot && !against_runs && !detail->cause;
    if (run->gpus == 0 || sound)
        return;
    Draft *draft = begin(checker, missing ? CHECK_USAGE_MISSING : CHECK_USAGE_WRONG, figure, run);
    describe(checker, figure, run, against_slot || against_runs);
    bool is_short = run->end != NO_TIME && run->end - run->start < policy->short_run;
    if (detail->cause) {
        draft->finding.cause = detail->cause;
    } else if (is_short && missing) {
        finding_cause(checker, USAGE_CAUSE_NAMES[USAGE_NO_REPORT]);
    } else if (is_short) {
        finding_cause(checker, USAGE_CAUSE_NAMES[USAGE_SHORT_RUN]);
        draft->finding.proven = false;
    } else if (against_runs && !against_slot && run->number > 1) {
        finding_cause(checker, USAGE_CAUSE_NAMES[USAGE_LAST_RUN_ONLY]);
    }
    if (missing && !is_known_to_have_run(checker, figure))
        finding_doubt(draft, "the log does not show that the job ran on a GPU");
    finding_file(checker);
}

static void after_figure_event(void *context, Checker *checker, const Event *event) {
    UsageCheck *state = context;
    if (!state->figures) {
        state->checker = checker;
        state->figures = usage_figures_create(checker->names, &checker->options.policy,
                                              (FigureSink){check_figure, state});
    }
    size_t tag = state->awaiting.count;
    if (event->kind == EVENT_USAGE) {
        RunSummary run = run_of_figure(state, checker, event);
        state->figure_count += run.gpus != 0;
        vec_push(&state->awaiting, run);
    }
    usage_figures_add(state->figures, event, tag);
    if (!usage_figures_are_held(state->figures))
        state->awaiting.count = 0;
}

static void finish(void *context, Checker *checker) {
    UsageCheck *state = context;
    if (state->figures)
        usage_figures_finish(state->figures);
    vec_free(&state->awaiting);
    uint64_t with_figure = MIN(state->figure_count, state->gpu_runs);
    for (int check = CHECK_USAGE_MISSING; check <= CHECK_USAGE_WRONG; check++) {
        checker_cover(checker, check, (RunTally){with_figure, state->gpu_runs - with_figure}, NULL,
                      NULL);
        if (!state->figure_count)
            checker_limit(checker, check, COVERAGE_NONE,
                          "these logs have no usage figure for any GPU run");
    }
    vec_free(&state->jobs_without_gpus);
    vec_free(&state->last_runs);
    vec_free(&state->last_run_of_job);
}

const Check check_usage = {
    .reports = CHECK_BIT(CHECK_USAGE_MISSING) | CHECK_BIT(CHECK_USAGE_WRONG),
    .state_size = sizeof(UsageCheck),
    .after_kinds = FIGURE_KINDS,
    .after = after_figure_event,
    .run_ending = run_ending,
    .finish = finish,
};
