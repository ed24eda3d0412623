/* missing-lease, expired-lease and leaked-lease: the lease table against what really ran.
 * Each is judged when the hold or lease ends or changes, so no timers are needed, and a grace time
 * that the end of the run or of the log cuts short gives no finding. */
#include "core/checks/check.h"

typedef struct Unleased {
    Party party;
    uint32_t gpu;
    Time start, end;
    Ref start_ref, foreign_ref;
    Name foreign;
    bool doubted;
} Unleased;

typedef struct State {
    VEC(Unleased) before_any_lease; /* faults only if the history turns out to have leases */
    bool has_own_leases;
} State;

static bool past_grace(const Checker *checker, Time from, Time until) {
    return from != FOREVER && until != NO_TIME && until - from > checker->options.policy.grace;
}

static Time earliest_or_now(const Checker *checker, const Event *event) {
    return event ? event_earliest(event) : checker->cluster->now;
}

static Time time_or_open(const Event *event) {
    return event && event->kind != EVENT_GAP ? event->time : NO_TIME;
}

static void file_missing(Checker *checker, const Unleased *hold) {
    Draft *draft = finding_begin(checker, CHECK_MISSING_LEASE, hold->start);
    draft->finding.end = hold->end;
    draft->finding.proven = !hold->doubted;
    finding_party(draft, hold->party.job, hold->party.run);
    finding_at_gpu(checker, hold->gpu);
    finding_cite(draft, hold->foreign_ref);
    finding_cite(draft, hold->start_ref);
    text_printf(&draft->message, "job %s ran with no lease in its name",
                checker_text(checker, hold->party.job));
    finding_cause(checker, hold->foreign ? "lease-not-updated" : "lease-not-written");
    if (hold->foreign)
        text_printf(&draft->explanation, "the lease kept job %s's name",
                    checker_text(checker, hold->foreign));
    else
        text_add_string(&draft->explanation,
                        "the GPU was assigned, and the lease table was not written");
    finding_file(checker);
}

static void check_missing(State *state, Checker *checker, const Hold *hold, const Event *event) {
    if (hold->leased_at != NO_TIME ||
        !past_grace(checker, event_latest(&hold->start), earliest_or_now(checker, event)))
        return;
    Unleased unleased = {{hold->job, hold->run->number},
                         hold->gpu,
                         hold->start.time,
                         time_or_open(event),
                         hold->start.ref,
                         hold->foreign_lease_ref,
                         hold->foreign_lease,
                         hold->start.flags & EVENT_DOUBT};
    if (checker->cluster->has_leases)
        file_missing(checker, &unleased);
    else
        vec_push(&state->before_any_lease, unleased);
}

/* Where holds overlap, they take each other's lease, and double-allocation has said so. */
static void check_lost(Checker *checker, const Hold *hold, const Event *event) {
    if (hold->own_lease || hold->overlapped || hold->lease_lost_at == NO_TIME ||
        !past_grace(checker, hold->lease_lost_at, earliest_or_now(checker, event)))
        return;
    Draft *draft = finding_begin(checker, CHECK_MISSING_LEASE, hold->start.time);
    draft->finding.end = time_or_open(event);
    /* A job that gave its lease back and is not seen to end may have ended unrecorded. */
    draft->finding.proven = draft->finding.end != NO_TIME || !hold->released_by_owner;
    finding_party(draft, hold->job, hold->run->number);
    finding_at_gpu(checker, hold->gpu);
    finding_rest_on(draft, &hold->start);
    finding_cite(draft, hold->lease_lost_ref);
    if (event)
        finding_rest_on(draft, event);
    finding_cause(checker, "lease-lost");
    text_printf(&draft->message, "job %s ran with no lease in its name from %s",
                checker_text(checker, hold->job), time_of_day(hold->lease_lost_at).text);
    text_add_string(&draft->explanation, "its lease was released or overwritten while it ran");
    finding_file(checker);
}

static void check_expired(Checker *checker, const Hold *hold, const Event *event) {
    if (hold->leased_at == NO_TIME || hold->lease_lost_at != NO_TIME ||
        !past_grace(checker, MAX(hold->lease_expires, hold->start.time),
                    earliest_or_now(checker, event)))
        return;
    Draft *draft = finding_begin(checker, CHECK_EXPIRED_LEASE, hold->lease_expires);
    draft->finding.end = time_or_open(event);
    draft->finding.proven = event || !checker->damaged;
    finding_party(draft, hold->job, hold->run->number);
    finding_at_gpu(checker, hold->gpu);
    finding_rest_on(draft, &hold->start);
    finding_cite(draft, hold->lease_ref);
    if (event)
        finding_rest_on(draft, event);
    bool renewed = event && event->kind == EVENT_LEASE;
    finding_cause(checker, renewed ? "renewed-late" : "not-renewed");
    text_printf(&draft->message, "job %s kept running after its lease expired",
                checker_text(checker, hold->job));
    text_add_string(&draft->explanation,
                    renewed ? "the lease was renewed too late"
                            : "the lease was not renewed, and the job was not evicted");
    finding_file(checker);
}

static void check_leaked(Checker *checker, const Gpu *gpu, const Event *event) {
    const Lease *lease = &gpu->lease;
    Time until = MIN(earliest_or_now(checker, event), lease->expires);
    if (!lease->present || lease->job_stopped_at == NO_TIME ||
        !past_grace(checker, MAX(lease->job_stopped_at, lease->since), until))
        return;
    Draft *draft = finding_begin(checker, CHECK_LEAKED_LEASE, lease->job_stopped_at);
    draft->finding.proven =
        !lease->job_stop_in_doubt && !(event && event->flags & EVENT_DOUBT) &&
        (lease->job_stopped_late != UNKNOWN_SLACK &&
         past_grace(checker, lease->job_stopped_at + lease->job_stopped_late, until));
    draft->finding.end = until == lease->expires ? until : time_or_open(event);
    finding_party(draft, lease->job, lease->stopped_run);
    finding_at_gpu(checker, (uint32_t)(gpu - checker->cluster->gpus.items));
    finding_cite(draft, lease->ref);
    finding_cite(draft, lease->job_stopped_ref);
    finding_rest_on_gpu(draft, gpu, lease->job_stopped_at);
    finding_cause(checker, "not-released");
    if (lease->job)
        text_printf(&draft->message, "job %s's lease stayed live for %s after it stopped",
                    checker_text(checker, lease->job),
                    duration_readable(until - lease->job_stopped_at).text);
    else
        text_add_string(&draft->message, "the GPU stayed on record as in use, with no job");
    finding_file(checker);
}

static void lease_changing(void *state, Checker *checker, const Gpu *gpu, const Event *event) {
    const Lease *lease = &gpu->lease;
    bool renewal = event && event->kind == EVENT_LEASE && event->job == lease->job &&
                   lease_is_live(lease, event->time);
    if (!renewal)
        check_leaked(checker, gpu, event);
}

/* A job's own lease or assignment puts an end to a fault without ending the hold or the lease. */
static void before_grant(void *state, Checker *checker, const Event *event) {
    const Cluster *cluster = checker->cluster;
    NameList keys = cluster_gpu_keys(cluster, event);
    for (size_t i = 0; i < keys.count; i++) {
        uint32_t index = cluster_gpu(cluster, keys.items[i]);
        if (index == NO_INDEX)
            continue;
        const Gpu *gpu = &cluster->gpus.items[index];
        const Hold *hold =
            event->kind == EVENT_LEASE ? cluster_hold(cluster, gpu, event->job) : NULL;
        if (hold) {
            check_missing(state, checker, hold, event);
            check_lost(checker, hold, event);
            check_expired(checker, hold, event);
        } else if (event->kind == EVENT_ASSIGN && gpu->lease.job == event->job &&
                   lease_is_live(&gpu->lease, event->time)) {
            check_leaked(checker, gpu, event);
        }
    }
}

static void run_ending(void *context, Checker *checker, Run *run, const Event *event) {
    State *state = context;
    state->has_own_leases = state->has_own_leases || run->start.flags & EVENT_LEASED;
    for (const Hold *hold = run->holds; hold; hold = hold->next_in_run) {
        check_missing(state, checker, hold, event);
        check_lost(checker, hold, event);
        check_expired(checker, hold, event);
    }
}

static void finish(void *context, Checker *checker) {
    State *state = context;
    if (checker->cluster->has_leases)
        VEC_EACH (hold, &state->before_any_lease)
            file_missing(checker, hold);
    vec_free(&state->before_any_lease);
    for (int check = CHECK_MISSING_LEASE;
         check <= CHECK_LEAKED_LEASE && !checker->cluster->has_leases; check++)
        checker_limit(checker, check, COVERAGE_NONE, "%s",
                      state->has_own_leases
                          ? "this scheduler keeps no lease table"
                          : "the log has no lease events; log each write to the lease table");
}

const Check check_leases = {
    .reports = CHECK_BIT(CHECK_MISSING_LEASE) | CHECK_BIT(CHECK_EXPIRED_LEASE) |
               CHECK_BIT(CHECK_LEAKED_LEASE),
    .state_size = sizeof(State),
    .before_kinds = KIND_BIT(EVENT_LEASE) | KIND_BIT(EVENT_ASSIGN),
    .before = before_grant,
    .run_ending = run_ending,
    .lease_changing = lease_changing,
    .finish = finish,
};
