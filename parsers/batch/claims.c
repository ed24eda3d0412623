/* Gathers claims, samples and polls. */
#include "parsers/batch/batch_internal.h"

Runs *runs_create(Series *series, Sharing unstated) {
    Runs *runs = xcalloc(1, sizeof *runs);
    runs->series = series;
    runs->unstated = unstated;
    runs->summary.last_start = NO_TIME;
    return runs;
}

void runs_destroy(Runs *runs) {
    vec_free(&runs->entries);
    vec_free(&runs->samples);
    vec_free(&runs->polls);
    vec_free(&runs->covers);
    vec_free(&runs->events);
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
    Request *copy = arena_copy(&runs->series->own.arena, request, sizeof *request);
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
        series_malformed(runs->series, claim->ref, "this record of a job has no time at all");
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

Time claim_latest(const Claim *claim) {
    return MAX(MAX(claim->submitted, claim->start.time), MAX(claim->at.time, claim->seen));
}

const Claim *runs_end_poll(Runs *runs) {
    Poll *poll = &runs->polls.items[runs->polls.count - 1];
    poll->entry_count = runs->entries.count - poll->first_entry;
    if (!poll->stamped && !poll->entry_count)
        runs->polls.count--;
    const Claim *latest = NULL;
    for (size_t i = poll->first_entry; i < runs->entries.count; i++) {
        const Claim *claim = &runs->entries.items[i].claim;
        if (!latest ||
            claim_latest(claim) + claim->seen_after > claim_latest(latest) + latest->seen_after)
            latest = claim;
    }
    return latest;
}

void runs_keep_event(Runs *runs, const Event *event) {
    vec_push(&runs->events, *event);
}

void runs_cover(Runs *runs, uint32_t source, Time first, Time last) {
    if (first <= last)
        vec_push(&runs->covers, (Cover){source, first, last});
}

void runs_state_limits(Reconciler *reconciler, const char *scheduler) {
    emit(reconciler, &(Event){.time = UNDATED, .kind = EVENT_GAP});
    emit_coverage(reconciler,
                  "priority-inversion,needless-preemption,wrong-victim,preference-violation",
                  "not-checked", false,
                  "%s records neither who preempted whom nor what a job preferred; read the "
                  "scheduler's own log with a format file",
                  scheduler);
}

void runs_state_finished_only(Reconciler *reconciler, const char *what_to_collect) {
    emit_coverage(
        reconciler, "ledger-mismatch", "partial", true,
        "accounting lists only finished jobs, so a busy GPU may belong to one that was still "
        "running; collect %s",
        what_to_collect);
}
