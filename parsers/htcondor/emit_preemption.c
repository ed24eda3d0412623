/* This emits each preemption, with the priorities that held at that moment. A run's priority is its
 * machine's RANK of it. Users' priorities break ties, but they drift, so they are put into the
 * requests only for the instant of a decision that they bear on. */
#include "parsers/htcondor/matchmaker.h"

/* A user's priority halves in a day at the fastest, unless its factor is changed. */
#define PRIORITY_KEEPS (10 * MINUTE)
/* The users of at most this many other possible victims are compared. */
enum { MOST_RIVALS = 32 };
/* The negotiator logs a rank with two decimals. */
#define RANK_ROUNDING 0.005

typedef struct Decision {
    Pool *pool;
    const Preemption *preemption;
    Request preemptor, victim;
    double preemptor_user, victim_user; /* These are their users' priorities, or NAN. */
    bool by_user;
} Decision;

static int compare_priorities(const void *left, const void *right) {
    const UserPriority *a = left, *b = right;
    int order = COMPARE(a->user, b->user);
    order = order ? order : COMPARE(a->time, b->time);
    return order ? order : COMPARE(a->value, b->value);
}

/* This gives the last priority that was recorded by then, if it is recent; or NAN. */
static double user_priority(const Pool *pool, const Attempt *attempt, Time time) {
    UserPriority key = {attempt_job(pool, attempt)->user, time, INFINITY};
    size_t later = vec_lower_bound(&pool->condor->priorities, &key, compare_priorities);
    const UserPriority *last = later ? &pool->condor->priorities.items[later - 1] : NULL;
    bool is_recent = last && last->user == key.user && last->time >= time - PRIORITY_KEEPS;
    return is_recent ? last->value : NAN;
}

/* The result is below the rank, and lower for a worse user. */
static double with_user(double rank, double user) {
    return rank == 0 ? -user : rank - user / (user + 1000);
}

/* These hosts rank the preemptor as the victim's did. Elsewhere it has another priority. */
static Name comparable_hosts(const Decision *decision) {
    Pool *pool = decision->pool;
    const MatchResult *result = match_attempt(pool, decision->preemption->preemptor);
    Name own = decision->preemption->victim->run.place.host, last = own;
    Text hosts = {0};
    text_add(&hosts, names_slice(pool->names, own));
    for (size_t i = 0; result && i < pool->matchmaker->candidates.count; i++) {
        Name host = pool->matchmaker->candidates.items[i].host;
        if (host != own && host != last &&
            result->machines[i].machine_rank == decision->preemptor.priority)
            text_add_item(&hosts, names_slice(pool->names, last = host));
    }
    Name list = names_add(pool->names, text_slice(&hosts));
    vec_free(&hosts);
    return list;
}

/* This asks whether PREEMPTION_REQUIREMENTS lets the preemptor evict a user of that priority. */
static Answer may_take_from(const Decision *decision, double user) {
    Pool *pool = decision->pool;
    const Preemption *preemption = decision->preemption;
    const Setting *setting = pool_setting(pool, PREEMPTION_REQUIREMENTS, preemption->at.time);
    const MatchResult *result = match_attempt(pool, preemption->preemptor);
    if (!setting || !result)
        return ANSWER_UNKNOWN;
    Arena arena = {0};
    Text lines = {0};
    text_printf(&lines, "RemoteUserPrio = %f\nSubmitterUserPrio = %f\nAllowed = %s\n", user,
                decision->preemptor_user, names_text(&pool->condor->texts, setting->value));
    Ad *slot = ad_from_lines(&arena, text_slice(&lines));
    slot->may_omit = any_attribute;
    Answer answer = answer_of(classad_eval_attribute(&arena, "Allowed", slot, result->ad));
    vec_free(&lines);
    arena_free(&arena);
    return answer;
}

static void emit_for_an_instant(const Decision *decision, const Attempt *attempt,
                                const Request *request) {
    Pool *pool = decision->pool;
    const CondorJob *job = attempt_job(pool, attempt);
    Time now = decision->preemption->at.time;
    Request usual = pool_request(pool, job, attempt);
    pool_emit_request(pool, job, attempt, request, (Stamp){now});
    if (attempt != decision->preemption->victim && attempt_end(attempt) > now)
        pool_emit_request(pool, job, attempt, &usual,
                          (Stamp){MAX(now + 1, attempt->run.start.time)});
}

/* A rival is a running job of the victim's rank whose user has a worse priority. This counts
 * them. */
static int emit_rivals(Decision *decision, const Attempts *running) {
    Pool *pool = decision->pool;
    int count = 0;
    VEC_EACH (each, running) {
        const Attempt *rival = *each;
        double user = user_priority(pool, rival, decision->preemption->at.time);
        if (!(user > decision->victim_user) || count == MOST_RIVALS ||
            attempt_job(pool, rival)->user == decision->victim.user ||
            !names_list_has(pool->names, decision->preemptor.may_preempt, rival->run.place.host))
            continue;
        Request request = pool_request(pool, attempt_job(pool, rival), rival);
        Answer allowed = decision->by_user ? may_take_from(decision, user) : ANSWER_YES;
        if (request.priority != decision->victim.priority || allowed == ANSWER_NO)
            continue;
        decision->preemptor.uncertain |= allowed == ANSWER_UNKNOWN;
        request.priority = with_user(request.priority, user);
        emit_for_an_instant(decision, rival, &request);
        count++;
    }
    return count;
}

static Decision decision_of(Pool *pool, const Preemption *preemption) {
    const Attempt *preemptor = preemption->preemptor, *victim = preemption->victim;
    const PreemptingMatch *match = preemption->match;
    Decision decision = {pool,
                         preemption,
                         pool_request(pool, attempt_job(pool, preemptor), preemptor),
                         pool_request(pool, attempt_job(pool, victim), victim),
                         user_priority(pool, preemptor, preemption->at.time),
                         user_priority(pool, victim, preemption->at.time)};
    if (match && !isnan(match->rank)) {
        /* Where the machine's ad gives another rank than was logged, it gives none to trust. */
        decision.preemptor.uncertain |=
            fabs(decision.victim.priority - match->victim_rank) > RANK_ROUNDING;
        bool rounded = fabs(decision.preemptor.priority - match->rank) <= RANK_ROUNDING &&
                       fabs(decision.victim.priority - match->victim_rank) <= RANK_ROUNDING;
        decision.preemptor.priority = rounded ? decision.preemptor.priority : match->rank;
        decision.victim.priority = rounded ? decision.victim.priority : match->victim_rank;
        decision.preemptor_user = match->user_priority;
        decision.victim_user = match->victim_user_priority;
    }
    decision.by_user = preemption->order ? preemption->order->kind == PREEMPTING_BY_USER
                                         : decision.preemptor.priority == decision.victim.priority;
    decision.preemptor.may_preempt = comparable_hosts(&decision);
    return decision;
}

static void emit_priorities(Decision *decision, const Attempts *running) {
    Request *preemptor = &decision->preemptor, *victim = &decision->victim;
    const PreemptingMatch *match = decision->preemption->match;
    bool tied = preemptor->priority == victim->priority;
    if (emit_rivals(decision, running) || tied)
        victim->priority = with_user(victim->priority, decision->victim_user);
    if (tied)
        preemptor->priority = with_user(preemptor->priority, decision->preemptor_user);
    /* Only the negotiator's own numbers can show that it went against them. */
    bool ranks_are_logged = match && !isnan(match->rank);
    bool tie_hides_ranks = tied && !decision->by_user;
    if (preemptor->priority <= victim->priority && (!ranks_are_logged || tie_hides_ranks))
        preemptor->priority = NAN;
    emit_for_an_instant(decision, decision->preemption->victim, victim);
    emit_for_an_instant(decision, decision->preemption->preemptor, preemptor);
}

static void explain_choice(Pool *pool, const Preemption *preemption) {
    const Attempt *victim = preemption->victim;
    const Setting *fit = pool_setting(pool, PRE_JOB_RANK, preemption->at.time),
                  *choice = pool_setting(pool, PREEMPTION_RANK, preemption->at.time);
    Event note = attempt_event(pool, victim, EVENT_NOTE, preemption->at, (Ref){0});
    if (setting_prefers_best_fit(pool, fit)) {
        note.ref = fit->ref;
        emit_note(pool->reconciler, note, "needless-preemption", "best-fit-first",
                  "policy, not a malfunction: NEGOTIATOR_PRE_JOB_RANK puts best fit first, as it "
                  "does by default, so a small busy slot can beat a large free one");
    }
    pool_doubt_pre_job_rank(pool, note, "needless-preemption");
    if (!choice)
        return;
    bool knock_on = !attempt_is_last(pool, victim) && victim[1].preempts;
    note.ref = choice->ref;
    emit_note(pool->reconciler, note, "wrong-victim", NULL,
              "policy, not a malfunction: PREEMPTION_RANK chooses the victim%s%s",
              slice_contains(names_slice(&pool->condor->texts, choice->value), "CurrentRank")
                  ? ""
                  : ", and ignores the machine's rank of it (CurrentRank)",
              knock_on ? "; this victim then preempted another job" : "");
}

static void emit_stop(Pool *pool, const Preemption *preemption, const char *ground) {
    const RunFacts *run = &preemption->victim->run;
    Ref ref = preemption->match   ? preemption->match->ref
              : preemption->order ? preemption->order->ref
                                  : run->end_ref;
    const Attempt *preemptor = preemption->preemptor;
    RunStop stop = {
        .at = moment_of(preemption->at, ref),
        .is_preemption = true,
        /* With only the victim's end to go by, the choice may have been made long before. */
        .in_doubt = !preemption->match && !preemption->order,
        .preemptor = preemptor ? attempt_job(pool, preemptor)->name : NO_NAME,
        .cause = names_add_string(pool->names, ground),
        .evidence = {run->end_ref, preemption->order ? preemption->order->ref : (Ref){0}}};
    run_emit_stop(pool->reconciler, attempt_job(pool, preemption->victim)->name, run->number,
                  &stop);
}

static void advance(const Pool *pool, Attempts *running, size_t *next, Time now) {
    for (; *next < pool->by_start.count && pool->by_start.items[*next]->run.start.time < now;
         ++*next)
        if (pool->by_start.items[*next]->run.gpus)
            vec_push(running, pool->by_start.items[*next]);
    size_t kept = 0;
    VEC_EACH (each, running)
        if (attempt_end(*each) > now)
            running->items[kept++] = *each;
    running->count = kept;
}

void pool_emit_preemptions(Pool *pool) {
    Attempts running = {0};
    size_t next = 0;
    vec_sort(&pool->condor->priorities, compare_priorities);
    VEC_EACH (preemption, &pool->preemptions) {
        if (!preemption->preemptor) {
            emit_stop(pool, preemption, NULL);
            continue;
        }
        advance(pool, &running, &next, preemption->at.time);
        Decision decision = decision_of(pool, preemption);
        bool by_rank = preemption->order || decision.preemptor.priority > decision.victim.priority;
        emit_priorities(&decision, &running);
        emit_stop(pool, preemption,
                  decision.by_user ? "user-priority"
                  : by_rank        ? "machine-rank"
                                   : NULL);
        explain_choice(pool, preemption);
    }
    vec_free(&running);
}
