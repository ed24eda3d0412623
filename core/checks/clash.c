#include "core/checks/clash.h"

enum { ENOUGH_MEMBERS = 64, MAX_MEMBERS = 1024, CITED_MEMBERS = 5 };
/* Where no run is seen to end, every start stays an open clash, so each has to be small. */
enum { MANY_OPEN = 4096 };

typedef struct Member {
    struct Clash *clash;
    struct Member *next_of_run; /* the head is the run's mark */
    Run *run;                   /* until it ends */
    const Hold *hold;
    Party party;
    int64_t amount;
    Event start, end;
    bool open; /* the history stops before it ends */
} Member;

typedef struct Clash {
    Finding finding;
    int64_t capacity;
    size_t count, live;
    Member members[]; /* the newcomer first; the finding's evidence and text follow them */
} Clash;

typedef struct Clashes {
    VEC(Member) members; /* of the clash being put together */
    int64_t capacity, total;
    size_t open;
    VEC(const Member *) present;
} Clashes;

void clashes_destroy(Clashes *clashes) {
    if (!clashes)
        return;
    vec_free(&clashes->members);
    vec_free(&clashes->present);
    free(clashes);
}

Draft *clash_begin(Checker *checker, CheckId check, Time start, int64_t capacity) {
    if (!checker->clashes)
        checker->clashes = xcalloc(1, sizeof *checker->clashes);
    checker->clashes->members.count = 0;
    checker->clashes->capacity = capacity;
    checker->clashes->total = 0;
    return finding_begin(checker, check, start);
}

bool clash_add(Checker *checker, Run *run, const Hold *hold, int64_t amount) {
    Clashes *clashes = checker->clashes;
    vec_push(&clashes->members, (Member){.run = run,
                                         .hold = hold,
                                         .party = {run->job->id, run->number},
                                         .amount = amount,
                                         .start = hold ? hold->start : run->start});
    clashes->total += amount;
    size_t enough = clashes->open < MANY_OPEN ? ENOUGH_MEMBERS : CITED_MEMBERS;
    return clashes->members.count < (clashes->total > clashes->capacity ? enough : MAX_MEMBERS);
}

void clash_open(Checker *checker) {
    Clashes *clashes = checker->clashes;
    clashes->open++;
    const Draft *draft = &checker->draft;
    Clash *clash = xcalloc(1, sizeof *clash + clashes->members.count * sizeof(Member) +
                                  draft->evidence.count * sizeof(Ref) + draft->message.count +
                                  draft->explanation.count + 2);
    *clash =
        (Clash){draft->finding, clashes->capacity, clashes->members.count, clashes->members.count};
    Ref *evidence = (Ref *)(clash->members + clash->count);
    char *message = (char *)(evidence + draft->evidence.count),
         *explanation = message + draft->message.count + 1;
    for (size_t i = 0; i < draft->evidence.count; i++)
        evidence[i] = draft->evidence.items[i];
    clash->finding.evidence = evidence;
    clash->finding.evidence_count = (uint16_t)draft->evidence.count;
    clash->finding.message =
        memcpy(message, text_slice(&draft->message).data, draft->message.count);
    clash->finding.explanation =
        memcpy(explanation, text_slice(&draft->explanation).data, draft->explanation.count);
    for (size_t i = 0; i < clash->count; i++) {
        Member *member = &clash->members[i];
        *member = clashes->members.items[i];
        member->clash = clash;
        member->next_of_run = member->run->mark;
        member->run->mark = member;
    }
}

/* How much of each stamp's uncertainty a reading gives to the accused. */
typedef struct Reading {
    Duration most_slack, skew;
    bool trusts_doubt;
} Reading;

static Time began_by(const Member *member, const Reading *reading) {
    return member->start.time + MIN(member->start.late, reading->most_slack);
}

/* Whether the member was still there when `later` had begun. */
static bool outlasts(const Member *member, const Member *later, const Reading *reading) {
    const Event *end = &member->end, *start = &later->start;
    Duration skew = (end->flags | start->flags) & EVENT_OTHER_CLOCK ? reading->skew : 0;
    Time left = end->time - MIN(end->early, reading->most_slack) - skew;
    /* Between exact stamps of one clock, the order of the lines settles a tie. */
    bool exact =
        !(end->early | end->late | start->early | start->late) && event_is_exact(start) && !skew;
    return exact ? left >= start->time : left > began_by(later, reading);
}

static bool is_doubted(const Member *member) {
    return (member->start.flags | member->end.flags) & EVENT_DOUBT;
}

/* Keeps in `present` the members that were all there at one moment, and says if they were too many.
 */
static bool exceeds(Clashes *clashes, const Clash *clash, const Reading *reading) {
    const Member *newcomer = &clash->members[0], *last = newcomer;
    clashes->present.count = 0;
    for (const Member *member = newcomer; member < newcomer + clash->count; member++) {
        bool overlaps = member == newcomer || (outlasts(member, newcomer, reading) &&
                                               outlasts(newcomer, member, reading));
        if (!overlaps || (is_doubted(member) && !reading->trusts_doubt)) {
            if (member == newcomer)
                return false;
            continue;
        }
        vec_push(&clashes->present, member);
        last = began_by(member, reading) > began_by(last, reading) ? member : last;
    }
    int64_t total = 0;
    VEC_EACH (member, &clashes->present)
        if (*member == last || outlasts(*member, last, reading))
            total += (*member)->amount;
    return total > clash->capacity;
}

static int compare_ends(const void *a, const void *b) {
    const Member *left = *(const Member *const *)a, *right = *(const Member *const *)b;
    int order = COMPARE(left->open, right->open);
    order = order ? order : COMPARE(left->end.time, right->end.time);
    return order ? order : COMPARE(left, right);
}

/* When the newcomer left, or enough of the others had. Reorders `present`. */
static Time end_of_excess(Clashes *clashes, const Clash *clash) {
    int64_t total = 0;
    VEC_EACH (member, &clashes->present)
        total += (*member)->amount;
    vec_sort(&clashes->present, compare_ends);
    VEC_EACH (member, &clashes->present)
        if ((total -= (*member)->amount) <= clash->capacity || *member == clash->members)
            return (*member)->open ? NO_TIME : (*member)->end.time;
    return NO_TIME;
}

static void cite_members(Draft *draft, const Clashes *clashes, const Clash *clash) {
    size_t cited = MIN(clashes->present.count, CITED_MEMBERS);
    for (size_t i = 1; i < cited; i++)
        finding_rest_on(draft, &clashes->present.items[i]->start);
    for (size_t i = 0; i < clash->finding.evidence_count; i++)
        finding_cite(draft, clash->finding.evidence[i]);
    finding_rest_on(draft, &clash->members[0].start);
    for (size_t i = 1; i < cited; i++)
        finding_rest_on(draft, &clashes->present.items[i]->end);
}

static void settle(Checker *checker, const Clash *clash) {
    Clashes *clashes = checker->clashes;
    bool proven = exceeds(clashes, clash,
                          &(Reading){UNKNOWN_SLACK, checker->options.policy.clock_skew, false});
    if (!exceeds(clashes, clash, &(Reading){SECOND, 0, true}) && !proven)
        return;
    Draft *draft = finding_begin(checker, clash->finding.check, clash->finding.start);
    draft->finding = clash->finding;
    draft->finding.explanation = NULL;
    VEC_EACH (member, &clashes->present)
        finding_party(draft, (*member)->party.job, (*member)->party.run);
    cite_members(draft, clashes, clash);
    draft->finding.proven = proven && clash->finding.proven;
    draft->finding.end = end_of_excess(clashes, clash);
    text_add_string(&draft->message, clash->finding.message);
    text_add_string(&draft->explanation, clash->finding.explanation);
    if (!proven)
        text_printf(&draft->explanation, "%sthe logs leave it open whether these runs overlapped",
                    draft->explanation.count ? "; " : "");
    finding_file(checker);
}

void clashes_end_run(Checker *checker, Run *run, const Event *event) {
    for (Member *member = run->mark, *next; member; member = next) {
        next = member->next_of_run;
        member->open = !event || event->kind == EVENT_GAP;
        member->end = event ? *event : (Event){.time = checker->cluster->now};
        /* A holder that is never seen to end may have ended on a line that was lost. */
        bool gave_back = member->hold && !member->hold->own_lease &&
                         member->hold->lease_lost_at != NO_TIME && member->hold->released_by_owner;
        if (member->open && member != member->clash->members && (gave_back || checker->damaged))
            member->end.flags |= EVENT_DOUBT;
        Clash *clash = member->clash;
        if (--clash->live == 0) {
            settle(checker, clash);
            free(clash);
            checker->clashes->open--;
        }
    }
    run->mark = NULL;
}
