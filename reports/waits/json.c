/* The result of `waits` as JSON. */
#include "reports/waits/report.h"

void waits_json_want(const WaitsReport *report, Quotes *quotes) {
    VEC_EACH (wait, &report->waits->waits)
        spans_want(report->waits, wait, quotes);
    VEC_EACH (unused, &report->unused->by_job)
        quotes_want(quotes, unused->ref);
}

void spans_json(const CheckReport *report, const Waits *waits, const JobWait *wait,
                JsonWriter *json) {
    WaitSpans spans = {0};
    wait_spans(waits, wait, &spans);
    jw_array(json, "spans");
    VEC_EACH (span, &spans) {
        jw_object(json, NULL);
        jw_time(json, "start", span->start);
        jw_time(json, "end", span->end);
        jw_string(json, "reason", reason_name(span->reason));
        jw_name(json, "scheduler_reason", report->history->names, span->own_reason);
        jw_known(json, "idle_gpus", span->idle_gpus, UNKNOWN_COUNT);
        jw_string(json, "message", span->message);
        evidence_json(report, "evidence", span->evidence, span->evidence_count, json);
        jw_end_object(json);
    }
    jw_end_array(json);
    vec_free(&spans);
}

static void write_wait(JsonWriter *json, const void *context, size_t index) {
    const WaitsReport *report = context;
    const Names *names = report->common->history->names;
    const JobWait *wait = &report->waits->waits.items[index];
    jw_object(json, NULL);
    jw_name(json, "job", names, wait->job);
    jw_known(json, "run", wait->run, 0);
    jw_name(json, "user", names, wait->user);
    jw_name(json, "account", names, wait->account);
    jw_known(json, "gpus", wait->gpus, UNKNOWN_COUNT);
    jw_time(json, "start", wait->start);
    jw_time(json, "end", wait->end);
    jw_string(json, "reason", reason_name(wait->reason));
    spans_json(report->common, report->waits, wait, json);
    jw_end_object(json);
}

static void write_idle_hours(const IdleTime *idle, JsonWriter *json) {
    jw_object(json, "idle_gpu_hours");
    for (int reason = 0; reason < REASON_COUNT; reason++)
        if (idle->hours_by_reason[reason] > 0)
            jw_double(json, reason_name(reason), hours_rounded(idle->hours_by_reason[reason]));
    jw_end_object(json);
}

static void write_ranking(const History *history, const char *key, const char *noun,
                          const IdleTimes *ranking, JsonWriter *json) {
    jw_array(json, key);
    VEC_EACH (idle, ranking) {
        jw_object(json, NULL);
        jw_name(json, noun, history->names, idle->name);
        write_idle_hours(idle, json);
        jw_string(json, "remedy", reason_remedy(history, idle_main_reason(idle)));
        jw_end_object(json);
    }
    jw_end_array(json);
}

static void write_reasons(const History *history, const Waits *waits, JsonWriter *json) {
    jw_object(json, "reasons");
    for (int reason = 0; reason < REASON_COUNT; reason++) {
        const ReasonTotal *total = &waits->totals[reason];
        if (!total->waits && total->waited_hours == 0)
            continue;
        jw_object(json, reason_name(reason));
        jw_int(json, "waits", (int64_t)total->waits);
        jw_double(json, "waited_hours", hours_rounded(total->waited_hours));
        jw_string(json, "remedy", reason_remedy(history, reason));
        jw_end_object(json);
    }
    jw_end_object(json);
}

static void write_unused_times(const CheckReport *report, const char *key, const UnusedTimes *times,
                               JsonWriter *json) {
    jw_array(json, key);
    VEC_EACH (unused, times) {
        jw_object(json, NULL);
        jw_name(json, "user", report->history->names, unused->user);
        jw_double(json, "gpu_hours", hours_rounded(unused->hours));
        jw_double(json, "measured_gpu_hours", hours_rounded(unused->measured_hours));
        if (unused->job) {
            jw_name(json, "job", report->history->names, unused->job);
            evidence_json(report, "evidence", &unused->ref, 1, json);
        }
        jw_end_object(json);
    }
    jw_end_array(json);
}

void waits_json(const WaitsReport *report, JsonWriter *json) {
    const History *history = report->common->history;
    const Waits *waits = report->waits;
    write_idle_hours(&waits->idle, json);
    write_reasons(history, waits, json);
    write_ranking(history, "nodes", "node", &waits->idle_by_node, json);
    write_ranking(history, "users", "user", &waits->idle_by_user, json);
    jw_object(json, "unused");
    jw_double(json, "gpu_hours", hours_rounded(report->unused->hours));
    jw_double(json, "measured_gpu_hours", hours_rounded(report->unused->measured_hours));
    write_unused_times(report->common, "jobs", &report->unused->by_job, json);
    write_unused_times(report->common, "users", &report->unused->by_user, json);
    jw_end_object(json);
    jw_int(json, "left_out", (int64_t)waits->left_out);
    jw_array(json, "waits");
    jw_items(json, waits->waits.count, write_wait, report);
    jw_end_array(json);
}
