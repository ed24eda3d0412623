/* double-allocation: a hold begins on a GPU that is already held, beyond the configured sharing.
 * It cannot see GPUs that the logs only count; gpu-overcommit covers those. */
#include "replay/checks/clash.h"

/* Stands for the capacity of a GPU that is shared without a limit. */
#define UNLIMITED ((int64_t)1 << 40)

typedef struct State {
    uint64_t named_runs, unnamed_runs;
    bool ends_unseen_job;
} State;

static bool blame_restart(Judge *judge, const Hold *holder) {
    const Event *restart = judge->cluster->restart;
    if (!restart || restart->time <= holder->start.time)
        return false;
    /* A lease that was never written, or was written again after the restart, clears the restart.
     */
    if (!holder->own_lease && judge->cluster->has_leases &&
        (holder->leased_at == NO_TIME || holder->renewed_at >= restart->time))
        return false;
    finding_cause(judge, "controller-restart");
    finding_cite(&judge->draft, restart->ref);
    text_printf(&judge->draft.explanation,
                "the scheduler restarted at %s, while job %s held the GPU",
                time_of_day(restart->time).text, judge_text(judge, holder->job));
    return true;
}

/* Says why the scheduler took the GPU to be free, from what became of the holder's lease. */
static void blame_lease(Judge *judge, const Hold *holder) {
    Draft *draft = &judge->draft;
    const char *job = judge_text(judge, holder->job);
    if (holder->leased_at == NO_TIME && holder->foreign_lease) {
        finding_cause(judge, "stale-lease");
        finding_cite(draft, holder->foreign_lease_ref);
        text_printf(&draft->explanation, "the lease kept job %s's name when job %s took the GPU",
                    judge_text(judge, holder->foreign_lease), job);
    } else if (holder->leased_at == NO_TIME) {
        finding_cause(judge, "missing-lease");
        text_printf(&draft->explanation, "no lease was written for job %s, so its GPU looked free",
                    job);
    } else if (holder->lease_lost_at != NO_TIME && holder->lease_lost_at < judge->cluster->now) {
        finding_cause(judge, "lease-lost");
        finding_cite(draft, holder->lease_lost_ref);
        text_printf(&draft->explanation, "job %s lost its lease at %s and kept running", job,
                    time_of_day(holder->lease_lost_at).text);
    } else if (holder->lease_expires <= judge->cluster->now) {
        finding_cause(judge, "expired-lease");
        finding_cite(draft, holder->lease_ref);
        text_printf(&draft->explanation, "job %s's lease expired at %s and it was not evicted", job,
                    time_of_day(holder->lease_expires).text);
    } else if (!holder->own_lease) {
        finding_cause(judge, "lease-ignored");
        finding_cite(draft, holder->lease_ref);
        text_printf(&draft->explanation, "job %s's lease was good until that moment", job);
    }
}

static void describe(Judge *judge, const Gpu *gpu, const Hold *newcomer) {
    Text *message = &judge->draft.message;
    const Hold *holder = gpu->holds;
    text_printf(message, "job %s started on a GPU that job %s had held since %s",
                judge_text(judge, newcomer->run->job->id), judge_text(judge, holder->job),
                time_of_day(holder->start.time).text);
    if (gpu->holder_count > 2)
        text_printf(message, ", with %u more", gpu->holder_count - 2);
    if (gpu->whole_holders == 0) {
        finding_cause(judge, "too-many-shares");
        finding_cite(&judge->draft, gpu->declared_ref);
        text_printf(&judge->draft.explanation, "%lld shares were taken of %d",
                    (long long)gpu->shares_taken, gpu->shares);
    } else if (!blame_restart(judge, holder) && (judge->cluster->has_leases || holder->own_lease)) {
        blame_lease(judge, holder);
    }
}

/* A bare id that several nodes declare is taken for the first node's, which may be wrong. */
static void doubt_bare_id(Judge *judge, const Gpu *gpu) {
    bool bare = false;
    for (const Hold *hold = gpu->holds; hold && gpu->id_repeats && !bare; hold = hold->next_on_gpu)
        bare = names_list_has(judge->names, hold->start.gpu, gpu->id);
    if (bare)
        finding_doubt(&judge->draft, "several nodes have a GPU of this id, so write it as NODE/ID");
}

/* `hold` is the newest on its GPU. */
static void check_hold(Judge *judge, const Hold *hold) {
    const Gpu *gpu = &judge->cluster->gpus.items[hold->gpu];
    int64_t capacity = gpu->shares ? gpu->shares : UNLIMITED;
    if (gpu->holder_count < 2 || (gpu->whole_holders == 0 && gpu->shares_taken <= capacity))
        return;
    clash_begin(judge, CHECK_DOUBLE_ALLOCATION, hold->start.time, capacity);
    bool wanted =
        clash_add(judge, hold->run, hold, hold->shares ? MIN(hold->shares, capacity) : capacity);
    for (const Hold *other = gpu->holds; other != hold && wanted; other = other->next_on_gpu)
        wanted = clash_add(judge, other->run, other,
                           other->shares ? MIN(other->shares, capacity) : capacity);
    finding_at_gpu(judge, hold->gpu);
    describe(judge, gpu, hold);
    doubt_bare_id(judge, gpu);
    clash_open(judge);
}

static void after_assign(void *state, Judge *judge, const Event *event) {
    for (const Hold *hold = judge->cluster->new_holds; hold; hold = hold->next_in_run)
        check_hold(judge, hold);
}

static void before_end(void *context, Judge *judge, const Event *event) {
    State *state = context;
    const Job *job = cluster_job(judge->cluster, event->job);
    state->ends_unseen_job = state->ends_unseen_job || !job || job->state == JOB_UNSEEN;
}

static void run_ending(void *context, Judge *judge, Run *run, const Event *event) {
    State *state = context;
    bool unnamed = false;
    for (const Stay *stay = run->stays; stay; stay = stay->next_in_run)
        unnamed = unnamed || stay->unnamed_max;
    state->unnamed_runs += unnamed;
    state->named_runs += !unnamed && run->holds;
}

static void finish(void *context, Judge *judge) {
    const State *state = context;
    judge_limit_by_share(judge, CHECK_DOUBLE_ALLOCATION, state->named_runs, state->unnamed_runs,
                         "runs do not name their GPUs; collect a source with GPU ids");
    if (judge->cluster->totals.runs && !state->named_runs)
        judge_limit(judge, CHECK_DOUBLE_ALLOCATION, COVERAGE_NONE,
                    "no run names a GPU; collect a source with GPU ids");
    /* Other schedulers' parsers, and the judge for a damaged log, have more to say about this. */
    if (state->ends_unseen_job && judge->cluster->has_leases && !judge->gaps && !judge->damaged)
        judge_limit(judge, CHECK_DOUBLE_ALLOCATION, COVERAGE_PARTIAL,
                    "some jobs end whose start is not in the log; collect the log before this one");
}

const Check check_double_allocation = {
    .reports = CHECK_BIT(CHECK_DOUBLE_ALLOCATION),
    .state_size = sizeof(State),
    .before_kinds = KIND_BIT(EVENT_END) | KIND_BIT(EVENT_PREEMPT),
    .before = before_end,
    .after_kinds = KIND_BIT(EVENT_ASSIGN),
    .after = after_assign,
    .run_ending = run_ending,
    .finish = finish,
};
