/* preference-violation: a job started without preempting, and a better placement was free.
 * Where stamps are coarse, the other GPUs must also stay free until the start is surely past, since
 * a job that started in the same moment may have been placed first. */
#include "core/checks/alternative.h"

typedef struct PendingStart {
    Party party;
    Request request;
    Event event;
    Ref submit_ref;
    uint32_t worst_gpu;
    Time check_after;
} PendingStart;

typedef struct PreferenceCheck {
    Search search;
    VEC(PendingStart) pending;
    RunTally runs;
} PreferenceCheck;

static void report(Checker *checker, const PendingStart *start, const Alternative *better) {
    Draft *draft = finding_begin(checker, CHECK_PREFERENCE_VIOLATION, start->event.time);
    finding_party(draft, start->party.job, start->party.run);
    finding_at_gpu(checker, start->worst_gpu);
    finding_cause(checker, start->request.ranks                 ? "higher-rank-free"
                           : better->tier == TIER_PREFERRED_GPU ? "preferred-gpu-free"
                                                                : "preferred-type-free");
    finding_cite(draft, start->submit_ref);
    alternative_cite(checker, better);
    finding_rest_on(draft, &start->event);
    text_printf(&draft->message, "%s%s got this GPU while %s, which it preferred, was free",
                JOB_ARG(checker->names, start->party.job), checker_gpu_label(checker, better->gpu));
    finding_file(checker);
}

static void check_start(PreferenceCheck *state, Checker *checker, const PendingStart *start) {
    Search *search = &state->search;
    if (!search_begin(search, checker, &start->request, start->party.job, &start->event))
        return;
    search->own = cluster_run(checker->cluster, start->party.job, start->party.run);
    Alternative better;
    if (search_free_placement(search, tier_of(&search->tiers, start->worst_gpu), &better))
        report(checker, start, &better);
}

/* It returns the run's GPU of the worst tier; NO_INDEX if it has the best there is, or one cannot
 * be rated. */
static uint32_t worst_gpu(Checker *checker, const Run *run, bool *known) {
    Tiers tiers = fit_tiers(&checker->fit, run->request);
    int worst = 0;
    uint32_t found = NO_INDEX;
    LIST_EACH (hold, run->holds, next_in_run) {
        int tier = tier_of(&tiers, hold->gpu);
        bool unrated = tier == UNRANKED || (tier == TIER_OTHER && run->request->prefer_types &&
                                            !checker->cluster->gpus.items[hold->gpu].type);
        *known = *known && !unrated;
        if (!unrated && tier > worst) {
            worst = tier;
            found = hold->gpu;
        }
    }
    return found;
}

static void after_assign(void *context, Checker *checker, const Event *event) {
    PreferenceCheck *state = context;
    const Run *run = checker->cluster->assigned;
    const Request *request = run->request;
    bool first_line = checker->cluster->new_allocations == run->allocations,
         known = !request->uncertain;
    /* A log may name a run's GPUs one line at a time: the line that completes them is the start. */
    bool completes = run->gpus >= request->gpus &&
                     (first_line || (checker->cluster->new_holds && run->gpus == request->gpus));
    if (request->gpus == 0 || !completes)
        return;
    uint32_t gpu = NO_INDEX;
    if (request_has_preferences(request)) {
        known = known && run->holds;
        gpu = worst_gpu(checker, run, &known);
    }
    bool may_have_preferences = request_has_preferences(request) || request->uncertain;
    if (may_have_preferences)
        tally_run(&state->runs, known);
    bool is_datable = event->time == run->start.time && event->late != UNKNOWN_SLACK;
    if (gpu == NO_INDEX || run->by_preemption || !is_datable)
        return;
    PendingStart start = {{run->job->id, run->number}, *request, *event,
                          run->job->submit_ref,        gpu,      event_latest(event)};
    if (event_is_exact(event)) {
        check_start(state, checker, &start);
        return;
    }
    vec_push(&state->pending, start);
    checker_remind(checker, start.check_after);
}

static void remind(void *context, Checker *checker, Time next) {
    PreferenceCheck *state = context;
    VEC_EACH (start, &state->pending)
        if (start->check_after < next)
            check_start(state, checker, start);
        else
            checker_remind(checker, start->check_after);
    vec_keep_if(start, &state->pending, start->check_after >= next);
}

static void finish(void *context, Checker *checker) {
    PreferenceCheck *state = context;
    checker_cover(checker, CHECK_PREFERENCE_VIOLATION, state->runs,
                  "runs lack their full request or the identity of their GPUs; collect "
                  "submissions and the inventory",
                  "no job states a preference");
    vec_free(&state->pending);
    search_free(&state->search);
}

const Check check_preference = {
    .reports = CHECK_BIT(CHECK_PREFERENCE_VIOLATION),
    .state_size = sizeof(PreferenceCheck),
    .after_kinds = KIND_BIT(EVENT_ASSIGN),
    .after = after_assign,
    .remind = remind,
    .finish = finish,
};
