/* Emits each preemption, with the priorities that held at that moment.
 * A run's priority is its machine's RANK of it. Users' priorities break ties, but they drift, so
 * they are put into the requests only for the instant of a decision that they bear on. */
#include "parsers/htcondor/matchmaker.h"

/* A user's priority halves in a day at the fastest, unless its factor is changed. */
#define PRIORITY_KEEPS (10 * MINUTE)
/* Other possible victims whose users are compared. */
enum { MOST_RIVALS = 32 };
/* The negotiator logs a rank with two decimals. */
#define RANK_ROUNDING 0.005

typedef struct Decision {
    Story *story;
    const Preemption *preemption;
    Request winner, loser;
    double winner_user, loser_user; /* their users' priorities, or NAN */
    bool by_user;
} Decision;

static int compare_priorities(const void *left, const void *right) {
    const UserPriority *a = left, *b = right;
    int order = COMPARE(a->user, b->user);
    order = order ? order : COMPARE(a->time, b->time);
    return order ? order : COMPARE(a->value, b->value);
}

/* This gives the last priority that was recorded by then, if it is recent; or NAN. */
static double user_priority(const Story *story, const Attempt *attempt, Time time) {
    UserPriority key = {attempt_job(story, attempt)->user, time, INFINITY};
    size_t later = vec_lower_bound(&story->condor->priorities, &key, compare_priorities);
    const UserPriority *last = later ? &story->condor->priorities.items[later - 1] : NULL;
    bool is_recent = last && last->user == key.user && last->time >= time - PRIORITY_KEEPS;
    return is_recent ? last->value : NAN;
}

/* Below the rank, and lower for a worse user. */
static double with_user(double rank, double user) {
    return rank == 0 ? -user : rank - user / (user + 1000);
}

/* The hosts that rank the preemptor as the victim's did; elsewhere its priority is another. */
static Name comparable_hosts(const Decision *decision) {
    Story *story = decision->story;
    const Wish *wish = attempt_wish(story, decision->preemption->preemptor);
    Name own = decision->preemption->victim->run.place.host, last = own;
    Text hosts = {0};
    text_add(&hosts, names_slice(story->names, own));
    for (size_t i = 0; wish && i < story->matchmaker->candidates.count; i++) {
        Name host = story->matchmaker->candidates.items[i].host;
        if (host != own && host != last && wish->suits[i].machine_rank == decision->winner.priority)
            text_add_item(&hosts, names_slice(story->names, last = host));
    }
    Name list = names_add(story->names, text_slice(&hosts));
    vec_free(&hosts);
    return list;
}

/* Whether PREEMPTION_REQUIREMENTS would have let the preemptor take from a user of that priority.
 */
static Answer may_take_from(const Decision *decision, double user) {
    Story *story = decision->story;
    const Preemption *preemption = decision->preemption;
    const Setting *setting = story_setting(story, PREEMPTION_REQUIREMENTS, preemption->at.time);
    const Wish *wish = attempt_wish(story, preemption->preemptor);
    if (!setting || !wish)
        return ANSWER_UNKNOWN;
    Arena arena = {0};
    Text lines = {0};
    text_printf(&lines, "RemoteUserPrio = %f\nSubmitterUserPrio = %f\nAllowed = %s\n", user,
                decision->winner_user, names_text(&story->condor->texts, setting->value));
    Ad *slot = ad_from_lines(&arena, text_slice(&lines));
    slot->may_omit = any_attribute;
    Answer answer = answer_of(classad_eval_attribute(&arena, "Allowed", slot, wish->ad));
    vec_free(&lines);
    arena_free(&arena);
    return answer;
}

static void tell_for_an_instant(const Decision *decision, const Attempt *attempt,
                                const Request *request) {
    Story *story = decision->story;
    const CondorJob *job = attempt_job(story, attempt);
    Time now = decision->preemption->at.time;
    Request usual = story_request(story, job, attempt);
    story_tell_request(story, job, attempt, request, (Stamp){now});
    if (attempt != decision->preemption->victim && attempt_end(attempt) > now)
        story_tell_request(story, job, attempt, &usual,
                           (Stamp){MAX(now + 1, attempt->run.start.time)});
}

/* Running jobs of the victim's rank whose users stand worse than its own. Returns how many. */
static int tell_rivals(Decision *decision, const Attempts *running) {
    Story *story = decision->story;
    int count = 0;
    VEC_EACH (each, running) {
        const Attempt *rival = *each;
        double user = user_priority(story, rival, decision->preemption->at.time);
        if (!(user > decision->loser_user) || count == MOST_RIVALS ||
            attempt_job(story, rival)->user == decision->loser.user ||
            !names_list_has(story->names, decision->winner.may_preempt, rival->run.place.host))
            continue;
        Request request = story_request(story, attempt_job(story, rival), rival);
        Answer allowed = decision->by_user ? may_take_from(decision, user) : ANSWER_YES;
        if (request.priority != decision->loser.priority || allowed == ANSWER_NO)
            continue;
        decision->winner.uncertain |= allowed == ANSWER_UNKNOWN;
        request.priority = with_user(request.priority, user);
        tell_for_an_instant(decision, rival, &request);
        count++;
    }
    return count;
}

static Decision decision_of(Story *story, const Preemption *preemption) {
    const Attempt *winner = preemption->preemptor, *loser = preemption->victim;
    const Match *match = preemption->match;
    Decision decision = {story,
                         preemption,
                         story_request(story, attempt_job(story, winner), winner),
                         story_request(story, attempt_job(story, loser), loser),
                         user_priority(story, winner, preemption->at.time),
                         user_priority(story, loser, preemption->at.time)};
    if (match && !isnan(match->rank)) {
        /* Where the machine's ad gives another rank than was logged, it gives none to trust. */
        decision.winner.uncertain |=
            fabs(decision.loser.priority - match->victim_rank) > RANK_ROUNDING;
        bool rounded = fabs(decision.winner.priority - match->rank) <= RANK_ROUNDING &&
                       fabs(decision.loser.priority - match->victim_rank) <= RANK_ROUNDING;
        decision.winner.priority = rounded ? decision.winner.priority : match->rank;
        decision.loser.priority = rounded ? decision.loser.priority : match->victim_rank;
        decision.winner_user = match->user_priority;
        decision.loser_user = match->victim_user_priority;
    }
    decision.by_user = preemption->order ? preemption->order->kind == PREEMPTING_BY_USER
                                         : decision.winner.priority == decision.loser.priority;
    decision.winner.may_preempt = comparable_hosts(&decision);
    return decision;
}

static void tell_priorities(Decision *decision, const Attempts *running) {
    Request *winner = &decision->winner, *loser = &decision->loser;
    const Match *match = decision->preemption->match;
    bool tied = winner->priority == loser->priority;
    if (tell_rivals(decision, running) || tied)
        loser->priority = with_user(loser->priority, decision->loser_user);
    if (tied)
        winner->priority = with_user(winner->priority, decision->winner_user);
    /* Only the negotiator's own numbers can show that it went against them. */
    bool ranks_are_logged = match && !isnan(match->rank);
    bool tie_hides_ranks = tied && !decision->by_user;
    if (winner->priority <= loser->priority && (!ranks_are_logged || tie_hides_ranks))
        winner->priority = NAN;
    tell_for_an_instant(decision, decision->preemption->victim, loser);
    tell_for_an_instant(decision, decision->preemption->preemptor, winner);
}

static void explain_choice(Story *story, const Preemption *preemption) {
    const Attempt *victim = preemption->victim;
    const Setting *fit = story_setting(story, PRE_JOB_RANK, preemption->at.time),
                  *choice = story_setting(story, PREEMPTION_RANK, preemption->at.time);
    Event note = attempt_event(story, victim, EVENT_NOTE, preemption->at, (Ref){0});
    if (setting_prefers_best_fit(story, fit)) {
        note.ref = fit->ref;
        emit_note(story->reconciler, note, "needless-preemption", "best-fit-first",
                  "policy, not a malfunction: NEGOTIATOR_PRE_JOB_RANK puts best fit first, as it "
                  "does by default, so a small busy slot can beat a large free one");
    }
    if (!choice)
        return;
    bool knock_on = !attempt_is_last(story, victim) && victim[1].preempts;
    note.ref = choice->ref;
    emit_note(story->reconciler, note, "wrong-victim", NULL,
              "policy, not a malfunction: PREEMPTION_RANK chooses the victim%s%s",
              slice_contains(names_slice(&story->condor->texts, choice->value), "CurrentRank")
                  ? ""
                  : ", and ignores the machine's rank of it (CurrentRank)",
              knock_on ? "; this victim then preempted another job" : "");
}

static void tell_stop(Story *story, const Preemption *preemption, const char *ground) {
    const Account *run = &preemption->victim->run;
    Ref ref = preemption->match   ? preemption->match->ref
              : preemption->order ? preemption->order->ref
                                  : run->end_ref;
    const Attempt *preemptor = preemption->preemptor;
    RunStop stop = {
        .at = moment_of(preemption->at, ref),
        .is_preemption = true,
        /* With only the victim's end to go by, the choice may have been made long before. */
        .in_doubt = !preemption->match && !preemption->order,
        .preemptor = preemptor ? attempt_job(story, preemptor)->name : NO_NAME,
        .cause = names_add_string(story->names, ground),
        .evidence = {run->end_ref, preemption->order ? preemption->order->ref : (Ref){0}}};
    run_emit_stop(story->reconciler, attempt_job(story, preemption->victim)->name, run->number,
                  &stop);
}

static void advance(const Story *story, Attempts *running, size_t *next, Time now) {
    for (; *next < story->by_start.count && story->by_start.items[*next]->run.start.time < now;
         ++*next)
        if (story->by_start.items[*next]->run.gpus)
            vec_push(running, story->by_start.items[*next]);
    size_t kept = 0;
    VEC_EACH (each, running)
        if (attempt_end(*each) > now)
            running->items[kept++] = *each;
    running->count = kept;
}

void story_tell_preemptions(Story *story) {
    Attempts running = {0};
    size_t next = 0;
    vec_sort(&story->condor->priorities, compare_priorities);
    VEC_EACH (preemption, &story->preemptions) {
        if (!preemption->preemptor) {
            tell_stop(story, preemption, NULL);
            continue;
        }
        advance(story, &running, &next, preemption->at.time);
        Decision decision = decision_of(story, preemption);
        bool by_rank = preemption->order || decision.winner.priority > decision.loser.priority;
        tell_priorities(&decision, &running);
        tell_stop(story, preemption,
                  decision.by_user ? "user-priority"
                  : by_rank        ? "machine-rank"
                                   : NULL);
        explain_choice(story, preemption);
    }
    vec_free(&running);
}
