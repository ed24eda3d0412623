/* preference-violation: a job started without preempting, and a better placement was free. Where
 * the scheduler books a place before the job starts, the booking is what is judged.
 * Where the policy puts smallest-memory before tier, a larger GPU than the job got is no better.
 * Where stamps are coarse, the other GPUs must also stay free until the start is surely past, since
 * a job that started in the same moment may have been placed first. */
#include "core/checks/alternative.h"

typedef struct PendingStart {
    Party party;
    Request request;
    Event event;
    Ref submit_ref;
    uint32_t node, worst_gpu; /* The GPU is NO_INDEX where GPUs are counted. */
    int32_t least_mem_mb;     /* of the GPUs that it got */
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
    finding_at(checker, start->node, start->worst_gpu);
    finding_cause(checker, start->request.ranks                 ? "higher-rank-free"
                           : better->tier == TIER_PREFERRED_GPU ? "preferred-gpu-free"
                                                                : "preferred-type-free");
    finding_cite(draft, start->submit_ref);
    alternative_cite(checker, better);
    finding_rest_on(draft, &start->event);
    text_printf(&draft->message, "%s%s got this %s while %s, which it preferred, was free",
                JOB_ARG(checker->names, start->party.job),
                start->worst_gpu == NO_INDEX ? "node" : "GPU",
                checker_place_label(checker, better->node, better->gpu));
    finding_file(checker);
}

/* A GPU of unknown size may be larger than any other. */
static void drop_larger_gpus(Search *search, int32_t mem_mb) {
    BITSET_EACH (gpu, &search->eligible) {
        int32_t size = search->checker->cluster->gpus.items[gpu].mem_mb;
        if (size > mem_mb || (mem_mb && !size))
            bitset_put(&search->eligible, gpu, false);
    }
}

static void check_start(PreferenceCheck *state, Checker *checker, const PendingStart *start) {
    Search *search = &state->search;
    if (!search_begin(search, checker, &start->request, start->party.job, &start->event))
        return;
    if (ranking_puts_before(&checker->options.policy.placement, RANK_SMALLEST_MEMORY, RANK_TIER))
        drop_larger_gpus(search, start->least_mem_mb);
    search->own = cluster_run(checker->cluster, start->party.job, start->party.run);
    int tier = start->worst_gpu == NO_INDEX ? search_node_tier(search, start->node)
                                            : tier_of(&search->tiers, start->worst_gpu);
    Alternative better;
    if (tier != UNRANKED && search_free_placement(search, tier, &better))
        report(checker, start, &better);
}

static void check_now_or_later(PreferenceCheck *state, Checker *checker, PendingStart start) {
    if (!ranking_has(&checker->options.policy.placement, RANK_TIER))
        return;
    start.check_after = event_latest(&start.event);
    if (event_is_exact(&start.event)) {
        check_start(state, checker, &start);
    } else if (start.check_after != FOREVER) {
        vec_push(&state->pending, start);
        checker_remind(checker, start.check_after);
    }
}

static void after_booking(PreferenceCheck *state, Checker *checker, const Event *event) {
    const Cluster *cluster = checker->cluster;
    const Job *job = cluster_job(cluster, event->job);
    if (!(event->flags & EVENT_CHOSEN) || !job || job->preempting ||
        !request_has_preferences(job->request))
        return;
    Tiers tiers = fit_tiers(&checker->fit, job->request);
    uint32_t worst = NO_INDEX;
    int32_t least_mem_mb = INT32_MAX;
    NAME_EACH (key, cluster_gpu_keys(cluster, event)) {
        uint32_t gpu = cluster_gpu(cluster, *key);
        if (gpu == NO_INDEX)
            continue;
        if (worst == NO_INDEX || tier_of(&tiers, gpu) > tier_of(&tiers, worst))
            worst = gpu;
        least_mem_mb = MIN(least_mem_mb, cluster->gpus.items[gpu].mem_mb);
    }
    check_now_or_later(state, checker,
                       (PendingStart){{job->id, event->run},
                                      *job->request,
                                      *event,
                                      job->submit_ref,
                                      cluster_node(cluster, event_detail(event)->node),
                                      worst,
                                      least_mem_mb});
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

static void after_assign(PreferenceCheck *state, Checker *checker, const Event *event) {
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
    if (event_detail(event)->booking) {
        known = known && run_was_chosen(checker->cluster, run);
    } else if (request_has_preferences(request)) {
        known = known && run->holds;
        gpu = worst_gpu(checker, run, &known);
    }
    bool may_have_preferences = request_has_preferences(request) || request->uncertain;
    if (may_have_preferences)
        tally_run(&state->runs, known);
    if (gpu == NO_INDEX || run->by_preemption || event->time != run->start.time)
        return;
    int32_t least_mem_mb = INT32_MAX;
    LIST_EACH (hold, run->holds, next_in_run)
        least_mem_mb = MIN(least_mem_mb, checker->cluster->gpus.items[hold->gpu].mem_mb);
    check_now_or_later(state, checker,
                       (PendingStart){{run->job->id, run->number},
                                      *request,
                                      *event,
                                      run->job->submit_ref,
                                      checker->cluster->gpus.items[gpu].node,
                                      gpu,
                                      least_mem_mb});
}

static void after(void *state, Checker *checker, const Event *event) {
    if (event->kind == EVENT_BOOK)
        after_booking(state, checker, event);
    else
        after_assign(state, checker, event);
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
    if (!ranking_has(&checker->options.policy.placement, RANK_TIER))
        checker_limit(checker, CHECK_PREFERENCE_VIOLATION, COVERAGE_NONE,
                      "the policy's placement leaves out tier");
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
    .after_kinds = KIND_BIT(EVENT_ASSIGN) | KIND_BIT(EVENT_BOOK),
    .after = after,
    .remind = remind,
    .finish = finish,
};
