/* ineligible-placement: a job got a GPU that it may not have, or fewer than it asked for.
 * It cannot see a constraint that the logs do not record. */
#include "core/checks/check.h"

typedef struct EligibilityCheck {
    RunTally runs;
} EligibilityCheck;

static Draft *begin(Checker *checker, const Run *run, const Event *start, const char *cause) {
    Draft *draft = finding_begin(checker, CHECK_INELIGIBLE_PLACEMENT, start->time);
    finding_party(draft, run->job->id, run->number);
    finding_cause(checker, cause);
    finding_cite(draft, run->job->submit_ref);
    finding_rest_on(draft, start);
    text_printf(&draft->message, "%s%s ", JOB_ARG(checker->names, run->job->id));
    return draft;
}

static void report_unhealthy(Checker *checker, const Run *run, const Event *start,
                             const Event *health, uint32_t node, uint32_t gpu) {
    /* A decision that was made before the scheduler heard of the failure is innocent. */
    Duration lag =
        event_is_exact(start) && event_is_exact(health) ? -1 : checker->options.policy.settle;
    if (event_earliest(start) == NO_TIME || event_earliest(start) - lag <= event_latest(health))
        return;
    Draft *draft = begin(checker, run, start, "unhealthy");
    finding_at(checker, node, gpu);
    if (gpu != NO_INDEX)
        finding_rest_on_gpu(draft, &checker->cluster->gpus.items[gpu], health->time);
    finding_rest_on(draft, health);
    draft->finding.proven = draft->finding.proven && health->time >= checker->cluster->resumed_at;
    text_printf(&draft->message, "started on a %s that had been out of service since %s",
                gpu == NO_INDEX ? "node" : "GPU", time_of_day(health->time).text);
    finding_file(checker);
}

static void report_misfit(Checker *checker, const Hold *hold, Misfit misfit) {
    const Request *request = hold->run->request;
    const Gpu *gpu = &checker->cluster->gpus.items[hold->gpu];
    static const char *const causes[] = {[MISFIT_TYPE] = "wrong-type",
                                         [MISFIT_MEMORY] = "too-little-memory",
                                         [MISFIT_PLACE] = "not-allowed"};
    Draft *draft = begin(checker, hold->run, &hold->start, causes[misfit]);
    finding_at_gpu(checker, hold->gpu);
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

static void check_unnamed(Checker *checker, const NodeAllocation *allocation) {
    const Node *node = &checker->cluster->nodes.items[allocation->node];
    const Run *run = allocation->run;
    if (!node->healthy) {
        report_unhealthy(checker, run, &run->start, node->health, allocation->node, NO_INDEX);
    } else if (allocation->node != NAMELESS_NODE &&
               !fit_allows_node(&checker->fit, run->request, allocation->node)) {
        Draft *draft = begin(checker, run, &run->start, "not-allowed");
        draft->finding.node = node->name;
        text_add_string(&draft->message, "started on a node that its constraints rule out");
        finding_file(checker);
    }
}

static void after_assign(void *context, Checker *checker, const Event *event) {
    EligibilityCheck *state = context;
    const Cluster *cluster = checker->cluster;
    const Run *run = cluster->assigned;
    bool known = !run->request->uncertain && run->gpus != UNKNOWN_COUNT;
    LIST_EACH (hold, cluster->new_holds, next_in_run) {
        const Gpu *gpu = &cluster->gpus.items[hold->gpu];
        Misfit misfit = fit_gpu(&checker->fit, run->request, hold->gpu);
        known = known && misfit != MAY_FIT;
        if (misfit == MISFIT_UNHEALTHY)
            report_unhealthy(checker, run, event, gpu_health_event(cluster, gpu), gpu->node,
                             hold->gpu);
        else if (misfit > MAY_FIT)
            report_misfit(checker, hold, misfit);
    }
    LIST_EACH (allocation, cluster->new_allocations, next_in_run)
        if (allocation->unnamed_min)
            check_unnamed(checker, allocation);
    if (cluster->new_allocations == run->allocations)
        tally_run(&state->runs, known);
}

/* The GPUs are counted at the end, because a log may name a run's GPUs one line at a time. */
static void run_ending(void *state, Checker *checker, Run *run, const Event *event) {
    bool record_stops = !event || event->kind == EVENT_GAP;
    bool cut_short =
        record_stops && run->start.time == (event ? event->time : checker->cluster->now);
    if (run->gpus == UNKNOWN_COUNT || run->gpus >= run->asked_gpus || cut_short)
        return;
    Draft *draft = begin(checker, run, &run->start, "too-few-gpus");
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
    .after_kinds = KIND_BIT(EVENT_ASSIGN),
    .after = after_assign,
    .run_ending = run_ending,
    .finish = finish,
};
