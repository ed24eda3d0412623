/* Stores facts, samples and polls as the readers give them. Nothing is matched yet. */
#include "parsers/batch/batch_internal.h"

void *batch_create(Names *names, Series *series) {
    Batch *batch = xmalloc(sizeof *batch);
    *batch = (Batch){names, series, .last_start = NO_TIME};
    return batch;
}

void batch_destroy(void *state) {
    Batch *batch = state;
    hosts_free(&batch->hosts);
    vec_free(&batch->gpus);
    vec_free(&batch->facts);
    vec_free(&batch->samples);
    vec_free(&batch->polls);
    vec_free(&batch->log_spans);
    vec_free(&batch->clusters);
    vec_free(&batch->empty_files);
    vec_free(&batch->imbalances);
    vec_free(&batch->course);
    vec_free(&batch->events);
    vec_free(&batch->requests);
    vec_free(&batch->run_samples);
    map_free(&batch->request_of_hash);
    free(batch);
}

const Request *batch_request(Batch *batch, const Request *request) {
    Slice bytes = {(const char *)request, REQUEST_BYTES};
    uint32_t *slot = map_slot(&batch->request_of_hash, slice_hash(bytes));
    if (*slot &&
        slice_equal(bytes, (Slice){(const char *)batch->requests.items[*slot - 1], bytes.length}))
        return batch->requests.items[*slot - 1];
    Request *copy = arena_copy(&batch->series->own.arena, request, sizeof *request);
    vec_push(&batch->requests, copy);
    *slot = (uint32_t)batch->requests.count;
    return copy;
}

void batch_add_fact(Batch *batch, const JobFact *fact) {
    bool in_poll = fact->polled && batch->polls.count;
    batch->fact_dropped = !is_dated(fact->start) && !is_dated(fact->at) &&
                          fact->submitted == NO_TIME &&
                          !(in_poll && batch->polls.items[batch->polls.count - 1].stamped);
    if (batch->fact_dropped)
        series_malformed(batch->series, fact->ref, "this record of a job has no time at all");
    else
        vec_push(&batch->facts, (StoredFact){*fact, in_poll ? (uint32_t)batch->polls.count : 0,
                                             (uint32_t)batch->samples.count, 0});
}

void batch_add_sample(Batch *batch, Metric metric, Stamp at, double value, double limit, Ref ref) {
    if (isnan(value) || batch->fact_dropped)
        return;
    vec_push(&batch->samples, (Sample){at, value, limit > 0 ? limit : NAN, ref, metric});
    batch->facts.items[batch->facts.count - 1].sample_count++;
}

void batch_begin_poll(Batch *batch, Stamp at, Ref ref) {
    vec_push(&batch->polls, (Poll){at, ref, is_dated(at), batch->facts.count, 0});
}

Time fact_latest(const JobFact *fact) {
    return MAX(MAX(fact->submitted, fact->start.time), MAX(fact->at.time, fact->seen));
}

const JobFact *batch_end_poll(Batch *batch) {
    Poll *poll = &batch->polls.items[batch->polls.count - 1];
    poll->fact_count = batch->facts.count - poll->first_fact;
    if (!poll->stamped && !poll->fact_count)
        batch->polls.count--;
    const JobFact *latest = NULL;
    for (size_t i = poll->first_fact; i < batch->facts.count; i++) {
        const JobFact *fact = &batch->facts.items[i].fact;
        if (!latest ||
            fact_latest(fact) + fact->seen_after > fact_latest(latest) + latest->seen_after)
            latest = fact;
    }
    return latest;
}

void batch_add_event(Batch *batch, const Event *event) {
    vec_push(&batch->events, *event);
}

void batch_add_log_span(Batch *batch, uint32_t source, Time first, Time last) {
    if (first <= last)
        vec_push(&batch->log_spans, (LogSpan){source, first, last});
}

void batch_warn_of_unknown(Batch *batch, Slice type, Ref ref) {
    if (batch->file_with_unknown == ref.source)
        return;
    batch->file_with_unknown = ref.source;
    history_warn(&batch->series->own,
                 "%s:%u: records of type '%.*s' are not known, and are not read",
                 batch->series->sources[ref.source - 1].path, ref.line, SLICE_ARG(type));
}

void batch_name_cluster(Batch *batch, Slice cluster, Ref ref) {
    if (cluster.length)
        vec_push(&batch->clusters, (ClusterName){names_add(batch->names, cluster), ref});
}

void batch_end_log(Batch *batch, const Reading *reading) {
    size_t next = batch->facts_before_file;
    while (next < batch->facts.count && batch->facts.items[next].fact.kind == FACT_REMARK)
        next++;
    if (next == batch->facts.count)
        vec_push(&batch->empty_files, reading->ref);
    batch->facts_before_file = batch->facts.count;
}
