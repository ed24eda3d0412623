/* ineligible-placement: a job got a GPU that it may not have, or fewer than it asked for.
 * Where the scheduler books a place before the job starts, the booking is what is judged.
 * It cannot see a constraint that the logs do not record. */
#include "core/checks/check.h"

typedef struct EligibilityCheck {
    RunTally runs;
} EligibilityCheck;

/* A job was given a place, by an assignment or by the booking that came before it. */
typedef struct Choice {
    const Job *job;
    uint32_t run;
    const Request *request;
    const Event *event;
} Choice;

static Choice choice_of_run(const Run *run, const Event *event) {
    return (Choice){run->job, run->number, run->request, event};
}

static Draft *begin(Checker *checker, Choice choice, const char *cause) {
    Draft *draft = finding_begin(checker, CHECK_INELIGIBLE_PLACEMENT, choice.event->time);
    finding_party(draft, choice.job->id, choice.run);
    finding_cause(checker, cause);
    finding_cite(draft, choice.job->submit_ref);
    finding_rest_on(draft, choice.event);
    text_printf(&draft->message, "%s%s ", JOB_ARG(checker->names, choice.job->id));
    return draft;
}

static void report_unhealthy(Checker *checker, Choice choice, const Event *health, uint32_t node,
                             uint32_t gpu) {
    const Event *start = choice.event;
    /* A decision that was made before the scheduler heard of the failure is innocent. */
    Duration lag =
        event_is_exact(start) && event_is_exact(health) ? -1 : checker->options.policy.settle;
    if (event_earliest(start) == NO_TIME || event_earliest(start) - lag <= event_latest(health))
        return;
    Draft *draft = begin(checker, choice, "unhealthy");
    finding_at(checker, node, gpu);
    if (gpu != NO_INDEX)
        finding_rest_on_gpu(draft, &checker->cluster->gpus.items[gpu], health->time);
    finding_rest_on(draft, health);
    draft->finding.proven = draft->finding.proven && health->time >= checker->cluster->resumed_at;
    text_printf(&draft->message, "started on a %s that had been out of service since %s",
                gpu == NO_INDEX ? "node" : "GPU", time_of_day(health->time).text);
    finding_file(checker);
}

static void report_misfit(Checker *checker, Choice choice, uint32_t index, Misfit misfit) {
    const Request *request = choice.request;
    const Gpu *gpu = &checker->cluster->gpus.items[index];
    static const char *const causes[] = {[MISFIT_TYPE] = "wrong-type",
                                         [MISFIT_MEMORY] = "too-little-memory",
                                         [MISFIT_PLACE] = "not-allowed"};
    Draft *draft = begin(checker, choice, causes[misfit]);
    finding_at_gpu(checker, index);
    finding_cite(draft, gpu->declared_ref);
    if (misfit == MISFIT_TYPE)
        text_printf(&draft->message, "asked for %s and got a GPU of type %s",
                    checker_text(checker, request->types), checker_text(checker, gpu->type));
    else if (misfit == MISFIT_MEMORY)
        text_printf(&draft->message, "asked for %d MiB of GPU memory and got %d", request->mem_mb,
                    gpu->mem_mb);
    else
        text_add_string(&draft->message, "got a GPU that its constraints rule out");
    finding_file(checker);
}

/* It returns false if too little is known of the GPU. */
static bool check_gpu(Checker *checker, Choice choice, uint32_t index) {
    const Gpu *gpu = &checker->cluster->gpus.items[index];
    Misfit misfit = fit_gpu(&checker->fit, choice.request, index);
    if (misfit == MISFIT_UNHEALTHY)
        report_unhealthy(checker, choice, gpu_health_event(checker->cluster, gpu), gpu->node,
                         index);
    else if (misfit > MAY_FIT)
        report_misfit(checker, choice, index, misfit);
    return misfit != MAY_FIT;
}

static void check_node(Checker *checker, Choice choice, uint32_t index) {
    const Node *node = &checker->cluster->nodes.items[index];
    if (!node->healthy) {
        report_unhealthy(checker, choice, node->health, index, NO_INDEX);
    } else if (index != NAMELESS_NODE && !fit_allows_node(&checker->fit, choice.request, index)) {
        Draft *draft = begin(checker, choice, "not-allowed");
        draft->finding.node = node->name;
        text_add_string(&draft->message, "started on a node that its constraints rule out");
        finding_file(checker);
    }
}

static void after_booking(Checker *checker, const Event *event) {
    const Cluster *cluster = checker->cluster;
    const Job *job = cluster_job(cluster, event->job);
    if (!job || !(event->flags & EVENT_CHOSEN))
        return;
    Choice choice = {job, event->run, job->request, event};
    NAME_EACH (key, cluster_gpu_keys(cluster, event))
        if (cluster_gpu(cluster, *key) != NO_INDEX)
            check_gpu(checker, choice, cluster_gpu(cluster, *key));
    if (event_detail(event)->count)
        check_node(checker, choice, cluster_node(cluster, event_detail(event)->node));
}

/* It returns false if too little is known of the GPUs. */
static bool check_start(Checker *checker, const Run *run, const Event *event) {
    bool known = true;
    LIST_EACH (hold, checker->cluster->new_holds, next_in_run)
        known &= check_gpu(checker, choice_of_run(run, event), hold->gpu);
    LIST_EACH (allocation, checker->cluster->new_allocations, next_in_run)
        if (allocation->unnamed_min)
            check_node(checker, choice_of_run(run, &run->start), allocation->node);
    return known;
}

static void after(void *context, Checker *checker, const Event *event) {
    EligibilityCheck *state = context;
    if (event->kind == EVENT_BOOK) {
        after_booking(checker, event);
        return;
    }
    const Cluster *cluster = checker->cluster;
    const Run *run = cluster->assigned;
    bool is_booked = event_detail(event)->booking;
    bool known = is_booked ? run_was_chosen(cluster, run) : check_start(checker, run, event);
    bool is_about_run = !is_booked || run->request->gpus != 0;
    if (cluster->new_allocations == run->allocations && is_about_run)
        tally_run(&state->runs, known && !run->request->uncertain && run->gpus != UNKNOWN_COUNT);
}

/* The GPUs are counted at the end, because a log may name a run's GPUs one line at a time. */
static void run_ending(void *state, Checker *checker, Run *run, const Event *event) {
    bool record_stops = !event || event->kind == EVENT_GAP;
    bool cut_short =
        record_stops && run->start.time == (event ? event->time : checker->cluster->now);
    if (run->gpus == UNKNOWN_COUNT || run->gpus >= run->asked_gpus || cut_short)
        return;
    Draft *draft = begin(checker, choice_of_run(run, &run->start), "too-few-gpus");
    finding_at(checker, run->allocations->node, run->holds ? run->holds->gpu : NO_INDEX);
    text_printf(&draft->message, "ran with %d of the %d GPU%s that it asked for", run->gpus,
                run->asked_gpus, run->asked_gpus == 1 ? "" : "s");
    finding_file(checker);
}

static void finish(void *context, Checker *checker) {
    const EligibilityCheck *state = context;
    checker_cover(checker, CHECK_INELIGIBLE_PLACEMENT, state->runs,
                  "runs lack their full request, or the type or memory of their GPUs; "
                  "collect submissions and the inventory",
                  NULL);
}

const Check check_eligibility = {
    .reports = CHECK_BIT(CHECK_INELIGIBLE_PLACEMENT),
    .state_size = sizeof(EligibilityCheck),
    .after_kinds = KIND_BIT(EVENT_ASSIGN) | KIND_BIT(EVENT_BOOK),
    .after = after,
    .run_ending = run_ending,
    .finish = finish,
};
