/* ineligible-placement: a job got a GPU that it may not have, or fewer than it asked for.
 * It cannot see a constraint that the logs do not record. */
#include "replay/checks/check.h"

typedef struct State {
    uint64_t known, unknown; /* runs */
} State;

static Draft *begin(Judge *judge, const Run *run, const Event *start, const char *cause) {
    Draft *draft = finding_begin(judge, CHECK_INELIGIBLE_PLACEMENT, start->time);
    finding_party(draft, run->job->id, run->number);
    finding_cause(judge, cause);
    finding_cite(draft, run->job->submit_ref);
    finding_rest_on(draft, start);
    text_printf(&draft->message, "job %s ", judge_text(judge, run->job->id));
    return draft;
}

static void report_unhealthy(Judge *judge, const Run *run, const Event *start, const Event *health,
                             uint32_t node, uint32_t gpu) {
    /* A decision that was made before the scheduler heard of the failure is innocent. */
    Duration lag =
        event_is_exact(start) && event_is_exact(health) ? -1 : judge->options.policy.settle;
    if (event_earliest(start) == NO_TIME || event_earliest(start) - lag <= event_latest(health))
        return;
    Draft *draft = begin(judge, run, start, "unhealthy");
    draft->finding.node = judge->cluster->nodes.items[node].name;
    if (gpu != NO_INDEX) {
        finding_at_gpu(judge, gpu);
        finding_rest_on_gpu(draft, &judge->cluster->gpus.items[gpu], health->time);
    }
    finding_rest_on(draft, health);
    draft->finding.proven = draft->finding.proven && health->time >= judge->cluster->resumed_at;
    text_printf(&draft->message, "started on a %s that had been out of service since %s",
                gpu == NO_INDEX ? "node" : "GPU", time_of_day(health->time).text);
    finding_file(judge);
}

static void report_misfit(Judge *judge, const Hold *hold, Misfit misfit) {
    const Request *request = hold->run->request;
    const Gpu *gpu = &judge->cluster->gpus.items[hold->gpu];
    Draft *draft = begin(judge, hold->run, &hold->start,
                         misfit == MISFIT_TYPE     ? "wrong-type"
                         : misfit == MISFIT_MEMORY ? "too-little-memory"
                                                   : "not-allowed");
    finding_at_gpu(judge, hold->gpu);
    finding_cite(draft, gpu->declared_ref);
    if (misfit == MISFIT_TYPE)
        text_printf(&draft->message, "asked for %s and got a GPU of type %s",
                    judge_text(judge, request->types), judge_text(judge, gpu->type));
    else if (misfit == MISFIT_MEMORY)
        text_printf(&draft->message, "asked for %d MiB of GPU memory and got %d", request->mem_mb,
                    gpu->mem_mb);
    else
        text_add_string(&draft->message, "got a GPU that its constraints rule out");
    finding_file(judge);
}

static void check_unnamed(Judge *judge, const Stay *stay) {
    const Node *node = &judge->cluster->nodes.items[stay->node];
    const Run *run = stay->run;
    if (!node->healthy) {
        report_unhealthy(judge, run, &run->start, node->health, stay->node, NO_INDEX);
    } else if (stay->node != NAMELESS_NODE &&
               !fit_allows_node(&judge->fit, run->request, stay->node)) {
        Draft *draft = begin(judge, run, &run->start, "not-allowed");
        draft->finding.node = node->name;
        text_add_string(&draft->message, "started on a node that its constraints rule out");
        finding_file(judge);
    }
}

static void after_assign(void *context, Judge *judge, const Event *event) {
    State *state = context;
    const Cluster *cluster = judge->cluster;
    const Run *run = cluster->assigned;
    bool known = !run->request->uncertain && run->gpus != UNKNOWN_COUNT;
    for (const Hold *hold = cluster->new_holds; hold; hold = hold->next_in_run) {
        const Gpu *gpu = &cluster->gpus.items[hold->gpu];
        Misfit misfit = fit_gpu(&judge->fit, run->request, hold->gpu);
        known = known && misfit != MAY_FIT;
        if (misfit == MISFIT_UNHEALTHY)
            report_unhealthy(judge, run, event,
                             gpu->healthy ? cluster->nodes.items[gpu->node].health : gpu->health,
                             gpu->node, hold->gpu);
        else if (misfit > MAY_FIT)
            report_misfit(judge, hold, misfit);
    }
    for (const Stay *stay = cluster->new_stays; stay; stay = stay->next_in_run)
        if (stay->unnamed_min)
            check_unnamed(judge, stay);
    if (cluster->new_stays == run->stays)
        *(known ? &state->known : &state->unknown) += 1;
}

/* Judged at the end, because a log may name a run's GPUs one line at a time. */
static void run_ending(void *state, Judge *judge, Run *run, const Event *event) {
    bool cut_short = (!event || event->kind == EVENT_GAP) &&
                     run->start.time == (event ? event->time : judge->cluster->now);
    if (run->gpus == UNKNOWN_COUNT || run->gpus >= run->asked_gpus || cut_short)
        return;
    Draft *draft = begin(judge, run, &run->start, "too-few-gpus");
    draft->finding.node = judge->cluster->nodes.items[run->stays->node].name;
    if (run->holds)
        finding_at_gpu(judge, run->holds->gpu);
    text_printf(&draft->message, "ran with %d of the %d GPU%s that it asked for", run->gpus,
                run->asked_gpus, run->asked_gpus == 1 ? "" : "s");
    finding_file(judge);
}

static void finish(void *context, Judge *judge) {
    const State *state = context;
    judge_limit_by_share(judge, CHECK_INELIGIBLE_PLACEMENT, state->known, state->unknown,
                         "runs lack their full request, or the type or memory of their GPUs; "
                         "collect submissions and the inventory");
}

const Check check_eligibility = {
    .reports = CHECK_BIT(CHECK_INELIGIBLE_PLACEMENT),
    .state_size = sizeof(State),
    .after_kinds = KIND_BIT(EVENT_ASSIGN),
    .after = after_assign,
    .run_ending = run_ending,
    .finish = finish,
};
