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

static Placement placement_of(Traces *traces, Names *names, const json_t *attempt,
                              Request *request) {
    const json_t *hosts = json_object_get(attempt, "detail"), *host, *gpu;
    size_t i, k;
    traces->text.count = 0;
    json_array_foreach(hosts, i, host) {
        json_array_foreach(json_object_get(host, "gpus"), k, gpu) {
            gpu_list_add(&traces->text, json_slice(json_object_get(host, "ip")), json_slice(gpu));
        }
    }
    Name gpus = gpu_list_name(&traces->text, names, false);
    /* The trace has no request: what a job was given stands for it. */
    request->gpus = gpus ? (int32_t)names_list(names, gpus).count : UNKNOWN_COUNT;
    request->nodes = (int32_t)json_array_size(hosts);
    return (Placement){.gpus = gpus};
}

static void claim_attempts(Traces *traces, JsonRecords *records, const Claim *job) {
    const json_t *attempts = json_object_get(records->record, "attempts"), *attempt;
    Slice text = text_slice(&records->text), before;
    Ref ref = records->ref;
    size_t i;
    json_array_foreach(attempts, i, attempt) {
        if (slice_cut(text, "\"start_time\"", &before, &text))
            ref.line += (uint32_t)slice_count_byte(before, '\n');
        Claim claim = *job;
        Request request = *job->request;
        claim.ref = ref;
        claim.start = time_under(records, attempt, "start_time");
        claim.at = time_under(records, attempt, "end_time");
        claim.placement = placement_of(traces, records->reading->series->names, attempt, &request);
        claim.request = runs_request(traces->runs, &request);
        if (claim.start.time != NO_TIME)
            claim.kind = claim.at.time != NO_TIME ? CLAIM_ENDED : CLAIM_RUNNING;
        else if (claim.at.time != NO_TIME)
            claim.kind = CLAIM_GONE;
        if (i + 1 == json_array_size(attempts))
            claim.status = names_add(records->reading->series->names,
                                     json_slice(json_object_get(records->record, "status")));
        runs_claim(traces->runs, &claim);
    }
}

static bool read_log(void *state, Reading *reading) {
    Traces *traces = state;
    Names *names = reading->series->names;
    JsonRecords records = {.reading = reading};
    while (json_records_next(&records)) {
        const json_t *record = records.record;
        Claim job =
            claim_of(CLAIM_KNOWN, names_add(names, json_slice(json_object_get(record, "jobid"))),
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
        job.request = runs_request(traces->runs, &request);
        runs_claim(traces->runs, &job);
        claim_attempts(traces, &records, &job);
    }
    json_records_free(&records);
    traces->has_philly = true;
    return true;
}

const Format FORMAT_PHILLY = {"philly", "Microsoft's Philly trace (cluster_job_log)", detect,
                              read_log};
