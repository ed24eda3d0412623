/* Merges the accounts that several files give of one run. */
#include "parsers/htcondor/story.h"

/* The accounts come in time order, so a run that one belongs to is among the last few. */
enum { RUNS_TRIED = 4 };
/* How far two records of one moment may differ on one clock. */
#define NEAR (2 * SECOND)

static Time begins(const Account *account) {
    return !is_known(account->start)       ? account->end.time
           : account->activated != NO_TIME ? MIN(account->activated, account->start.time)
                                           : account->start.time;
}

static Time lasts_until(const Account *account) {
    return is_known(account->end) ? account->end.time : account->seen;
}

static int compare_accounts(const void *left, const void *right) {
    const Account *a = *(const Account *const *)left, *b = *(const Account *const *)right;
    int order = COMPARE(a->job, b->job);
    order = order ? order : COMPARE(begins(a) / SECOND, begins(b) / SECOND);
    return order ? order : COMPARE(a, b);
}

/* Between two stamps, less what the repeated hour of daylight saving leaves open. */
static Duration distance(Stamp a, Stamp b) {
    Duration plain = llabs(a.time - b.time);
    bool ambiguous = (a.time < b.time ? a.late : b.late) >= HOUR;
    return ambiguous ? MIN(plain, llabs(plain - HOUR)) : plain;
}

static bool places_differ(const Account *a, const Account *b) {
    const Place *left = &a->place, *right = &b->place;
    bool comparable = left->host && right->host && left->host_is_bare == right->host_is_bare;
    /* The queue may still show the partitionable slot. */
    bool slots_named = left->slot && right->slot && MIN(a->witness, b->witness) != BY_QUEUE;
    /* An alias need not be the name that the slots go by. */
    bool hosts_named = !left->startd == !right->startd;
    return (comparable && hosts_named && left->host != right->host) ||
           (slots_named && left->slot != right->slot);
}

static bool is_later_run(const Account *run, const Account *account) {
    bool one_clock = stamped_by_startd(run->end_witness) == stamped_by_startd(account->witness) ||
                     run->witnesses & account->witnesses;
    bool moved_on = account->start.time / SECOND > run->start.time / SECOND;
    if (run->witness == account->witness && run->start_ref.source == account->start_ref.source &&
        run->witness != BY_QUEUE && run->witness != BY_SLOT_AD)
        return moved_on || run->end.time != account->end.time;
    return one_clock && moved_on && is_known(run->end) && run->end.late < HOUR &&
           run->start.late < HOUR && begins(account) / SECOND >= run->end.time / SECOND;
}

static bool could_merge(const Story *story, const Account *run, const Account *account) {
    Duration near = NEAR + story->load->policy->clock_skew;
    if (!is_known(account->start))
        return is_known(run->end) ? distance(run->end, account->end) <= near
                                  : run->witness == BY_EVENT_LOG || account->cpus;
    if (places_differ(run, account) || is_later_run(run, account))
        return false;
    /* What only the slot or the queue has seen so far may have been moving its files. */
    bool preparing = run->witness <= BY_SLOT_AD && !is_known(run->end) &&
                     account->witness == BY_EVENT_LOG && run->place.slot == account->place.slot;
    return distance(run->start, account->start) <= near || begins(account) < lasts_until(run) ||
           (account->activated != NO_TIME && run->activated == account->activated) || preparing;
}

static void merge_place(Place *place, const Place *other, bool outranks) {
    Name socket = place->socket ? place->socket : other->socket;
    if (other->startd ? outranks || !place->startd
                      : !place->host || (place->host_is_bare && other->host)) {
        Name slot = other->slot ? other->slot : place->slot;
        *place = *other;
        place->slot = slot;
    }
    place->slot = place->slot ? place->slot : other->slot;
    place->socket = socket;
}

static void merge_start(Account *run, const Account *other) {
    bool vague = run->start.late >= HOUR, other_vague = other->start.late >= HOUR;
    bool finer = other->witness == run->witness && other->start.late < run->start.late;
    if (is_known(other->start) &&
        (vague != other_vague ? vague : other->witness > run->witness || finer)) {
        run->start = other->start;
        run->start_ref = other->start_ref;
    }
    if (is_known(other->start) && other->activated != NO_TIME &&
        (run->activated == NO_TIME || !stamped_by_startd(other->witness)))
        run->activated = other->activated;
}

/* The startd knows when a run ended that the access point had lost. */
static bool ends_better(const Account *other, const Account *run) {
    if (!is_known(run->end) || !is_known(other->end))
        return is_known(other->end);
    bool bounded = run->end.late > SECOND, other_bounded = other->end.late > SECOND;
    if (bounded != other_bounded) {
        const Account *vague = bounded ? run : other, *sharp = bounded ? other : run;
        if (vague->outcome != RUN_LOST || stamped_by_startd(sharp->end_witness))
            return bounded;
    }
    return other->end_witness > run->end_witness ||
           (other->end_witness == run->end_witness && other->end.late < run->end.late);
}

static void merge_figure(Figure *figure, const Figure *other) {
    Figure kept = other->presence > figure->presence ? *other : *figure;
    const Figure *memory = other->memory_presence > figure->memory_presence ? other : figure;
    kept.memory_presence = memory->memory_presence;
    kept.memory_mb = memory->memory_mb;
    *figure = kept;
}

static void merge_resources(Account *run, const Account *other, bool outranks) {
    if (other->gpus && (!run->gpus || other->gpus_witness > run->gpus_witness)) {
        run->gpus = other->gpus;
        run->gpus_ref = other->gpus_ref;
        run->gpus_witness = other->gpus_witness;
        run->gpu_count = other->gpu_count;
    } else if (!run->gpus && other->gpu_count != UNKNOWN_COUNT &&
               (outranks || run->gpu_count == UNKNOWN_COUNT)) {
        run->gpu_count = other->gpu_count;
    }
    if (other->asked_gpus != UNKNOWN_COUNT && (outranks || run->asked_gpus == UNKNOWN_COUNT))
        run->asked_gpus = other->asked_gpus;
    run->cpus = other->cpus && (outranks || !run->cpus) ? other->cpus : run->cpus;
    run->mem_mb = other->mem_mb && (outranks || !run->mem_mb) ? other->mem_mb : run->mem_mb;
    /* A run's own ad comes before the job's last, which may have been edited since. */
    if (other->ad &&
        (!run->ad || other->witness == BY_EPOCH ||
         (other->witness == BY_STARTD_HISTORY && !(run->witnesses & WITNESS_BIT(BY_EPOCH))))) {
        run->ad = other->ad;
        run->ad_ref = other->ad_ref;
    }
}

static void merge(Account *run, const Account *other) {
    bool outranks = other->witness > run->witness;
    merge_place(&run->place, &other->place, outranks);
    merge_start(run, other);
    merge_resources(run, other, outranks);
    merge_figure(&run->figure, &other->figure);
    if (ends_better(other, run)) {
        run->end = other->end;
        run->end_ref = other->end_ref;
        run->end_witness = other->end_witness;
    }
    run->outcome = MAX(run->outcome, other->outcome);
    run->seen = MAX(run->seen, other->seen);
    run->number = MAX(run->number, other->number);
    run->reuse = MAX(run->reuse, other->reuse);
    run->start_log = run->start_log ? run->start_log : other->start_log;
    run->poll = outranks ? other->poll : run->poll;
    run->witness = is_known(other->start) ? MAX(run->witness, other->witness) : run->witness;
    run->witnesses |= other->witnesses;
}

static Account *find_run(Story *story, const CondorJob *job, const Account *account) {
    Account *best = NULL;
    Duration least = FOREVER;
    for (uint32_t back = 1; back <= MIN(job->run_count, RUNS_TRIED); back++) {
        Account *run = &story->attempts.items[story->attempts.count - back].run;
        Duration gap = is_known(account->start) ? distance(run->start, account->start) : back;
        gap += is_known(account->end) && is_known(run->end) ? distance(run->end, account->end) : 0;
        if (gap < least && (is_known(account->start) || back == 1 || is_known(run->end)) &&
            could_merge(story, run, account)) {
            least = gap;
            best = run;
        }
    }
    return best;
}

/* An end whose start no file has. Without GPUs of its own, it may be a job that never began. */
static bool supply_start(const CondorJob *job, Account *ending) {
    if (!ending->gpus || (ending->outcome != RUN_EXITED && job->source))
        return false;
    ending->start = ending->activated != NO_TIME
                        ? (Stamp){ending->activated, 2 * SECOND, 2 * SECOND}
                        : (Stamp){ending->end.time, UNKNOWN_SLACK, 999};
    ending->start_ref = ending->end_ref;
    ending->activated = NO_TIME;
    return true;
}

static void reconcile_job(Story *story, const Account *const *accounts, size_t count) {
    CondorJob *job = &story->condor->jobs.items[accounts[0]->job];
    job->first_run = (uint32_t)story->attempts.count;
    for (size_t i = 0; i < count; i++) {
        Account *run = find_run(story, job, accounts[i]);
        if (run) {
            merge(run, accounts[i]);
            continue;
        }
        Attempt attempt = {*accounts[i], .sharer_came = NO_TIME};
        if (is_known(attempt.run.start) || supply_start(job, &attempt.run)) {
            vec_push(&story->attempts, attempt);
            job->run_count++;
        }
    }
    uint32_t number = 0;
    for (size_t i = job->first_run; i < story->attempts.count; i++)
        number = story->attempts.items[i].run.number =
            MAX(number + 1, story->attempts.items[i].run.number);
    story->missing_runs +=
        job->asked_gpus ? MAX(number, (uint32_t)job->starts) - job->run_count : 0;
}

/* Jobs of two schedds, or of two lives of one, may have the same id. */
static void name_twins(Story *story) {
    Condor *condor = story->condor;
    Map uses = {0};
    Name schedds[2] = {0};
    VEC_EACH (job, &condor->jobs) {
        for (int kind = 0; kind < 2; kind++) {
            Name schedd = job->births[kind].schedd;
            story->several_schedds |= schedd && schedds[kind] && schedd != schedds[kind];
            schedds[kind] = schedd ? schedd : schedds[kind];
        }
        if (job->twin)
            job->name = names_printf(story->names, "%s#%u", names_text(story->names, job->id),
                                     ++*map_slot(&uses, job->id) + 1);
    }
    map_free(&uses);
}

void story_reconcile(Story *story) {
    VEC(const Account *) order = {0};
    VEC_EACH (account, &story->condor->accounts)
        vec_push(&order, account);
    vec_sort(&order, compare_accounts);
    vec_reserve(&story->attempts, order.count);
    for (size_t first = 0, end = 0; first < order.count; first = end) {
        while (end < order.count && order.items[end]->job == order.items[first]->job)
            end++;
        story_hint_from_runs(story, order.items + first, end - first);
        reconcile_job(story, order.items + first, end - first);
    }
    story_hint_from_submissions(story);
    name_twins(story);
    vec_free(&order);
    vec_free(&story->condor->accounts);
}
