/* Works out which accounts, from several files, are of one run. */
#include "parsers/htcondor/story.h"

/* The accounts come in time order, so a run that one belongs to is among the last few. */
enum { RUNS_TRIED = 4 };
/* How far two records of one moment may differ on one clock. */
#define NEAR (2 * SECOND)

static Time begins(const Account *account) {
    if (!is_dated(account->start))
        return account->end.time;
    return account->activated != NO_TIME ? MIN(account->activated, account->start.time)
                                         : account->start.time;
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
    bool starts_later = account->start.time / SECOND > run->start.time / SECOND;
    bool same_file =
        run->witness == account->witness && run->start_ref.source == account->start_ref.source;
    /* A log or a history has each run once, so any difference means another run. */
    if (same_file && !is_poll(run->witness))
        return starts_later || run->end.time != account->end.time;
    bool one_clock = stamped_by_startd(run->end_witness) == stamped_by_startd(account->witness) ||
                     run->witnesses & account->witnesses;
    bool hour_is_certain = run->end.late < HOUR && run->start.late < HOUR;
    bool after_end = is_dated(run->end) && begins(account) / SECOND >= run->end.time / SECOND;
    return one_clock && hour_is_certain && starts_later && after_end;
}

static bool could_merge(const Story *story, const Account *run, const Account *account) {
    Duration near = NEAR + story->reconciler->policy->clock_skew;
    if (!is_dated(account->start))
        return is_dated(run->end) ? distance(run->end, account->end) <= near
                                  : run->witness == BY_EVENT_LOG || account->cpus;
    if (places_differ(run, account) || is_later_run(run, account))
        return false;
    /* What only the slot or the queue has seen so far may have been moving its files. */
    bool preparing = run->witness <= BY_SLOT_AD && !is_dated(run->end) &&
                     account->witness == BY_EVENT_LOG && run->place.slot == account->place.slot;
    bool same_start = distance(run->start, account->start) <= near;
    bool same_activation = account->activated != NO_TIME && run->activated == account->activated;
    bool overlaps = begins(account) < account_last_seen(run);
    return same_start || same_activation || overlaps || preparing;
}

static Account *find_run(Story *story, const CondorJob *job, const Account *account) {
    Account *best = NULL;
    Duration least = FOREVER;
    for (uint32_t back = 1; back <= MIN(job->run_count, RUNS_TRIED); back++) {
        Account *run = &story->attempts.items[story->attempts.count - back].run;
        assert(run->job == account->job);
        Duration gap = is_dated(account->start) ? distance(run->start, account->start) : back;
        gap += is_dated(account->end) && is_dated(run->end) ? distance(run->end, account->end) : 0;
        if (gap < least && (is_dated(account->start) || back == 1 || is_dated(run->end)) &&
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
                        : (Stamp){ending->end.time, UNKNOWN_SLACK, REST_OF_SECOND};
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
            account_merge(run, accounts[i]);
            continue;
        }
        Attempt attempt = {*accounts[i], .sharer_came = NO_TIME};
        if (is_dated(attempt.run.start) || supply_start(job, &attempt.run)) {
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
