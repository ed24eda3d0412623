/* Gathers claims, samples and polls. */
#include "parsers/reconcile/runs_internal.h"

/* A listing reports a running job's elapsed time at most this late. */
#define REPORT_LAG (10 * MINUTE)

Runs *runs_create(Load *load, Sharing unstated) {
    Runs *runs = xcalloc(1, sizeof *runs);
    runs->load = load;
    runs->unstated = unstated;
    runs->summary.last_start = NO_TIME;
    return runs;
}

void runs_destroy(Runs *runs) {
    vec_free(&runs->entries);
    vec_free(&runs->samples);
    vec_free(&runs->polls);
    vec_free(&runs->covers);
    vec_free(&runs->requests);
    vec_free(&runs->run_samples);
    vec_free(&runs->life.attempts);
    map_free(&runs->request_of_hash);
    free(runs);
}

const Request *runs_request(Runs *runs, const Request *request) {
    /* The padding after the last field holds anything. */
    Slice bytes = {(const char *)request, offsetof(Request, uncertain) + sizeof(bool)};
    uint32_t *slot = map_slot(&runs->request_of_hash, slice_hash(bytes));
    if (*slot &&
        slice_equal(bytes, (Slice){(const char *)runs->requests.items[*slot - 1], bytes.length}))
        return runs->requests.items[*slot - 1];
    const Request *copy = arena_copy(runs->load->arena, request, sizeof *request);
    vec_push(&runs->requests, copy);
    *slot = (uint32_t)runs->requests.count;
    return copy;
}

void runs_claim(Runs *runs, const Claim *claim) {
    bool in_poll = claim->polled && runs->polls.count;
    runs->claim_dropped = !is_dated(claim->start) && !is_dated(claim->at) &&
                          claim->submitted == NO_TIME &&
                          !(in_poll && runs->polls.items[runs->polls.count - 1].stamped);
    if (runs->claim_dropped)
        load_malformed(runs->load, claim->ref, "this record of a job has no time at all");
    else
        vec_push(&runs->entries, (Entry){*claim, in_poll ? (uint32_t)runs->polls.count : 0,
                                         (uint32_t)runs->samples.count, 0});
}

void runs_sample(Runs *runs, Metric metric, Stamp at, double value, double limit, Ref ref) {
    if (isnan(value) || runs->claim_dropped)
        return;
    vec_push(&runs->samples, (Sample){at, value, limit > 0 ? limit : NAN, ref, metric});
    runs->entries.items[runs->entries.count - 1].sample_count++;
}

void runs_begin_poll(Runs *runs, Stamp at, Ref ref) {
    vec_push(&runs->polls, (Poll){at, ref, is_dated(at), runs->entries.count, 0});
}

static Time latest_shown(const Claim *claim) {
    return MAX(MAX(claim->submitted, claim->start.time), MAX(claim->at.time, claim->seen));
}

static void date_by_poll(Claim *claim, const Poll *poll) {
    bool holds = claim->kind == CLAIM_RUNNING || claim->kind == CLAIM_SUSPENDED;
    if (!is_dated(claim->at) && claim->kind != CLAIM_RUNNING)
        claim->at = poll->at;
    if (!holds)
        return;
    /* Undated listings may have been joined into one file. A job whose own clock stopped long
     * before the others' may be from an earlier one. */
    if (!poll->stamped && claim->seen != NO_TIME && claim->seen < poll->at.time - REPORT_LAG)
        claim->presumed = poll->at.time + 2 * SECOND; /* clear of the latest start's rounding */
    else
        claim->seen = poll->at.time;
}

Time runs_end_poll(Runs *runs) {
    Poll *poll = &runs->polls.items[runs->polls.count - 1];
    poll->entry_count = runs->entries.count - poll->first_entry;
    Time latest = NO_TIME;
    for (size_t i = poll->first_entry; i < runs->entries.count; i++)
        latest = MAX(latest, latest_shown(&runs->entries.items[i].claim));
    if (!poll->stamped)
        poll->at = (Stamp){latest, 0, UNKNOWN_SLACK};
    for (size_t i = poll->first_entry; i < runs->entries.count; i++)
        if (runs->entries.items[i].poll)
            date_by_poll(&runs->entries.items[i].claim, poll);
    if (!is_dated(poll->at))
        runs->polls.count--;
    return latest;
}

void runs_cover(Runs *runs, uint32_t source, Time first, Time last) {
    if (first <= last)
        vec_push(&runs->covers, (Cover){source, first, last});
}

void runs_state_limits(Load *load, const char *scheduler) {
    load_emit(load, &(Event){.time = UNDATED, .kind = EVENT_GAP});
    load_limit(load, "priority-inversion,needless-preemption,wrong-victim,preference-violation",
               "not-checked", false,
               "%s records neither who preempted whom nor what a job preferred; read the "
               "scheduler's own log with a format file",
               scheduler);
}

void runs_state_finished_only(Load *load, const char *what_to_collect) {
    load_limit(
        load, "ledger-mismatch", "partial", true,
        "accounting lists only finished jobs, so a busy GPU may belong to one that was still "
        "running; collect %s",
        what_to_collect);
}
