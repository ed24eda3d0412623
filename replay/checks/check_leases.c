/* missing-lease, expired-lease and leaked-lease: the lease table against what really ran.
 * Each is judged when the hold or lease ends or changes, so no timers are needed, and a grace time
 * that the end of the run or of the log cuts short gives no finding. */
#include "replay/checks/check.h"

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

static bool past_grace(const Judge *judge, Time from, Time until) {
    return from != FOREVER && until != NO_TIME && until - from > judge->options.policy.grace;
}

static Time earliest_or_now(const Judge *judge, const Event *event) {
    return event ? event_earliest(event) : judge->cluster->now;
}

static Time time_or_open(const Event *event) {
    return event && event->kind != EVENT_GAP ? event->time : NO_TIME;
}

static void file_missing(Judge *judge, const Unleased *hold) {
    Draft *draft = finding_begin(judge, CHECK_MISSING_LEASE, hold->start);
    draft->finding.end = hold->end;
    draft->finding.proven = !hold->doubted;
    finding_party(draft, hold->party.job, hold->party.run);
    finding_at_gpu(judge, hold->gpu);
    finding_cite(draft, hold->foreign_ref);
    finding_cite(draft, hold->start_ref);
    text_printf(&draft->message, "job %s ran with no lease in its name",
                judge_text(judge, hold->party.job));
    finding_cause(judge, hold->foreign ? "lease-not-updated" : "lease-not-written");
    if (hold->foreign)
        text_printf(&draft->explanation, "the lease kept job %s's name",
                    judge_text(judge, hold->foreign));
    else
        text_add_string(&draft->explanation,
                        "the GPU was assigned, and the lease table was not written");
    finding_file(judge);
}

static void check_missing(State *state, Judge *judge, const Hold *hold, const Event *event) {
    if (hold->leased_at != NO_TIME ||
        !past_grace(judge, event_latest(&hold->start), earliest_or_now(judge, event)))
        return;
    Unleased unleased = {{hold->job, hold->run->number},
                         hold->gpu,
                         hold->start.time,
                         time_or_open(event),
                         hold->start.ref,
                         hold->foreign_lease_ref,
                         hold->foreign_lease,
                         hold->start.flags & EVENT_DOUBT};
    if (judge->cluster->has_leases)
        file_missing(judge, &unleased);
    else
        vec_push(&state->before_any_lease, unleased);
}

/* Where holds overlap, they take each other's lease, and double-allocation has said so. */
static void check_lost(Judge *judge, const Hold *hold, const Event *event) {
    if (hold->own_lease || hold->overlapped || hold->lease_lost_at == NO_TIME ||
        !past_grace(judge, hold->lease_lost_at, earliest_or_now(judge, event)))
        return;
    Draft *draft = finding_begin(judge, CHECK_MISSING_LEASE, hold->start.time);
    draft->finding.end = time_or_open(event);
    /* A job that gave its lease back and is not seen to end may have ended unrecorded. */
    draft->finding.proven = draft->finding.end != NO_TIME || !hold->released_by_owner;
    finding_party(draft, hold->job, hold->run->number);
    finding_at_gpu(judge, hold->gpu);
    finding_rest_on(draft, &hold->start);
    finding_cite(draft, hold->lease_lost_ref);
    if (event)
        finding_rest_on(draft, event);
    finding_cause(judge, "lease-lost");
    text_printf(&draft->message, "job %s ran with no lease in its name from %s",
                judge_text(judge, hold->job), time_of_day(hold->lease_lost_at).text);
    text_add_string(&draft->explanation, "its lease was released or overwritten while it ran");
    finding_file(judge);
}

static void check_expired(Judge *judge, const Hold *hold, const Event *event) {
    if (hold->leased_at == NO_TIME || hold->lease_lost_at != NO_TIME ||
        !past_grace(judge, MAX(hold->lease_expires, hold->start.time),
                    earliest_or_now(judge, event)))
        return;
    Draft *draft = finding_begin(judge, CHECK_EXPIRED_LEASE, hold->lease_expires);
    draft->finding.end = time_or_open(event);
    draft->finding.proven = event || !judge->damaged;
    finding_party(draft, hold->job, hold->run->number);
    finding_at_gpu(judge, hold->gpu);
    finding_rest_on(draft, &hold->start);
    finding_cite(draft, hold->lease_ref);
    if (event)
        finding_rest_on(draft, event);
    bool renewed = event && event->kind == EVENT_LEASE;
    finding_cause(judge, renewed ? "renewed-late" : "not-renewed");
    text_printf(&draft->message, "job %s kept running after its lease expired",
                judge_text(judge, hold->job));
    text_add_string(&draft->explanation,
                    renewed ? "the lease was renewed too late"
                            : "the lease was not renewed, and the job was not evicted");
    finding_file(judge);
}

static void check_leaked(Judge *judge, const Gpu *gpu, const Event *event) {
    const Lease *lease = &gpu->lease;
    Time until = MIN(earliest_or_now(judge, event), lease->expires);
    if (!lease->present || lease->job_stopped_at == NO_TIME ||
        !past_grace(judge, MAX(lease->job_stopped_at, lease->since), until))
        return;
    Draft *draft = finding_begin(judge, CHECK_LEAKED_LEASE, lease->job_stopped_at);
    draft->finding.proven =
        !lease->job_stop_in_doubt && !(event && event->flags & EVENT_DOUBT) &&
        (lease->job_stopped_late != UNKNOWN_SLACK &&
         past_grace(judge, lease->job_stopped_at + lease->job_stopped_late, until));
    draft->finding.end = until == lease->expires ? until : time_or_open(event);
    finding_party(draft, lease->job, lease->stopped_run);
    finding_at_gpu(judge, (uint32_t)(gpu - judge->cluster->gpus.items));
    finding_cite(draft, lease->ref);
    finding_cite(draft, lease->job_stopped_ref);
    finding_rest_on_gpu(draft, gpu, lease->job_stopped_at);
    finding_cause(judge, "not-released");
    if (lease->job)
        text_printf(&draft->message, "job %s's lease stayed live for %s after it stopped",
                    judge_text(judge, lease->job),
                    duration_readable(until - lease->job_stopped_at).text);
    else
        text_add_string(&draft->message, "the GPU stayed on record as in use, with no job");
    finding_file(judge);
}

static void lease_changing(void *state, Judge *judge, const Gpu *gpu, const Event *event) {
    const Lease *lease = &gpu->lease;
    bool renewal = event && event->kind == EVENT_LEASE && event->job == lease->job &&
                   lease_is_live(lease, event->time);
    if (!renewal)
        check_leaked(judge, gpu, event);
}

/* A job's own lease or assignment puts an end to a fault without ending the hold or the lease. */
static void before_grant(void *state, Judge *judge, const Event *event) {
    const Cluster *cluster = judge->cluster;
    NameList keys = cluster_gpu_keys(cluster, event);
    for (size_t i = 0; i < keys.count; i++) {
        uint32_t index = cluster_gpu(cluster, keys.items[i]);
        if (index == NO_INDEX)
            continue;
        const Gpu *gpu = &cluster->gpus.items[index];
        const Hold *hold =
            event->kind == EVENT_LEASE ? cluster_hold(cluster, gpu, event->job) : NULL;
        if (hold) {
            check_missing(state, judge, hold, event);
            check_lost(judge, hold, event);
            check_expired(judge, hold, event);
        } else if (event->kind == EVENT_ASSIGN && gpu->lease.job == event->job &&
                   lease_is_live(&gpu->lease, event->time)) {
            check_leaked(judge, gpu, event);
        }
    }
}

static void run_ending(void *context, Judge *judge, Run *run, const Event *event) {
    State *state = context;
    state->has_own_leases = state->has_own_leases || run->start.flags & EVENT_LEASED;
    for (const Hold *hold = run->holds; hold; hold = hold->next_in_run) {
        check_missing(state, judge, hold, event);
        check_lost(judge, hold, event);
        check_expired(judge, hold, event);
    }
}

static void finish(void *context, Judge *judge) {
    State *state = context;
    if (judge->cluster->has_leases)
        VEC_EACH (hold, &state->before_any_lease)
            file_missing(judge, hold);
    vec_free(&state->before_any_lease);
    for (int check = CHECK_MISSING_LEASE;
         check <= CHECK_LEAKED_LEASE && !judge->cluster->has_leases; check++)
        judge_limit(judge, check, COVERAGE_NONE, "%s",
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
