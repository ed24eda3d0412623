/* Sorts the claims, and groups each job's into lives and runs. */
#include "parsers/batch/batch_internal.h"

/* Two sources may stamp one start this far apart. */
#define SAME_START (5 * SECOND)

/* Claims about a run sort at its start, so they are together whatever else they say. */
static Time anchor_of(const Claim *claim) {
    return is_dated(claim->start) ? claim->start.time
           : is_dated(claim->at)  ? claim->at.time
                                  : claim->submitted;
}

/* By content, so that the order of the files does not matter. */
static int compare_entries(const void *left, const void *right, void *runs) {
    const Claim *a = &(*(const Entry *const *)left)->claim,
                *b = &(*(const Entry *const *)right)->claim;
    int order = COMPARE(anchor_of(a), anchor_of(b));
    order = order ? order : COMPARE(is_dated(b->start), is_dated(a->start));
    order = order ? order : COMPARE(MAX(a->at.time, a->seen), MAX(b->at.time, b->seen));
    order = order ? order : COMPARE(a->kind, b->kind);
    if (!order && a->ref.source != b->ref.source)
        order = strcmp(runs_path(runs, a->ref), runs_path(runs, b->ref));
    return order ? order : COMPARE(a->ref.line, b->ref.line);
}

static Attempt *current_attempt(Life *life) {
    return life->attempts.count ? &life->attempts.items[life->attempts.count - 1] : NULL;
}

static bool continues(const Attempt *attempt, const Claim *claim) {
    Time start = claim->start.time;
    if (start == attempt->start.time || start < attempt->seen)
        return true;
    if (attempt->end)
        return start < attempt->end->at.time;
    return start - attempt->start.time <= SAME_START && attempt->over_by == FOREVER &&
           claim->ref.source != attempt->started->ref.source;
}

static Attempt *attempt_for(Life *life, const Entry *const *entry) {
    const Claim *claim = &(*entry)->claim;
    Attempt *attempt = current_attempt(life);
    if (attempt && continues(attempt, claim)) {
        if (claim->start.late <= SECOND && attempt->start.late > SECOND) {
            attempt->start = claim->start;
            attempt->started = claim;
        }
        return attempt;
    }
    if (attempt)
        attempt->over_by = MIN(attempt->over_by, claim->start.time + claim->start.late);
    life->end = NULL;
    vec_push(&life->attempts, (Attempt){.entries = entry,
                                        .start = claim->start,
                                        .started = claim,
                                        .seen = claim->start.time,
                                        .presumed = NO_TIME,
                                        .over_by = FOREVER});
    return current_attempt(life);
}

static int detail_of(const Placement *placement) {
    return placement->gpus ? 3 : placement->count ? 2 : placement->nodes ? 1 : 0;
}

static bool asks_more_fully(const Claim *claim, const Claim *known) {
    return claim->request && (!known || (known->request->gpus <= 0 && claim->request->gpus > 0) ||
                              (known->request->gpus == UNKNOWN_COUNT && claim->request->gpus == 0));
}

static void learn_of_run(Attempt *attempt, const Entry *entry) {
    const Claim *claim = &entry->claim, *placed = attempt->placed;
    if (placed && placed->placement.gpus && claim->placement.gpus)
        attempt->moved = attempt->moved || placed->placement.gpus != claim->placement.gpus;
    if (detail_of(&claim->placement) > (placed ? detail_of(&placed->placement) : 0))
        attempt->placed = claim;
    if (asks_more_fully(claim, attempt->asked))
        attempt->asked = claim;
    if (claim->caveat && !attempt->doubted)
        attempt->doubted = claim;
    if (claim->seen != NO_TIME && claim->seen >= attempt->seen) {
        attempt->seen = claim->seen;
        attempt->last_seen = entry;
    }
    if (entry->poll && is_dated(claim->start)) {
        attempt->first_poll = attempt->first_poll ? attempt->first_poll : entry;
        attempt->last_poll = entry;
    }
    attempt->presumed = MAX(attempt->presumed, claim->presumed);
    attempt->sharing = MAX(attempt->sharing, claim->sharing);
    attempt->number = MAX(attempt->number, claim->number);
    attempt->limit = MAX(attempt->limit, claim->limit);
    attempt->logged = attempt->logged || claim->logged;
}

static bool is_better_end(const Claim *claim, const Claim *known) {
    return !known || claim->at.late < known->at.late ||
           (claim->at.late == known->at.late && claim->at.time < known->at.time);
}

static void bound_run(Attempt *attempt, const Claim *claim) {
    if (claim->at.late != UNKNOWN_SLACK && claim->at.time >= attempt->seen)
        attempt->over_by = MIN(attempt->over_by, claim->at.time + claim->at.late);
}

static void see_waiting(Attempt *attempt, const Claim *claim) {
    /* A listing is stamped before it is made, so it can show a job waiting as it starts. */
    if (claim->at.time < attempt->seen ||
        (claim->polled && claim->at.time <= attempt->start.time + SAME_START))
        return;
    /* A finished job keeps its last start, though it may have waited again in between. */
    if (attempt->end && attempt->end->polled && claim->polled &&
        claim->at.time < attempt->end->at.time)
        attempt->end = NULL;
    bound_run(attempt, claim);
}

static bool was_over_before(const Attempt *attempt, const Claim *claim) {
    return !is_dated(claim->start) &&
           claim->at.time > (attempt->end ? attempt->end->at.time : attempt->over_by);
}

static void apply_to_run(Attempt *attempt, const Entry *entry) {
    const Claim *claim = &entry->claim;
    if (claim->kind == CLAIM_WAITING) {
        see_waiting(attempt, claim);
        return;
    }
    if (claim->kind == CLAIM_GONE)
        bound_run(attempt, claim);
    if (!is_dated(claim->start) && (claim->kind == CLAIM_KNOWN || claim->kind == CLAIM_GONE))
        return;
    learn_of_run(attempt, entry);
    if (claim->kind == CLAIM_STOPPING && !attempt->stop)
        attempt->stop = claim;
    bool ends = claim->kind == CLAIM_REQUEUED || claim->kind == CLAIM_ENDED;
    if (ends && is_better_end(claim, attempt->end))
        attempt->end = claim;
}

static void learn_of_job(Life *life, const Claim *claim, bool runs_now) {
    Time submitted = claim->submitted != NO_TIME ? claim->submitted : anchor_of(claim);
    bool firmer =
        !life->submitted || (claim->submitted != NO_TIME && life->submitted->submitted == NO_TIME);
    if (firmer) {
        life->submitted = claim;
        life->submit_time = submitted;
    }
    if (asks_more_fully(claim, life->asked))
        life->asked = claim;
    bool ends = claim->kind == CLAIM_ENDED || claim->kind == CLAIM_GONE ||
                (claim->kind == CLAIM_STOPPING && !runs_now);
    if (ends && (!life->end || (claim->kind == CLAIM_ENDED && life->end->kind != CLAIM_ENDED)))
        life->end = claim;
    /* Some schedulers log an exit before they put a job back in the queue. */
    if (claim->kind == CLAIM_REQUEUED && life->end && claim->at.time >= life->end->at.time)
        life->end = NULL;
}

/* An end that gives no start, in the very second of a later start, belongs to the run before. */
static Attempt *attempt_at(Life *life, const Claim *claim) {
    Attempt *attempt = current_attempt(life);
    bool ends = claim->kind == CLAIM_REQUEUED || claim->kind == CLAIM_ENDED;
    if (life->attempts.count > 1 && ends && claim->at.time == attempt->start.time &&
        claim->ref.source == attempt->started->ref.source &&
        claim->ref.line < attempt->started->ref.line)
        return attempt - 1;
    return attempt;
}

static void read_claim(Life *life, const Entry *const *entry) {
    const Claim *claim = &(*entry)->claim;
    Attempt *attempt = is_dated(claim->start) ? attempt_for(life, entry) : attempt_at(life, claim);
    bool runs_now = attempt && !was_over_before(attempt, claim);
    if (runs_now)
        apply_to_run(attempt, *entry);
    if (attempt != current_attempt(life))
        return;
    if (runs_now)
        attempt->entry_count = (size_t)(entry - attempt->entries) + 1;
    learn_of_job(life, claim, runs_now);
}

static void begin_life(Life *life, Name job) {
    life->job = job;
    life->submitted = life->asked = life->end = NULL;
    life->attempts.count = 0;
}

/* Job ids wrap round. A second use shows as a submission after all that is known of the first. */
static bool begins_new_life(Life *life, const Claim *claim) {
    if (!life->submitted || claim->submitted == NO_TIME ||
        claim->submitted <= life->submit_time + DAY)
        return false;
    const Attempt *attempt = current_attempt(life);
    return life->end ? claim->submitted > life->end->at.time
                     : attempt && claim->submitted > attempt->seen;
}

static void reconcile_job(Runs *runs, const Entry **entries, size_t count) {
    Life *life = &runs->life;
    qsort_r(entries, count, sizeof *entries, compare_entries, runs);
    runs->last_number = 0;
    begin_life(life, entries[0]->claim.job);
    for (size_t i = 0; i < count; i++) {
        if (begins_new_life(life, &entries[i]->claim)) {
            life_emit(runs);
            begin_life(life, life->job);
        }
        read_claim(life, entries + i);
    }
    life_emit(runs);
}

typedef struct Group {
    const char *id;
    size_t first, count;
} Group;

static int compare_groups(const void *a, const void *b) {
    return strverscmp(((const Group *)a)->id, ((const Group *)b)->id);
}

static int compare_covers(const void *a, const void *b) {
    return COMPARE(((const Cover *)a)->first, ((const Cover *)b)->first);
}

/* A counting sort by job, and then the jobs in the order of their ids. */
static void reconcile_jobs(Runs *runs) {
    NameTable group_of_job = {0};
    VEC(Group) groups = {0};
    VEC_EACH (entry, &runs->entries) {
        Name job = entry->claim.job;
        if (!name_table_get(&group_of_job, job)) {
            vec_push(&groups, (Group){.id = names_text(runs->reconciler->names, job)});
            name_table_set(&group_of_job, job, (uint32_t)groups.count);
        }
        groups.items[name_table_get(&group_of_job, job) - 1].count++;
    }
    if (!groups.count)
        return;
    size_t end = 0;
    VEC_EACH (group, &groups)
        group->first = end += group->count;
    const Entry **sorted = xcalloc(runs->entries.count + 1, sizeof *sorted);
    VEC_EACH (entry, &runs->entries)
        sorted[--groups.items[name_table_get(&group_of_job, entry->claim.job) - 1].first] = entry;
    vec_sort(&groups, compare_groups);
    VEC_EACH (group, &groups)
        reconcile_job(runs, sorted + group->first, group->count);
    free(sorted);
    vec_free(&groups);
    vec_free(&group_of_job);
}

RunsSummary runs_emit(Runs *runs, Reconciler *reconciler) {
    runs->reconciler = reconciler;
    VEC_EACH (event, &runs->events)
        emit(reconciler, event);
    VEC_EACH (entry, &runs->entries)
        runs->summary.last_start = MAX(runs->summary.last_start, entry->claim.start.time);
    vec_sort(&runs->covers, compare_covers);
    reconcile_jobs(runs);
    if (runs->contradiction)
        emit_coverage(
            runs->reconciler, CLASH_CHECKS ",ledger-mismatch", "partial", true,
            "%s:%u: this job's start does not fit the times of the polls, so the two seem "
            "to be in different zones; give --tz",
            runs_path(runs, runs->contradiction->ref), runs->contradiction->ref.line);
    return runs->summary;
}
