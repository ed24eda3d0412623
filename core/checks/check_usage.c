/* usage-missing and usage-wrong: the figure that the scheduler reports for a run is absent, is
 * contradicted, or is known to have been spoiled.
 * No log holds the true use, so a figure that is wrong on every side passes. */
#include "core/checks/check.h"

/* Most logs have no figure at all, so until one comes only the latest runs are remembered. */
enum { RUNS_KEPT_BEFORE_A_FIGURE = 8192 };

/* What is still needed of a run when its figure comes, which is often after its end. */
typedef struct Past {
    uint32_t number, gpu, node; /* `gpu` is NO_INDEX if it has none by name */
    int32_t gpus;
    Time start, end;
    Ref start_ref;
    Name job;
} Past;

typedef struct State {
    VEC(Past) last_runs;
    NameTable last_run_of_job; /* index + 1 */
    uint64_t figures, forgotten;
} State;

static Past past_of(const Run *run, Time end) {
    return (Past){run->number,
                  run->holds ? run->holds->gpu : NO_INDEX,
                  run->allocations->node,
                  run->gpus,
                  run->start.time,
                  end,
                  run->start.ref,
                  run->job->id};
}

/* Index + 1, or 0. */
static uint32_t entry_of(const State *state, Name job) {
    uint32_t entry = name_table_get(&state->last_run_of_job, job);
    return entry && state->last_runs.items[entry - 1].job == job ? entry : 0;
}

static uint32_t new_entry(State *state) {
    if (!state->figures && state->last_runs.count == RUNS_KEPT_BEFORE_A_FIGURE)
        return (uint32_t)(state->forgotten++ % RUNS_KEPT_BEFORE_A_FIGURE) + 1;
    (void)vec_add(&state->last_runs);
    return (uint32_t)state->last_runs.count;
}

static void run_ending(void *context, Checker *checker, Run *run, const Event *event) {
    State *state = context;
    if (!event)
        return;
    uint32_t entry = entry_of(state, run->job->id);
    if (!entry) {
        entry = new_entry(state);
        name_table_set(&state->last_run_of_job, run->job->id, entry);
    }
    state->last_runs.items[entry - 1] = past_of(run, event->time);
}

static Past run_meant(const State *state, const Checker *checker, const Event *event) {
    const Run *live = cluster_run(checker->cluster, event->job, event->run);
    uint32_t entry = entry_of(state, event->job);
    if (live)
        return past_of(live, NO_TIME);
    if (entry && (!event->run || state->last_runs.items[entry - 1].number == event->run))
        return state->last_runs.items[entry - 1];
    return (Past){event->run, NO_INDEX, NAMELESS_NODE, UNKNOWN_COUNT, event->time, NO_TIME};
}

static void describe(Checker *checker, const Event *event, const Past *run) {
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
    if (isnan(detail->reference))
        text_add_string(message, "; no value is known for the slot");
    else
        text_printf(message, "; the slot's is %.3f", detail->reference);
    if (isnan(detail->estimate))
        text_add_string(message, "; nothing gives an estimate");
    else
        text_printf(message, "; the best estimate over all of its runs is %.3f", detail->estimate);
}

static Draft *begin(Checker *checker, CheckId check, const Event *event, const Past *run) {
    Draft *draft = finding_begin(checker, check, run->start);
    draft->finding.end = run->end;
    draft->finding.node = checker->cluster->nodes.items[run->node].name;
    draft->finding.cause = event_detail(event)->cause;
    if (run->gpu != NO_INDEX)
        finding_at_gpu(checker, run->gpu);
    finding_party(draft, event->job, run->number);
    finding_cite(draft, run->start_ref);
    finding_rest_on(draft, event);
    describe(checker, event, run);
    text_add_string(&draft->explanation, checker_text(checker, event_detail(event)->text));
    return draft;
}

static void after_usage(void *context, Checker *checker, const Event *event) {
    State *state = context;
    const Detail *detail = event_detail(event);
    const Policy *policy = &checker->options.policy;
    Past run = run_meant(state, checker, event);
    if (run.gpus == 0)
        return;
    state->figures++;
    double tolerance = policy->usage_tolerance * MAX(detail->count ? detail->count : run.gpus, 1);
    bool missing = isnan(detail->value),
         against_slot = fabs(detail->value - detail->reference) > tolerance,
         against_runs = fabs(detail->value - detail->estimate) > tolerance;
    if (!missing && !against_slot && !against_runs && !detail->cause)
        return;
    Draft *draft = begin(checker, missing ? CHECK_USAGE_MISSING : CHECK_USAGE_WRONG, event, &run);
    if (!detail->cause && run.end != NO_TIME && run.end - run.start < policy->short_run) {
        finding_cause(checker, missing ? "no-report" : "short-run");
        draft->finding.proven = draft->finding.proven && missing;
    } else if (!detail->cause && !against_slot && against_runs && run.number > 1) {
        finding_cause(checker, "last-run-only");
    }
    finding_file(checker);
}

static void finish(void *context, Checker *checker) {
    State *state = context;
    for (int check = CHECK_USAGE_MISSING; !state->figures && check <= CHECK_USAGE_WRONG; check++)
        checker_limit(checker, check, COVERAGE_NONE,
                      "these logs have no usage figure for any GPU run");
    vec_free(&state->last_runs);
    vec_free(&state->last_run_of_job);
}

const Check check_usage = {
    .reports = CHECK_BIT(CHECK_USAGE_MISSING) | CHECK_BIT(CHECK_USAGE_WRONG),
    .state_size = sizeof(State),
    .after_kinds = KIND_BIT(EVENT_USAGE),
    .after = after_usage,
    .run_ending = run_ending,
    .finish = finish,
};
