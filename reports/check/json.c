/* The result of `check` as JSON, with the findings and evidence that other results share. */
#include "reports/check/report.h"

#include "case/impact.h"
#include "replay/engine/replay.h"

static void write_sources(const History *history, JsonWriter *json) {
    jw_array(json, "sources");
    VEC_EACH (source, &history->sources) {
        jw_object(json, NULL);
        jw_string(json, "path", source->path);
        jw_string(json, "format", source->format);
        const char *default_zone = source->format ? "UTC" : NULL;
        jw_string(json, "tz", source->zone ? source->zone : default_zone);
        jw_known(json, "year", source->year, 0);
        jw_int(json, "lines", (int64_t)source->lines);
        jw_int(json, "malformed", (int64_t)source->malformed);
        jw_string(json, "problem", source->problem);
        jw_end_object(json);
    }
    jw_end_array(json);
}

static void write_coverage(const CheckResult *checked, JsonWriter *json) {
    jw_array(json, "coverage");
    for (int check = 0; check < CHECK_COUNT; check++) {
        jw_object(json, NULL);
        jw_string(json, "check", check_name(check));
        jw_string(json, "status", coverage_name(checked->coverage[check].status));
        jw_string(json, "reason", checked->coverage[check].reason);
        jw_int(json, "runs_covered", (int64_t)checked->coverage[check].runs_covered);
        jw_int(json, "runs", (int64_t)checked->coverage[check].runs);
        jw_end_object(json);
    }
    jw_end_array(json);
}

void evidence_json(const CheckReport *report, const char *key, const Ref *refs, size_t count,
                   JsonWriter *json) {
    jw_array(json, key);
    for (const Ref *ref = refs; count--; ref++) {
        if (!ref->source)
            continue;
        jw_object(json, NULL);
        jw_string(json, "path", report->history->sources.items[ref->source - 1].path);
        jw_int(json, "line", ref->line);
        jw_string(json, "text", quotes_text(report->quotes, *ref));
        jw_end_object(json);
    }
    jw_end_array(json);
}

void finding_json(const CheckReport *report, const Finding *finding, JsonWriter *json) {
    const Names *names = report->history->names;
    jw_object(json, NULL);
    jw_int(json, "id", (int64_t)finding_id(report->checked, finding));
    jw_string(json, "key", finding_key(finding).text);
    jw_string(json, "check", check_name(finding->check));
    jw_string(json, "confidence", finding_confidence(finding));
    if (report->diff)
        jw_bool(json, "new", !baseline_knows(report->diff->baseline, finding));
    jw_array(json, "jobs");
    for (size_t i = 0; i < finding->party_count; i++)
        jw_name(json, NULL, names, finding->parties[i].job);
    jw_end_array(json);
    jw_array(json, "runs");
    for (size_t i = 0; i < finding->party_count; i++)
        jw_known(json, NULL, finding->parties[i].run, 0);
    jw_end_array(json);
    jw_array(json, "users");
    for (size_t i = 0; i < finding->party_count; i++)
        if (party_brings_user(finding, i))
            jw_name(json, NULL, names, finding->parties[i].user);
    jw_end_array(json);
    jw_double(json, "gpu_hours", hours_rounded(finding->gpu_hours));
    jw_name(json, "node", names, finding->node);
    jw_name(json, "gpu", names, finding->gpu);
    jw_time(json, "start", finding->start);
    jw_time(json, "end", finding->end);
    jw_name(json, "cause", names, finding->cause);
    jw_string(json, "message", finding->message);
    jw_string(json, "explanation", finding->explanation);
    evidence_json(report, "evidence", finding->evidence, finding->evidence_count, json);
    jw_end_object(json);
}

static void write_baseline_diff(const BaselineDiff *diff, JsonWriter *json) {
    jw_object(json, "baseline");
    jw_string(json, "path", diff->baseline->path);
    jw_string(json, "verdict", replay_verdict_name(diff->added.verdict));
    jw_string(json, "why_unknown", diff->added.why_unknown);
    jw_int(json, "new", (int64_t)diff->added.findings.count);
    jw_int(json, "known", (int64_t)diff->known);
    jw_int(json, "gone", (int64_t)diff->gone);
    jw_array(json, "gone_by_cause");
    VEC_EACH (gone, &diff->gone_by_cause) {
        jw_object(json, NULL);
        jw_string(json, "check", check_name(gone->check));
        jw_string(json, "cause", gone->cause);
        jw_int(json, "gone", (int64_t)gone->count);
        jw_string(json, "situation", gone->situation);
        jw_int(json, "occasions", (int64_t)gone->occasions);
        jw_end_object(json);
    }
    jw_end_array(json);
    jw_end_object(json);
}

static void write_finding(JsonWriter *json, const void *context, size_t index) {
    const CheckReport *report = context;
    finding_json(report, &report->checked->findings.items[index], json);
}

void check_json(const CheckReport *report, JsonWriter *json) {
    const CheckResult *checked = report->checked;
    jw_string(json, "verdict", verdict_name(checked->verdict));
    jw_string(json, "why_unknown", checked->why_unknown);
    if (report->diff)
        write_baseline_diff(report->diff, json);
    write_sources(report->history, json);
    jw_object(json, "totals");
    jw_int(json, "jobs", (int64_t)checked->totals.jobs);
    jw_int(json, "runs", (int64_t)checked->totals.runs);
    jw_int(json, "gpus", (int64_t)checked->gpus);
    jw_end_object(json);
    write_coverage(checked, json);
    if (report->quotes) {
        impact_json(report, json);
        advisories_json(report, json);
    }
    jw_array(json, "findings");
    jw_items(json, checked->findings.count, write_finding, report);
    jw_end_array(json);
}
