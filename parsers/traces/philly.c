/* Microsoft's Philly job log: a JSON array of jobs, each with its attempts and their GPUs. */
#include "parsers/input/json_records.h"
#include "parsers/traces/traces.h"

static int detect(Slice head, const char *path) {
    return slice_contains(head, "\"jobid\"") && slice_contains(head, "\"attempts\"") &&
                   slice_contains(head, "\"submitted_time\"")
               ? 90
               : 0;
}

/* A missing time is null or "None". */
static Stamp time_under(JsonRecords *records, const json_t *object, const char *key) {
    Slice text = json_slice(json_object_get(object, key)), rest = text;
    Civil civil;
    if (!text.length || slice_is(text, "None"))
        return NO_STAMP;
    if (!civil_take_iso(&rest, &civil) || rest.length) {
        series_malformed(records->reading->series, records->ref, "%s '%.*s' is not a time", key,
                         SLICE_ARG(text));
        return NO_STAMP;
    }
    Stamp stamp = reading_time(records->reading, &civil);
    /* The cluster's clocks went back in this hour, whatever zone the stamps are read in. */
    if (slice_starts(text, "2017-11-05 01:") && stamp.late < HOUR)
        stamp.early = stamp.late = HOUR;
    return stamp;
}

static Placement placement_of(Batch *traces, const json_t *attempt, Request *request) {
    const json_t *hosts = json_object_get(attempt, "detail"), *host, *gpu;
    size_t i, k;
    traces->gpus.count = 0;
    json_array_foreach(hosts, i, host) {
        json_array_foreach(json_object_get(host, "gpus"), k, gpu) {
            gpu_list_add(&traces->gpus, json_slice(json_object_get(host, "ip")), json_slice(gpu));
        }
    }
    Name gpus = gpu_list_name(&traces->gpus, traces->names, false);
    /* The trace has no request: what a job was given stands for it. */
    request->gpus = gpus ? (int32_t)names_list(traces->names, gpus).count : UNKNOWN_COUNT;
    request->nodes = (int32_t)json_array_size(hosts);
    return (Placement){.gpus = gpus};
}

static void add_attempts(Batch *traces, JsonRecords *records, const JobFact *job) {
    const json_t *attempts = json_object_get(records->record, "attempts"), *attempt;
    Slice text = text_slice(&records->text), before;
    Ref ref = records->ref;
    size_t i;
    json_array_foreach(attempts, i, attempt) {
        if (slice_cut(text, "\"start_time\"", &before, &text))
            ref.line += (uint32_t)slice_count_byte(before, '\n');
        JobFact fact = *job;
        Request request = *job->request;
        fact.ref = ref;
        fact.start = time_under(records, attempt, "start_time");
        fact.at = time_under(records, attempt, "end_time");
        fact.placement = placement_of(traces, attempt, &request);
        fact.request = batch_request(traces, &request);
        if (fact.start.time != NO_TIME)
            fact.kind = fact.at.time != NO_TIME ? FACT_ENDED : FACT_RUNNING;
        else if (fact.at.time != NO_TIME)
            fact.kind = FACT_GONE;
        if (i + 1 == json_array_size(attempts))
            fact.status =
                names_add(traces->names, json_slice(json_object_get(records->record, "status")));
        batch_add_fact(traces, &fact);
    }
}

static bool read_log(void *state, Reading *reading) {
    Batch *traces = state;
    Names *names = reading->series->names;
    JsonRecords records = {.reading = reading};
    while (json_records_next(&records)) {
        const json_t *record = records.record;
        JobFact job =
            fact_of(FACT_KNOWN, names_add(names, json_slice(json_object_get(record, "jobid"))),
                    json_records_find(&records, "\"jobid\""));
        job.job_ref = job.ref;
        job.submitted = time_under(&records, record, "submitted_time").time;
        if (!job.job || job.submitted == NO_TIME) {
            series_malformed(reading->series, records.ref, "expected a jobid and a submitted_time");
            continue;
        }
        Request request = REQUEST_UNKNOWN;
        request.user = names_add(names, json_slice(json_object_get(record, "user")));
        request.job_class = names_add(names, json_slice(json_object_get(record, "vc")));
        job.request = batch_request(traces, &request);
        batch_add_fact(traces, &job);
        add_attempts(traces, &records, &job);
    }
    json_records_free(&records);
    traces->has_jobs = true;
    return true;
}

const Format FORMAT_PHILLY = {"philly", "Microsoft's Philly trace (cluster_job_log)", detect,
                              read_log};
