/* Each event is looked at in the state that the checker's cluster has just before it. */
#include "replay/engine/chances.h"

#include "core/checks/check.h"

static bool is_within(const Bitset *part, const Bitset *whole) {
    for (size_t i = 0; i < part->count; i++)
        if (part->items[i] & ~bitset_word(whole, i))
            return false;
    return true;
}

/* It says whether an eligible, idle GPU has a better or a worse tier than the first of them. */
static bool has_two_tiers(ChanceCounter *counter, const Request *request) {
    Bitset *idle = &counter->idle, *no_worse = &counter->no_worse;
    bitset_intersect(idle, &counter->eligible, &counter->fit.cluster->unheld);
    size_t first = bitset_next(idle, 0);
    if (first == SIZE_MAX)
        return false;
    Tiers tiers = fit_tiers(&counter->fit, request);
    int tier = tier_of(&tiers, first);
    bitset_copy(no_worse, idle);
    tiers_keep_better(&tiers, tier + 1, no_worse);
    if (!is_within(idle, no_worse))
        return true;
    tiers_keep_better(&tiers, tier, idle);
    return bitset_next(idle, 0) != SIZE_MAX;
}

static void count_start(ChanceCounter *counter, const Job *job, Time now) {
    const Cluster *cluster = counter->fit.cluster;
    const Request *request = job->request;
    uint64_t *chances = counter->chances;
    bool has_waited = job->since < now || job->has_run;
    bool reserves_memory = request->host_mem_mb || (request->shares && request->mem_mb);
    chances[CHECK_MEMORY_OVERCOMMIT] += reserves_memory && (has_waited || cluster->live_runs);
    if (request->gpus == 0)
        return;
    fit_eligible(&counter->fit, request, true, &counter->eligible);
    bool has_ineligible = !is_within(&cluster->unheld, &counter->eligible);
    chances[CHECK_DOUBLE_ALLOCATION] +=
        has_waited || !is_within(&counter->eligible, &cluster->unheld);
    chances[CHECK_MISSING_LEASE]++;
    chances[CHECK_INELIGIBLE_PLACEMENT] += has_ineligible || request->gpus > 1;
    chances[CHECK_STARVED_JOB] += has_waited;
    if (!job->preempting && request_has_preferences(request))
        chances[CHECK_PREFERENCE_VIOLATION] += has_two_tiers(counter, request);
}

/* It says whether the victims on two GPUs may differ by a key that can make a finding. */
static bool victims_differ(const ChanceCounter *counter, const Request *request, const Tiers *tiers,
                           size_t a, size_t b) {
    const Cluster *cluster = counter->fit.cluster;
    const Ranking *ranking = &counter->checker->options.policy.victims;
    const HolderBounds *bounds = cluster->holders.bounds.items;
    if (bounds[a].priority != bounds[b].priority && ranking_has(ranking, RANK_VICTIM_PRIORITY))
        return true;
    bool may_differ_in_number = request->gpus > 1 || cluster->gpus.items[a].holder_count !=
                                                         cluster->gpus.items[b].holder_count;
    if (may_differ_in_number && ranking_has(ranking, RANK_FEWEST_VICTIMS))
        return true;
    return tier_of(tiers, a) != tier_of(tiers, b) && ranking_has(ranking, RANK_TIER);
}

static bool has_choice_of_victims(ChanceCounter *counter, const Request *request) {
    fit_eligible(&counter->fit, request, true, &counter->eligible);
    Tiers tiers = fit_tiers(&counter->fit, request);
    size_t first = SIZE_MAX;
    BITSET_EACH (gpu, &counter->eligible) {
        if (!(counter->fit.cluster->holders.bounds.items[gpu].priority < request->priority))
            continue;
        if (first == SIZE_MAX)
            first = gpu;
        else if (victims_differ(counter, request, &tiers, first, gpu))
            return true;
    }
    return false;
}

static void count_preemption(ChanceCounter *counter, const Job *preemptor) {
    counter->chances[CHECK_PRIORITY_INVERSION]++;
    counter->chances[CHECK_NEEDLESS_PREEMPTION]++;
    if (!preemptor->preempting)
        counter->chances[CHECK_WRONG_VICTIM] += has_choice_of_victims(counter, preemptor->request);
}

static void count(ChanceCounter *counter, const Event *event) {
    const Cluster *cluster = counter->fit.cluster;
    const Job *job = cluster_job(cluster, event->job);
    if (!job)
        return;
    if (event->kind == EVENT_ASSIGN && job->state == JOB_WAITING)
        count_start(counter, job, event->time);
    if (!job->runs)
        return;
    if (event->kind == EVENT_LEASE)
        counter->chances[CHECK_EXPIRED_LEASE] += event->time > job->since;
    else if (event_stops_a_run(event) && event->kind != EVENT_STOP)
        counter->chances[CHECK_LEAKED_LEASE] += job->runs->holds != NULL;
    if (event_is_preemption(event) && cluster_job(cluster, event->by))
        count_preemption(counter, cluster_job(cluster, event->by));
}

static void accept(void *context, const Event *event) {
    ChanceCounter *counter = context;
    count(counter, event);
    checker_event(counter->checker, event);
}

static void look_ahead(void *context, const Event *events, size_t count) {
    cluster_prefetch(((const ChanceCounter *)context)->fit.cluster, events, count);
}

EventSink chances_begin(ChanceCounter *counter, Checker *checker, uint64_t chances[CHECK_COUNT]) {
    *counter = (ChanceCounter){checker, chances, {.cluster = checker->cluster}};
    return (EventSink){accept, counter, look_ahead};
}

void chances_end(ChanceCounter *counter, const CheckResult *checked) {
    uint64_t *chances = counter->chances, findings[CHECK_COUNT] = {0};
    VEC_EACH (finding, &checked->findings)
        findings[finding->check]++;
    for (int check = 0; check < CHECK_COUNT; check++) {
        bool could_run = checked->coverage[check].status != COVERAGE_NONE;
        chances[check] = MAX(could_run ? chances[check] : 0, findings[check]);
    }
    /* A replay names every GPU and books none, so it shows these faults as double allocations. */
    chances[CHECK_GPU_OVERCOMMIT] = chances[CHECK_DOUBLE_BOOKING] =
        chances[CHECK_DOUBLE_ALLOCATION];
    fit_free(&counter->fit);
    vec_free(&counter->eligible);
    vec_free(&counter->idle);
    vec_free(&counter->no_worse);
}
