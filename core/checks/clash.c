/* This file has the rule of proof for overlaps. It cannot see a run that the check did not add. */
#include "core/checks/clash.h"

enum { ENOUGH_RUNS = 64, MAX_RUNS = 1024, CITED_RUNS = 5 };
/* Where no run is seen to end, every start stays an open clash, so each has to be small. */
enum { MANY_OPEN = 4096 };

/* This is one run's part in one clash. */
typedef struct ClashRun {
    struct Clash *clash;
    struct ClashRun *next_of_run; /* the head is the run's owner_data */
    Run *run;                     /* NULL once it has ended */
    const Hold *hold;
    Party party;
    int64_t amount;
    Event start, end;
    bool end_unseen; /* it is still going, or the record stops before it ends */
} ClashRun;

typedef struct Clash {
    Finding *finding; /* as the check drafted it */
    int64_t capacity;
    size_t count, live;
    ClashRun runs[]; /* the newcomer first */
} Clash;

struct Clashes {
    VEC(ClashRun) runs; /* of the clash being put together */
    int64_t capacity, total;
    size_t open;
    VEC(const ClashRun *) present; /* those that overlap the newcomer, itself first */
};

/* A leeway says how much of each stamp's uncertainty counts in the scheduler's favour. */
typedef struct Leeway {
    Duration most_slack, skew;
    bool trusts_doubt;
} Leeway;

/* An overlap is suspected if it holds at the stated times, by more than a second's rounding. */
static const Leeway FOR_SUSPICION = {SECOND, 0, true};

static Leeway for_proof(const Checker *checker) {
    return (Leeway){UNKNOWN_SLACK, checker->options.policy.clock_skew, false};
}

void clashes_destroy(Clashes *clashes) {
    if (!clashes)
        return;
    assert(clashes->open == 0);
    vec_free(&clashes->runs);
    vec_free(&clashes->present);
    free(clashes);
}

static Time began_by(const ClashRun *run, Leeway leeway) {
    return run->start.time + MIN(run->start.late, leeway.most_slack);
}

/* It says whether the run was still there when `later` had begun. */
static bool outlasts(const ClashRun *run, const ClashRun *later, Leeway leeway) {
    const Event *end = &run->end, *start = &later->start;
    Duration skew = (end->flags | start->flags) & EVENT_OTHER_CLOCK ? leeway.skew : 0;
    Time left = end->time - MIN(end->early, leeway.most_slack) - skew;
    /* Between exact stamps of one clock, the order of the lines settles a tie. */
    bool exact = !end->early && !end->late && event_is_exact(start) && !skew;
    return exact ? left >= start->time : left > began_by(later, leeway);
}

static bool is_trusted(const ClashRun *run, Leeway leeway) {
    return leeway.trusts_doubt || !((run->start.flags | run->end.flags) & EVENT_DOUBT);
}

/* It fills `present`, and returns what those runs take in all. */
static int64_t list_present(Clashes *clashes, const Clash *clash, Leeway leeway) {
    const ClashRun *newcomer = clash->runs;
    clashes->present.count = 0;
    if (!is_trusted(newcomer, leeway))
        return 0;
    vec_push(&clashes->present, newcomer);
    int64_t total = newcomer->amount;
    for (const ClashRun *run = newcomer + 1; run < newcomer + clash->count; run++)
        if (is_trusted(run, leeway) && outlasts(run, newcomer, leeway) &&
            outlasts(newcomer, run, leeway)) {
            vec_push(&clashes->present, run);
            total += run->amount;
        }
    return total;
}

/* It fills `present`, and says whether those that were all there at one moment took too much. */
static bool exceeds(Clashes *clashes, const Clash *clash, Leeway leeway) {
    if (list_present(clashes, clash, leeway) <= clash->capacity)
        return false;
    const ClashRun *last = clash->runs;
    VEC_EACH (run, &clashes->present)
        if (began_by(*run, leeway) > began_by(last, leeway))
            last = *run;
    int64_t total = 0;
    VEC_EACH (run, &clashes->present)
        if (*run == last || outlasts(*run, last, leeway))
            total += (*run)->amount;
    return total > clash->capacity;
}

static int compare_ends(const void *left, const void *right) {
    const ClashRun *a = *(const ClashRun *const *)left, *b = *(const ClashRun *const *)right;
    if (a->end_unseen != b->end_unseen)
        return COMPARE(a->end_unseen, b->end_unseen);
    if (a->end.time != b->end.time)
        return COMPARE(a->end.time, b->end.time);
    return COMPARE(a, b);
}

/* It returns when the newcomer left, or enough of the others had. It reorders `present`. */
static Time end_of_excess(Clashes *clashes, const Clash *clash) {
    int64_t total = 0;
    VEC_EACH (run, &clashes->present)
        total += (*run)->amount;
    vec_sort(&clashes->present, compare_ends);
    VEC_EACH (run, &clashes->present) {
        total -= (*run)->amount;
        if (total <= clash->capacity || *run == clash->runs)
            return (*run)->end_unseen ? NO_TIME : (*run)->end.time;
    }
    return NO_TIME;
}

static void cite_runs(Draft *draft, const Clashes *clashes, const Clash *clash) {
    size_t cited = MIN(clashes->present.count, CITED_RUNS);
    for (size_t i = 1; i < cited; i++)
        finding_rest_on(draft, &clashes->present.items[i]->start);
    for (size_t i = 0; i < clash->finding->evidence_count; i++)
        finding_cite(draft, clash->finding->evidence[i]);
    finding_rest_on(draft, &clash->runs[0].start);
    for (size_t i = 1; i < cited; i++)
        finding_rest_on(draft, &clashes->present.items[i]->end);
}

static FaultId fault_of(const Clash *clash) {
    return fault_id(clash->finding->check, (uintptr_t)clash);
}

/* It drafts the finding for the runs in `present`. */
static void draft_clash(Checker *checker, const Clash *clash, bool overlap_proven) {
    Clashes *clashes = checker->clashes;
    const Finding *opened = clash->finding;
    Draft *draft = finding_begin(checker, opened->check, opened->start);
    draft->fault = fault_of(clash);
    draft->finding = *opened;
    VEC_EACH (run, &clashes->present)
        finding_party(draft, (*run)->party.job, (*run)->party.run);
    cite_runs(draft, clashes, clash);
    draft->finding.proven = opened->proven;
    draft->finding.end = end_of_excess(clashes, clash);
    text_add_string(&draft->message, opened->message);
    if (opened->explanation)
        text_add_string(&draft->explanation, opened->explanation);
    if (!overlap_proven)
        finding_doubt(draft, "the logs leave it open whether these runs overlapped");
}

/* A twin would be another start within the same second. */
static void withdraw(Checker *checker, const Clash *clash) {
    finding_withdraw(checker, fault_of(clash), clash->finding->start + SECOND);
}

static void assume_live_until(Clash *clash, Time time) {
    for (ClashRun *run = clash->runs; run < clash->runs + clash->count; run++)
        if (run->run)
            run->end.time = time;
}

/* A proof may count on the live runs only up to now, but innocence must hold however long they
 * last. */
static void announce_so_far(Checker *checker, Clash *clash) {
    assume_live_until(clash, checker->cluster->now);
    bool proven = exceeds(checker->clashes, clash, for_proof(checker));
    assume_live_until(clash, FOREVER);
    if (list_present(checker->clashes, clash, FOR_SUSPICION) <= clash->capacity) {
        withdraw(checker, clash);
        return;
    }
    draft_clash(checker, clash, proven);
    finding_announce(checker, FAULT_LASTS);
}

static void settle(Checker *checker, Clash *clash) {
    bool proven = exceeds(checker->clashes, clash, for_proof(checker));
    /* This comes second because the finding names every run that is suspected. */
    bool suspected = exceeds(checker->clashes, clash, FOR_SUSPICION);
    if (proven || suspected) {
        draft_clash(checker, clash, proven);
        finding_file(checker);
    } else {
        withdraw(checker, clash);
    }
    free(clash->finding);
    free(clash);
    checker->clashes->open--;
}

Draft *clash_begin(Checker *checker, CheckId check, Time start, int64_t capacity) {
    if (!checker->clashes)
        checker->clashes = xcalloc(1, sizeof *checker->clashes);
    checker->clashes->runs.count = 0;
    checker->clashes->capacity = capacity;
    checker->clashes->total = 0;
    return finding_begin(checker, check, start);
}

bool clash_add(Checker *checker, Run *run, const Hold *hold, int64_t amount) {
    Clashes *clashes = checker->clashes;
    vec_push(&clashes->runs, (ClashRun){.run = run,
                                        .hold = hold,
                                        .party = {run->job->id, run->number},
                                        .amount = amount,
                                        .start = hold ? hold->start : run->start,
                                        .end_unseen = true});
    clashes->total += amount;
    if (clashes->total <= clashes->capacity)
        return clashes->runs.count < MAX_RUNS;
    return clashes->runs.count < (clashes->open < MANY_OPEN ? ENOUGH_RUNS : CITED_RUNS);
}

void clash_open(Checker *checker) {
    Clashes *clashes = checker->clashes;
    size_t count = clashes->runs.count;
    Finding drafted = draft_finding(&checker->draft);
    Clash *clash = xcalloc(1, sizeof *clash + count * sizeof(ClashRun));
    *clash = (Clash){finding_clone(&drafted), clashes->capacity, count, count};
    for (size_t i = 0; i < count; i++) {
        ClashRun *part = &clash->runs[i];
        *part = clashes->runs.items[i];
        part->clash = clash;
        part->next_of_run = part->run->owner_data;
        part->run->owner_data = part;
    }
    clashes->open++;
    if (checker->announcer)
        announce_so_far(checker, clash);
}

static bool gave_lease_back(const Hold *hold) {
    return hold && !hold->own_lease && hold->lease_lost_at != NO_TIME && hold->released_by_owner;
}

static void record_end(const Checker *checker, ClashRun *part, const Event *event) {
    part->run = NULL;
    part->end_unseen = !event || event->kind == EVENT_GAP;
    part->end = event ? *event : (Event){.time = checker->cluster->now};
    /* A holder that is never seen to end may have ended on a line that was lost. */
    bool is_holder = part != part->clash->runs;
    if (part->end_unseen && is_holder && (gave_lease_back(part->hold) || checker->damaged))
        part->end.flags |= EVENT_DOUBT;
}

static void end_part(Checker *checker, ClashRun *part, const Event *event) {
    Clash *clash = part->clash;
    assert(part->run && clash->live > 0);
    record_end(checker, part, event);
    if (--clash->live == 0)
        settle(checker, clash);
    else if (checker->announcer)
        announce_so_far(checker, clash);
}

void clashes_end_run(Checker *checker, Run *run, const Event *event) {
    for (ClashRun *part = run->owner_data, *next; part; part = next) {
        next = part->next_of_run;
        end_part(checker, part, event);
    }
    run->owner_data = NULL;
}

/* On a node, a run that gives back anything no longer takes the amount that it was counted with. */
static bool is_ended_by(const Checker *checker, const ClashRun *part, const RunPart *leaving) {
    if (part->hold)
        return part->hold == leaving->hold;
    return part->clash->finding->node == checker->cluster->nodes.items[leaving->node].name;
}

void clashes_end_part(Checker *checker, const RunPart *leaving, const Event *event) {
    ClashRun *staying = NULL, **link = &staying;
    for (ClashRun *part = leaving->run->owner_data, *next; part; part = next) {
        next = part->next_of_run;
        if (is_ended_by(checker, part, leaving)) {
            end_part(checker, part, event);
        } else {
            *link = part;
            link = &part->next_of_run;
        }
    }
    *link = NULL;
    leaving->run->owner_data = staying;
}
