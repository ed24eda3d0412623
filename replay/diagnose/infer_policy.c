/* This file follows the record, and asks the allocator about each decision under every ranking. */
#include "replay/diagnose/infer_policy.h"

#include "replay/diagnose/variant_set.h"

/* A key that a log follows only by chance loses more by its findings than it gains. */
enum { FINDING_PENALTY = 2 };
/* The rest of a decision is sought among this many events after its first. */
enum { LONGEST_DECISION = 4096 };

typedef struct Hypothesis {
    Ranking ranking;
    int64_t reproduced;
    size_t preference; /* Among equal scores, the lowest wins. */
} Hypothesis;

/* These are the rankings that one setting of the policy could have. */
typedef struct Hypotheses {
    VEC(Hypothesis) all;
    uint64_t decisions;
} Hypotheses;

typedef struct Inference {
    const Case *the_case;
    Cluster *cluster;
    Chooser chooser;
    Placement placement;
    Scope scope;
    Hypotheses placements, victims;
} Inference;

static bool keeps_order(const Ranking *ranking, const Ranking *usual) {
    for (size_t i = 1; i < ranking->count; i++)
        if (!ranking_puts_before(usual, ranking->keys[i - 1], ranking->keys[i]))
            return false;
    return true;
}

/* Where the log cannot tell, the default's keys stay in their order, and no other is assumed. */
static size_t preference_of(const Ranking *ranking, const Ranking *usual) {
    return keeps_order(ranking, usual) ? usual->count - ranking->count
                                       : usual->count + ranking->count;
}

static void list_rankings(Hypotheses *hypotheses, const Ranking *usual, Ranking start) {
    enum { MOST_RANKINGS = 256 };
    size_t preference = preference_of(&start, usual) * MOST_RANKINGS + hypotheses->all.count;
    vec_push(&hypotheses->all, (Hypothesis){start, 0, preference});
    for (size_t i = 0; i < usual->count; i++) {
        if (ranking_has(&start, usual->keys[i]))
            continue;
        Ranking longer = start;
        longer.keys[longer.count++] = usual->keys[i];
        list_rankings(hypotheses, usual, longer);
    }
}

/* It returns a digest of the GPUs that the job got at that instant, or of its victims. */
static uint64_t recorded_choice(const Inference *inference, const Event *first, Name job) {
    const Events *events = &inference->the_case->history.events;
    bool is_start = first->kind == EVENT_ASSIGN;
    Time until = first->time + (is_start ? 0 : inference->chooser.policy.grace);
    size_t left = MIN((size_t)(events->items + events->count - first), LONGEST_DECISION);
    uint64_t digest = 0;
    for (const Event *event = first; event < first + left && event->time <= until; event++) {
        bool starts_job = event->kind == EVENT_ASSIGN && event->job == job;
        if (starts_job && !is_start)
            break;
        if (starts_job) {
            NAME_EACH (key, cluster_gpu_keys(inference->cluster, event))
                digest += digest_of(cluster_gpu(inference->cluster, *key));
        } else if (!is_start && event_is_preemption(event) && event->by == job) {
            digest += digest_of(event->job);
        }
    }
    return digest;
}

static void compare_start(Inference *inference, const Job *job, const Event *event) {
    uint64_t recorded = recorded_choice(inference, event, job->id);
    inference->placements.decisions++;
    VEC_EACH (hypothesis, &inference->placements.all) {
        inference->chooser.policy.placement = hypothesis->ranking;
        if (!chooser_place(&inference->chooser, job, NULL, &inference->placement))
            break;
        uint64_t digest = 0;
        VEC_EACH (gpu, &inference->placement.gpus)
            digest += digest_of(*gpu);
        hypothesis->reproduced += digest == recorded;
    }
    inference->chooser.policy.placement = POLICY_DEFAULT.placement;
}

/* The checks hold no choice against a GPU that several jobs share, so neither does this. */
static void scope_victims(Inference *inference, Name victim) {
    const Cluster *cluster = inference->cluster;
    for (size_t i = 0; i < cluster->gpus.count; i++) {
        const Gpu *gpu = &cluster->gpus.items[i];
        bitset_put(&inference->scope.gpus, i,
                   gpu->holder_count <= 1 || cluster_hold(cluster, gpu, victim));
        bitset_put(&inference->scope.nodes, gpu->node, true);
    }
}

static void compare_preemption(Inference *inference, const Job *job, const Event *event) {
    uint64_t recorded = recorded_choice(inference, event, job->id);
    scope_victims(inference, event->job);
    inference->victims.decisions++;
    VEC_EACH (hypothesis, &inference->victims.all) {
        inference->chooser.policy.victims = hypothesis->ranking;
        if (!chooser_place(&inference->chooser, job, &inference->scope, &inference->placement))
            break;
        uint64_t digest = 0;
        VEC_EACH (victim, &inference->placement.victims)
            digest += digest_of((*victim)->job->id);
        hypothesis->reproduced += digest == recorded;
    }
}

static void follow_record(Inference *inference) {
    Cluster *cluster = inference->cluster;
    VEC_EACH (event, &inference->the_case->history.events) {
        bool is_start = event->kind == EVENT_ASSIGN && event->gpu;
        const Job *job = cluster_job(cluster, is_start ? event->job : event->by);
        bool is_new_decision =
            job && job->state == JOB_WAITING && !job->preempting && job->request->gpus > 0;
        if (is_new_decision)
            cluster->now = event->time;
        if (is_new_decision && is_start)
            compare_start(inference, job, event);
        else if (is_new_decision && event_is_preemption(event))
            compare_preemption(inference, job, event);
        cluster_apply(cluster, event);
    }
}

static int compare_hypotheses(const void *left, const void *right) {
    const Hypothesis *a = left, *b = right;
    int order = COMPARE(b->reproduced, a->reproduced);
    return order ? order : COMPARE(a->preference, b->preference);
}

static int64_t count_findings(const Case *the_case, const Policy *policy, CheckId check) {
    CheckResult checked;
    check_history(&the_case->history, &(CheckOptions){*policy, CHECK_BIT(check)}, &checked);
    int64_t count = (int64_t)checked.findings.count;
    check_result_free(&checked);
    return count;
}

/* `setting` is the ranking in `policy` that `check` goes by, and is left at the best. No score is
 * above the number reproduced, so few rankings need a run of the check. */
static RankingFit choose(const Case *the_case, Hypotheses *hypotheses, Policy *policy,
                         Ranking *setting, CheckId check) {
    vec_sort(&hypotheses->all, compare_hypotheses);
    Hypothesis best = {0};
    int64_t best_score = INT64_MIN, best_findings = 0;
    VEC_EACH (hypothesis, &hypotheses->all) {
        if (hypothesis->reproduced < best_score + !best_findings)
            break;
        *setting = hypothesis->ranking;
        int64_t findings = count_findings(the_case, policy, check);
        int64_t score = hypothesis->reproduced - FINDING_PENALTY * findings;
        if (score > best_score || (score == best_score && findings < best_findings)) {
            best = *hypothesis;
            best_score = score;
            best_findings = findings;
        }
    }
    *setting = best.ranking;
    vec_free(&hypotheses->all);
    return (RankingFit){hypotheses->decisions, (uint64_t)best.reproduced};
}

void policy_infer(InferredPolicy *inferred, const Case *the_case) {
    Inference inference = {the_case, cluster_create(the_case->history.names)};
    CheckOptions options = the_case->checker;
    Policy *policy = &options.policy;
    chooser_init(&inference.chooser, inference.cluster, policy, &CORRECT_STEPS);
    list_rankings(&inference.placements, &POLICY_DEFAULT.placement, (Ranking){0});
    list_rankings(&inference.victims, &POLICY_DEFAULT.victims, (Ranking){0});
    follow_record(&inference);
    inferred->placement = choose(the_case, &inference.placements, policy, &policy->placement,
                                 CHECK_PREFERENCE_VIOLATION);
    inferred->victims =
        choose(the_case, &inference.victims, policy, &policy->victims, CHECK_WRONG_VICTIM);
    inferred->policy = *policy;
    check_history(&the_case->history, &options, &inferred->checked);
    chooser_free(&inference.chooser);
    placement_free(&inference.placement);
    vec_free(&inference.scope.gpus);
    vec_free(&inference.scope.nodes);
    cluster_destroy(inference.cluster);
}
