/* priority-inversion, needless-preemption and wrong-victim, in that order of precedence.
 * The alternatives are taken from the cluster as it was before the first victim was stopped. The
 * choice is judged once the preemptor starts, when all of its victims and its GPUs are known.
 * Victims are compared by the policy's keys in its order. latest-start only excuses: the keys after
 * it count for the alternatives whose victims started no earlier than the first that was taken.
 * It cannot see a preemption whose preemptor the logs do not name. */
#include "core/checks/alternative.h"

#include <float.h>
#include <limits.h>

/* A scheduler logs the decisions of one pass within this many milliseconds. */
enum { SAME_PASS = 100 };
/* The scale may be reversed if this share of the victims outranked their preemptors. */
enum { REVERSED_PERCENT = 90, FEWEST_REVERSED = 3 };

/* The best other victims are sought among all runs, and among those that started no earlier. */
typedef enum VictimPool { ALL_RUNS, LATER_RUNS, POOL_COUNT } VictimPool;

/* Unlike event_latest, this is never FOREVER, so that it can be added to. */
static Time latest_of(const Event *event) {
    return event->time + event->late;
}

typedef struct Victim {
    Party party;
    uint32_t serial; /* of its run */
    double priority;
    Name job_class;
    uint32_t gpu, node; /* `gpu` is NO_INDEX if it has none by name */
    Ref submit_ref;
    Event stop;
    /* The preemptor still fitted on free GPUs when this run was stopped. */
    bool had_free_placement;
} Victim;

typedef struct VictimChoice {
    Name preemptor;
    Request request;
    Ref submit_ref;
    uint32_t runs_before; /* how many had started when it was made */
    VEC(Victim) victims;
    bool has_free, has_other[POOL_COUNT];
    Alternative free, other[POOL_COUNT];
} VictimChoice;

typedef struct PreemptionCheck {
    Search search;
    VEC(VictimChoice) open;
    NameTable choice_of_job; /* index + 1 */
    Time last_free_choice;   /* The latest choice that had a free placement was made by then. */
    RunTally victims;
    uint64_t outranking_victims;
} PreemptionCheck;

static Draft *begin(Checker *checker, CheckId check, const VictimChoice *choice,
                    const Victim *first, size_t count, const Run *started) {
    Draft *draft = finding_begin(checker, check, first->stop.time);
    finding_at(checker, first->node, first->gpu);
    finding_cite(draft, choice->submit_ref);
    for (const Victim *victim = first; victim < first + count; victim++) {
        finding_party(draft, victim->party.job, victim->party.run);
        finding_cite(draft, victim->submit_ref);
        finding_rest_on(draft, &victim->stop);
    }
    finding_party(draft, choice->preemptor, started ? started->number : 0);
    text_printf(&draft->message, "%s%s", JOB_ARG(checker->names, first->party.job));
    if (count > 1)
        text_printf(&draft->message, " and %zu more", count - 1);
    text_printf(&draft->message, " %s preempted for %s%s", count > 1 ? "were" : "was",
                JOB_ARG(checker->names, choice->preemptor));
    return draft;
}

static bool is_inverted(const Checker *checker, const Request *request, const Victim *victim) {
    if (request->preempts_by_class)
        return victim->job_class &&
               !names_list_has(checker->names, request->may_preempt, victim->job_class);
    /* Where equals may be preempted, the choice is still judged by the other two checks. */
    if (victim->priority == request->priority)
        return !policy_skips(&checker->options.policy, CHECK_PRIORITY_INVERSION, "equal-priority");
    return victim->priority > request->priority;
}

/* It returns false if the preemptor ranks above the victim, or may. */
static bool draft_inversion(Checker *checker, const VictimChoice *choice, const Victim *victim,
                            const Run *started) {
    double priority = choice->request.priority;
    if (!is_inverted(checker, &choice->request, victim))
        return false;
    Draft *draft = begin(checker, CHECK_PRIORITY_INVERSION, choice, victim, 1, started);
    draft->fault = fault_id(CHECK_PRIORITY_INVERSION, victim->serial);
    if (choice->request.preempts_by_class) {
        finding_cause(checker, "class-not-listed");
        text_printf(&draft->message, ", which may not preempt jobs of %s",
                    checker_text(checker, victim->job_class));
        return true;
    }
    finding_cause(checker, victim->priority == priority ? "equal-priority" : "higher-priority");
    text_printf(&draft->message, ", whose priority of %.15g %s its %.15g",
                priority_as_written(&choice->request, priority),
                choice->request.lower_wins ? "does not outrank" : "is not above",
                priority_as_written(&choice->request, victim->priority));
    return true;
}

static bool report_inversions(Checker *checker, const VictimChoice *choice, const Run *started) {
    bool any = false;
    VEC_EACH (victim, &choice->victims)
        if (draft_inversion(checker, choice, victim, started)) {
            finding_file(checker);
            any = true;
        }
    return any;
}

static void report_needless(Checker *checker, const VictimChoice *choice, const Run *started) {
    VEC_EACH (victim, &choice->victims) {
        if (!victim->had_free_placement)
            continue;
        Draft *draft = begin(checker, CHECK_NEEDLESS_PREEMPTION, choice, victim, 1, started);
        finding_cause(checker, "free-gpu");
        alternative_cite(checker, &choice->free);
        text_printf(&draft->message, " while %s was free",
                    checker_place_label(checker, choice->free.node, choice->free.gpu));
        finding_file(checker);
    }
}

/* It returns the keys by which a pool's alternative can make a finding, which may be none. */
static Ranking ranking_for(const Checker *checker, VictimPool pool) {
    Ranking ranking = checker->options.policy.victims;
    size_t excuse = ranking_place(&ranking, RANK_LATEST_START);
    if (pool == ALL_RUNS)
        ranking.count = excuse;
    else if (excuse + 1 < ranking.count)
        ranking_drop(&ranking, RANK_LATEST_START);
    else
        ranking.count = 0;
    return ranking;
}

/* It returns the tier of the GPUs that the preemptor got, or the best that they may have had. */
static int tier_taken(Checker *checker, const VictimChoice *choice, const Run *started) {
    if (!request_has_preferences(&choice->request))
        return TIER_OTHER;
    if (name_table_get(&checker->cluster->counted_types, choice->request.types))
        return fit_node_tier(&checker->fit, &choice->request, choice->victims.items[0].node);
    Tiers tiers = fit_tiers(&checker->fit, &choice->request);
    int worst = 0;
    LIST_EACH (hold, started ? started->holds : NULL, next_in_run) {
        int tier = tier_of(&tiers, hold->gpu);
        bool unrated = tier == UNRANKED || (choice->request.prefer_types &&
                                            !checker->cluster->gpus.items[hold->gpu].type);
        worst = unrated ? worst : MAX(worst, tier);
    }
    return worst;
}

/* Its priority is NAN if any victim's is, and then no alternative ranks above it by that key. */
static Alternative choice_taken(Checker *checker, const VictimChoice *choice, const Run *started) {
    Alternative taken = {.victim_priority = -INFINITY,
                         .victim_count = (uint32_t)choice->victims.count,
                         .tier = tier_taken(checker, choice, started)};
    VEC_EACH (victim, &choice->victims)
        if (isnan(victim->priority) || victim->priority > taken.victim_priority)
            taken.victim_priority = victim->priority;
    return taken;
}

static void explain_wrong_victim(Checker *checker, const Request *request, RankKey key,
                                 const Alternative *other, const Alternative *taken) {
    const Ranking *ranking = &checker->options.policy.victims;
    if (key == RANK_VICTIM_PRIORITY)
        finding_explain(checker, "lower-priority",
                        "victims of priority %.15g would have done, in place of %.15g",
                        priority_as_written(request, other->victim_priority),
                        priority_as_written(request, taken->victim_priority));
    else if (key == RANK_FEWEST_VICTIMS)
        finding_explain(
            checker, "fewer-victims", "%u victim%s%s would have done, in place of %u",
            other->victim_count, other->victim_count == 1 ? "" : "s",
            ranking_puts_before(ranking, RANK_VICTIM_PRIORITY, key) ? " of no higher priority" : "",
            taken->victim_count);
    else
        finding_explain(checker, "preferred-gpu", "%s victim held a GPU that the job preferred",
                        ranking->keys[0] == RANK_TIER ? "a possible" : "an equal");
}

/* It returns the key by which the pool's alternative proves the choice wrong, or RANK_KEY_COUNT. */
static RankKey key_against(const Checker *checker, const VictimChoice *choice, VictimPool pool,
                           const Alternative *taken) {
    if (!choice->has_other[pool])
        return RANK_KEY_COUNT;
    const Alternative *other = &choice->other[pool];
    Ranking ranking = ranking_for(checker, pool);
    /* Where GPUs are only counted, a preference is for a node, and that alone makes no finding. */
    if (other->gpu == NO_INDEX && other->tier < taken->tier)
        ranking_drop(&ranking, RANK_TIER);
    RankKey key = alternatives_differ(other, taken, &ranking);
    bool is_better =
        key != RANK_KEY_COUNT && alternative_cost(other, key) < alternative_cost(taken, key);
    return is_better ? key : RANK_KEY_COUNT;
}

static void report_wrong_victim(Checker *checker, const VictimChoice *choice, const Run *started) {
    Alternative taken = choice_taken(checker, choice, started);
    for (VictimPool pool = ALL_RUNS; pool < POOL_COUNT; pool++) {
        RankKey key = key_against(checker, choice, pool, &taken);
        if (key == RANK_KEY_COUNT)
            continue;
        const Alternative *other = &choice->other[pool];
        Draft *draft = begin(checker, CHECK_WRONG_VICTIM, choice, choice->victims.items,
                             choice->victims.count, started);
        text_printf(&draft->message, ", though %s%s on %s was a better choice",
                    JOB_ARG(checker->names, other->victim),
                    checker_place_label(checker, other->node, other->gpu));
        explain_wrong_victim(checker, &choice->request, key, other, &taken);
        alternative_cite(checker, other);
        finding_file(checker);
        return;
    }
}

static void close_choice(PreemptionCheck *state, Checker *checker, Name preemptor,
                         const Run *started) {
    uint32_t slot = name_table_get(&state->choice_of_job, preemptor);
    if (!slot)
        return;
    VictimChoice *choice = &state->open.items[slot - 1];
    assert(slot <= state->open.count && choice->preemptor == preemptor);
    if (!report_inversions(checker, choice, started)) {
        if (choice->has_free)
            report_needless(checker, choice, started);
        else
            report_wrong_victim(checker, choice, started);
    }
    vec_free(&choice->victims);
    *choice = state->open.items[--state->open.count];
    name_table_set(&state->choice_of_job, choice->preemptor, slot);
    name_table_set(&state->choice_of_job, preemptor, 0);
}

static void find_other_victims(Search *search, VictimChoice *choice, const Run *victim) {
    const Request *request = &choice->request;
    double highest_victim = request->preempts_by_class ? DBL_MAX : request->priority;
    for (VictimPool pool = ALL_RUNS; pool < POOL_COUNT; pool++) {
        search->ranking = ranking_for(search->checker, pool);
        search->least_start = pool == LATER_RUNS ? event_latest(&victim->start) : NO_TIME;
        choice->has_other[pool] =
            search->ranking.count && search_victims(search, highest_victim, &choice->other[pool]);
    }
}

static VictimChoice *open_choice(PreemptionCheck *state, Checker *checker, const Job *job,
                                 const Run *victim, const Event *decision) {
    VictimChoice *choice = vec_add(&state->open);
    *choice = (VictimChoice){.preemptor = job->id,
                             .request = *job->request,
                             .submit_ref = job->submit_ref,
                             .runs_before = (uint32_t)checker->cluster->totals.runs};
    name_table_set(&state->choice_of_job, job->id, (uint32_t)state->open.count);
    /* Once the preemptor has started, the state before the choice is gone. */
    if (job->runs || !search_begin(&state->search, checker, job->request, job->id, decision))
        return choice;
    choice->has_free = search_free_placement(&state->search, INT_MAX, &choice->free);
    if (choice->has_free)
        state->last_free_choice = MAX(state->last_free_choice, latest_of(decision));
    else
        find_other_victims(&state->search, choice, victim);
    return choice;
}

/* It says whether a GPU that was cleared for the preemptor has since failed, or gone to another
 * job. */
static bool lost_cleared_gpu(const Cluster *cluster, const VictimChoice *choice) {
    VEC_EACH (victim, &choice->victims) {
        if (victim->gpu == NO_INDEX)
            continue;
        const Gpu *gpu = &cluster->gpus.items[victim->gpu];
        const Hold *latest = gpu->last_hold;
        bool failed = !bitset_has(&cluster->usable, victim->gpu) &&
                      gpu_health_event(cluster, gpu)->time >= victim->stop.time;
        bool taken = latest && latest->job != choice->preemptor &&
                     latest->run->serial >= choice->runs_before;
        if (failed || taken)
            return true;
    }
    return false;
}

/* A job is booked on one node, so a victim on another belongs to a new choice. So does one after
 * the cleared node went to another job. */
static bool lost_cleared_node(const Cluster *cluster, const VictimChoice *choice,
                              const Run *victim) {
    const Victim *first = choice->victims.items;
    if (!cluster->has_bookings)
        return false;
    VEC_EACH (booking, &cluster->nodes.items[first->node].bookings)
        if (booking->time > first->stop.time && booking->job != choice->preemptor)
            return true;
    return victim->allocations->node != first->node;
}

/* The free placement that was found for the first victim says nothing once its node has filled. */
static bool has_free_placement(const Cluster *cluster, const VictimChoice *choice) {
    if (!choice->has_free)
        return false;
    const NodeAllocation *newest = cluster->nodes.items[choice->free.node].allocations;
    return !newest || newest->run->serial < choice->runs_before ||
           newest->run->job->id == choice->preemptor;
}

/* A job that preempts again after an attempt that came to nothing makes a new choice. */
static VictimChoice *choice_for(PreemptionCheck *state, Checker *checker, const Job *job,
                                const Run *victim, const Event *decision) {
    uint32_t slot = name_table_get(&state->choice_of_job, job->id);
    if (slot) {
        VictimChoice *choice = &state->open.items[slot - 1];
        const Victim *latest = &choice->victims.items[choice->victims.count - 1];
        bool is_recent = decision->time - latest->stop.time <= checker->options.policy.grace;
        if (is_recent && !lost_cleared_gpu(checker->cluster, choice) &&
            !lost_cleared_node(checker->cluster, choice, victim))
            return choice;
    }
    close_choice(state, checker, job->id, NULL);
    return open_choice(state, checker, job, victim, decision);
}

static void before_stop(void *context, Checker *checker, const Event *event) {
    PreemptionCheck *state = context;
    const Run *run = cluster_run(checker->cluster, event->job, event->run);
    if (!event_is_preemption(event) || (run && run->preemptor))
        return;
    const Job *preemptor = cluster_job(checker->cluster, event->by);
    bool named = run && preemptor && preemptor->request != &REQUEST_UNKNOWN;
    bool known = named && !isnan(run->request->priority) && !isnan(preemptor->request->priority) &&
                 !preemptor->request->uncertain;
    tally_run(&state->victims, known);
    if (!named)
        return;
    state->outranking_victims += known && !preemptor->request->preempts_by_class &&
                                 run->request->priority > preemptor->request->priority;
    Event decision = *event;
    decision.flags |= run->start.flags & EVENT_LEASED;
    VictimChoice *choice = choice_for(state, checker, preemptor, run, &decision);
    vec_push(&choice->victims, (Victim){{run->job->id, run->number},
                                        run->serial,
                                        run->request->priority,
                                        run->request->job_class,
                                        run->holds ? run->holds->gpu : NO_INDEX,
                                        run->allocations->node,
                                        run->job->submit_ref,
                                        *event,
                                        has_free_placement(checker->cluster, choice)});
    /* Unlike the other two checks, an inversion stands whatever victims follow. */
    const Victim *victim = &choice->victims.items[choice->victims.count - 1];
    if (checker->announcer && draft_inversion(checker, choice, victim, NULL))
        finding_announce(checker, FAULT_LASTS);
}

/* A job that starts in the same scheduling pass may have been given the free GPU first. */
static void allow_for_same_pass(PreemptionCheck *state, const Cluster *cluster,
                                const Event *start) {
    VEC_EACH (choice, &state->open) {
        bool is_same_pass =
            event_earliest(start) <= latest_of(&choice->victims.items[0].stop) + SAME_PASS;
        if (!is_same_pass || !choice->has_free || has_free_placement(cluster, choice))
            continue;
        VEC_EACH (victim, &choice->victims)
            victim->had_free_placement = false;
    }
}

static void after_assign(void *context, Checker *checker, const Event *event) {
    PreemptionCheck *state = context;
    const Run *run = checker->cluster->assigned;
    if (!event_is_exact(event) && event_earliest(event) <= state->last_free_choice + SAME_PASS)
        allow_for_same_pass(state, checker->cluster, event);
    if (run->gpus >= run->request->gpus)
        close_choice(state, checker, event->job, run);
}

static void suggest_reversed_scale(const PreemptionCheck *state, Checker *checker) {
    if (state->outranking_victims < FEWEST_REVERSED ||
        state->outranking_victims * 100 < state->victims.judged * REVERSED_PERCENT)
        return;
    VEC_EACH (finding, &checker->result.findings)
        if (finding->check == CHECK_PRIORITY_INVERSION)
            finding->explanation = REVERSED_SCALE_HINT;
}

static void finish(void *context, Checker *checker) {
    PreemptionCheck *state = context;
    while (state->open.count)
        close_choice(state, checker, state->open.items[0].preemptor, NULL);
    for (int check = CHECK_PRIORITY_INVERSION; check <= CHECK_WRONG_VICTIM; check++)
        checker_cover(checker, check, state->victims,
                      "preemptions lack the preemptor, its request or the priorities; "
                      "collect the scheduler's own log and its priority settings",
                      "these logs show no preemption");
    if (!ranking_for(checker, ALL_RUNS).count && !ranking_for(checker, LATER_RUNS).count)
        checker_limit(checker, CHECK_WRONG_VICTIM, COVERAGE_NONE,
                      "the policy ranks victims by none of priority, number and tier");
    suggest_reversed_scale(state, checker);
    vec_free(&state->open);
    vec_free(&state->choice_of_job);
    search_free(&state->search);
}

const Check check_preemption = {
    .reports = CHECK_BIT(CHECK_PRIORITY_INVERSION) | CHECK_BIT(CHECK_NEEDLESS_PREEMPTION) |
               CHECK_BIT(CHECK_WRONG_VICTIM),
    .state_size = sizeof(PreemptionCheck),
    .before_kinds = KIND_BIT(EVENT_STOP) | KIND_BIT(EVENT_PREEMPT),
    .after_kinds = KIND_BIT(EVENT_ASSIGN),
    .before = before_stop,
    .after = after_assign,
    .finish = finish,
};
