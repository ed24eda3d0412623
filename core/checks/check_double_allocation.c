/* double-allocation: a hold begins on a GPU that is already held, beyond the configured sharing.
 * It cannot see GPUs that the logs only count; gpu-overcommit covers those. */
#include "core/checks/clash.h"

/* This stands for the capacity of a GPU that is shared without a limit. */
#define UNLIMITED ((int64_t)1 << 40)

/* A clean verdict needs the GPUs to be named for nine tenths of the GPU time. */
enum { NAMED_FOR_EACH_UNNAMED = 9 };

typedef struct DoubleAllocationCheck {
    RunTally runs;
    double named_time, unnamed_time; /* These are GPU time, in milliseconds. */
    bool ends_unseen_job;
} DoubleAllocationCheck;

static bool blame_restart(Checker *checker, const Hold *holder) {
    const Event *restart = checker->cluster->restart;
    if (!restart || restart->time <= holder->start.time)
        return false;
    /* A lease that was never written, or was written again after the restart, clears the restart.
     */
    if (!holder->own_lease && checker->cluster->has_leases &&
        (holder->leased_at == NO_TIME || holder->renewed_at >= restart->time))
        return false;
    finding_cite(&checker->draft, restart->ref);
    finding_explain(checker, "controller-restart",
                    "the scheduler restarted at %s, while %s%s held the GPU",
                    time_of_day(restart->time).text, JOB_ARG(checker->names, holder->job));
    return true;
}

/* It says why the scheduler took the GPU to be free, from what became of the holder's lease. */
static void blame_lease(Checker *checker, const Hold *holder) {
    Draft *draft = &checker->draft;
    if (holder->leased_at == NO_TIME && holder->foreign_lease) {
        finding_cite(draft, holder->foreign_lease_ref);
        finding_explain(checker, "stale-lease", "the lease kept %s%s's name when %s%s took the GPU",
                        JOB_ARG(checker->names, holder->foreign_lease),
                        JOB_ARG(checker->names, holder->job));
    } else if (holder->leased_at == NO_TIME) {
        finding_explain(checker, "missing-lease",
                        "no lease was written for %s%s, so its GPU looked free",
                        JOB_ARG(checker->names, holder->job));
    } else if (holder->lease_lost_at != NO_TIME && holder->lease_lost_at < checker->cluster->now) {
        finding_cite(draft, holder->lease_lost_ref);
        finding_explain(checker, "lease-lost", "%s%s lost its lease at %s and kept running",
                        JOB_ARG(checker->names, holder->job),
                        time_of_day(holder->lease_lost_at).text);
    } else if (holder->lease_expires <= checker->cluster->now) {
        finding_cite(draft, holder->lease_ref);
        finding_explain(
            checker, "expired-lease", "%s%s's lease expired at %s and it was not evicted",
            JOB_ARG(checker->names, holder->job), time_of_day(holder->lease_expires).text);
    } else if (!holder->own_lease) {
        finding_cite(draft, holder->lease_ref);
        finding_explain(checker, "lease-ignored", "%s%s's lease was good until that moment",
                        JOB_ARG(checker->names, holder->job));
    }
}

static void describe(Checker *checker, const Gpu *gpu, const Hold *newcomer, const Hold *holder) {
    Text *message = &checker->draft.message;
    text_printf(message, "%s%s started on a GPU that %s%s had held since %s",
                JOB_ARG(checker->names, newcomer->run->job->id),
                JOB_ARG(checker->names, holder->job), time_of_day(holder->start.time).text);
    if (gpu->holder_count > 2)
        text_printf(message, ", with %u more", gpu->holder_count - 2);
    if (gpu->whole_holders == 0) {
        finding_cite(&checker->draft, gpu->declared_ref);
        finding_explain(checker, "too-many-shares", "%lld shares were taken of %d",
                        (long long)gpu->shares_taken, gpu->shares);
    } else if (!blame_restart(checker, holder) &&
               (checker->cluster->has_leases || holder->own_lease)) {
        blame_lease(checker, holder);
    }
}

/* A bare id that several nodes declare is taken for the first node's, which may be wrong. */
static void doubt_bare_id(Checker *checker, const Gpu *gpu) {
    bool bare = false;
    for (const Hold *hold = gpu->holds; hold && gpu->id_repeats && !bare; hold = hold->next_on_gpu)
        bare = names_list_has(checker->names, hold->start.gpu, gpu->id);
    if (bare)
        finding_doubt(&checker->draft,
                      "several nodes have a GPU of this id, so write it as NODE/ID");
}

/* A share clashes with a hold of the whole GPU, if there is one, and not with other shares. */
static const Hold *chief_rival(const Hold *newcomer, const Hold *first) {
    for (const Hold *other = first; newcomer->shares && other != newcomer;
         other = other->next_on_gpu)
        if (!other->shares && !holds_share_booking(other, newcomer))
            return other;
    return first;
}

/* `hold` is the newest on its GPU. */
static void check_hold(Checker *checker, const Hold *hold) {
    const Gpu *gpu = &checker->cluster->gpus.items[hold->gpu];
    int64_t capacity = gpu->shares ? gpu->shares : UNLIMITED;
    if (gpu->holder_count < 2 || (gpu->whole_holders == 0 && gpu->shares_taken <= capacity))
        return;
    const Hold *holder = gpu->holds;
    while (holder && holds_share_booking(holder, hold))
        holder = holder->next_on_gpu;
    if (!holder)
        return;
    clash_begin(checker, CHECK_DOUBLE_ALLOCATION, hold->start.time, capacity);
    bool wanted =
        clash_add(checker, hold->run, hold, hold->shares ? MIN(hold->shares, capacity) : capacity);
    for (const Hold *other = holder; other != hold && wanted; other = other->next_on_gpu)
        if (!holds_share_booking(other, hold))
            wanted = clash_add(checker, other->run, other,
                               other->shares ? MIN(other->shares, capacity) : capacity);
    finding_at_gpu(checker, hold->gpu);
    describe(checker, gpu, hold, gpu->whole_holders ? chief_rival(hold, holder) : holder);
    doubt_bare_id(checker, gpu);
    clash_open(checker);
}

static void after_assign(void *state, Checker *checker, const Event *event) {
    LIST_EACH (hold, checker->cluster->new_holds, next_in_run)
        if (!(event->flags & EVENT_ADMIN_ACCESS))
            check_hold(checker, hold);
}

static void before_end(void *context, Checker *checker, const Event *event) {
    DoubleAllocationCheck *state = context;
    if (cluster_job_state(checker->cluster, event->job) == JOB_UNSEEN)
        state->ends_unseen_job = true;
    const Job *job = event->flags & EVENT_RAN ? cluster_job(checker->cluster, event->job) : NULL;
    if (!job || job->state != JOB_WAITING || job->request->gpus == 0)
        return;
    /* It may have started as soon as it began to wait. */
    state->runs.unjudged++;
    state->unnamed_time += (double)(event->time - job->since) * MAX(job->request->gpus, 1);
}

static double time_since(const Checker *checker, const Event *start, const Event *end) {
    return (double)((end ? end->time : checker->cluster->now) - start->time);
}

static void part_leaving(void *context, Checker *checker, const RunPart *part, const Event *event) {
    DoubleAllocationCheck *state = context;
    if (part->hold)
        state->named_time += time_since(checker, &part->hold->start, event);
    else if (part->unnamed)
        state->unnamed_time +=
            time_since(checker, &part->run->start, event) * MAX(part->unnamed, 1);
}

static void run_ending(void *context, Checker *checker, Run *run, const Event *event) {
    DoubleAllocationCheck *state = context;
    /* Jobs are meant to meet on a time-sliced GPU, so its name would show no clash. */
    if (run->start.flags & EVENT_TIME_SLICED && !run->holds)
        return;
    int64_t unnamed = 0;
    /* Where the number is not known, a node counts for one GPU. */
    LIST_EACH (allocation, run->allocations, next_in_run)
        unnamed += allocation->unnamed_max ? MAX(allocation->unnamed_min, 1) : 0;
    state->unnamed_time += time_since(checker, &run->start, event) * (double)unnamed;
    LIST_EACH (hold, run->holds, next_in_run)
        state->named_time += time_since(checker, &hold->start, event);
    if (unnamed || run->holds)
        tally_run(&state->runs, !unnamed);
}

static void finish(void *context, Checker *checker) {
    const DoubleAllocationCheck *state = context;
    checker_cover(checker, CHECK_DOUBLE_ALLOCATION, state->runs,
                  "runs do not name their GPUs; collect a source with GPU ids", NULL);
    checker->most_gpu_time_is_named =
        state->named_time >= NAMED_FOR_EACH_UNNAMED * state->unnamed_time;
    if (checker->cluster->totals.runs && !state->runs.judged)
        checker_limit(checker, CHECK_DOUBLE_ALLOCATION, COVERAGE_NONE,
                      "no run names a GPU; collect a source with GPU ids");
    /* Other schedulers' parsers, and the checker for a damaged log, have more to say about this. */
    if (state->ends_unseen_job && checker->cluster->has_leases && !checker->gaps &&
        !checker->damaged)
        checker_limit(
            checker, CHECK_DOUBLE_ALLOCATION, COVERAGE_PARTIAL,
            "some jobs end whose start is not in the log; collect the log before this one");
}

const Check check_double_allocation = {
    .reports = CHECK_BIT(CHECK_DOUBLE_ALLOCATION),
    .state_size = sizeof(DoubleAllocationCheck),
    .before_kinds = KIND_BIT(EVENT_END) | KIND_BIT(EVENT_PREEMPT),
    .before = before_end,
    .after_kinds = KIND_BIT(EVENT_ASSIGN),
    .after = after_assign,
    .run_ending = run_ending,
    .part_leaving = part_leaving,
    .finish = finish,
};
