/* Usage for programs: JSON and CSV. */
#include "reports/escape.h"
#include "reports/usage/report.h"

static void write_identity(JsonWriter *json, const Names *names, const UsageSeries *series) {
    jw_name(json, "metric", names, series->metric);
    jw_known(json, "run", series->run, 0);
    jw_name(json, "node", names, series->node);
    jw_name(json, "gpu", names, series->gpu);
}

static void write_source(JsonWriter *json, const History *history, Ref ref) {
    bool known = ref.source && ref.source <= history->sources.count;
    jw_string(json, "path", known ? history->sources.items[ref.source - 1].path : NULL);
    jw_double(json, "line", known ? (double)ref.line : NAN);
}

static void write_samples(JsonWriter *json, const History *history, const UsageSeries *series) {
    VEC_EACH (point, &series->points) {
        jw_object(json, NULL);
        jw_time(json, "time", point->time);
        write_identity(json, history->names, series);
        jw_double(json, "value", point->value);
        write_source(json, history, point->ref);
        jw_end_object(json);
    }
}

static void write_bound(JsonWriter *json, const UsageBound *bound) {
    jw_object(json, NULL);
    jw_string(json, "kind", bound->kind);
    jw_double(json, "value", bound->value);
    jw_time(json, "last_below", bound->last_below);
    jw_time(json, "passed", bound->passed);
    jw_time(json, "forecast", bound->forecast);
    jw_end_object(json);
}

/* Six digits, so that the last bits of a sum do not differ from machine to machine. */
static double rounded(double value) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.6g", value);
    return strtod(digits, NULL);
}

static void write_series(JsonWriter *json, const Names *names, const UsageSeries *series) {
    jw_object(json, NULL);
    write_identity(json, names, series);
    jw_int(json, "samples", (int64_t)series->points.count);
    jw_bool(json, "attributed", series->attributed);
    jw_bool(json, "assumed", series->assumed);
    jw_bool(json, "high_water", series->high_water);
    jw_double(json, "peak", series->peak.value);
    jw_time(json, "peak_time", series->peak.time);
    jw_double(json, "mean", rounded(series->mean));
    jw_double(json, "growth_per_minute", rounded(series->growth));
    jw_bool(json, "steady", series->steady);
    jw_array(json, "bounds");
    for (size_t i = 0; i < series->bound_count; i++)
        write_bound(json, &series->bounds[i]);
    jw_end_array(json);
    jw_end_object(json);
}

static void write_run(JsonWriter *json, const Names *names, const UsageRun *run) {
    jw_object(json, NULL);
    jw_known(json, "run", run->number, 0);
    jw_time(json, "start", run->start);
    jw_time(json, "end", run->end);
    jw_name(json, "status", names, run->status);
    jw_end_object(json);
}

static void write_figure(JsonWriter *json, const History *history, const Event *figure) {
    const Detail *detail = event_detail(figure);
    jw_object(json, NULL);
    jw_time(json, "time", figure->time);
    jw_known(json, "run", figure->run, 0);
    jw_name(json, "metric", history->names, detail->metric);
    jw_double(json, "reported", detail->value);
    jw_double(json, "slot", detail->reference);
    jw_double(json, "estimate", detail->estimate);
    write_source(json, history, figure->ref);
    jw_end_object(json);
}

void usage_json(const JobUsage *usage, const History *history, JsonWriter *json) {
    jw_name(json, "job", usage->names, usage->job);
    jw_array(json, "runs");
    VEC_EACH (run, &usage->runs)
        write_run(json, usage->names, run);
    jw_end_array(json);
    jw_array(json, "series");
    VEC_EACH (series, &usage->series)
        write_series(json, usage->names, series);
    jw_end_array(json);
    jw_array(json, "figures");
    VEC_EACH (figure, &usage->figures)
        write_figure(json, history, *figure);
    jw_end_array(json);
    jw_int(json, "shared_samples", (int64_t)usage->shared_samples);
    jw_array(json, "samples");
    VEC_EACH (series, &usage->series)
        write_samples(json, history, series);
    jw_end_array(json);
}

static void add_cell(Text *row, const char *text) {
    text_add_char(row, ',');
    size_t first = row->count;
    text_add_csv(row, slice_of(text));
    for (size_t i = first; i < row->count; i++)
        if ((uint8_t)row->items[i] < 0x20 || row->items[i] == 0x7f)
            row->items[i] = ' ';
}

static void add_bound_cell(Text *row, const UsageSeries *series, bool request) {
    text_add_char(row, ',');
    for (size_t i = 0; i < series->bound_count; i++)
        if ((strcmp(series->bounds[i].kind, "request") == 0) == request)
            text_add_double(row, series->bounds[i].value);
}

static void add_row(Text *row, const JobUsage *usage, const UsageSeries *series,
                    const UsagePoint *point) {
    text_add_string(row, time_iso(point->time).text);
    add_cell(row, names_text(usage->names, usage->job));
    text_add_char(row, ',');
    if (series->run)
        text_add_int(row, series->run);
    add_cell(row, names_text(usage->names, series->node));
    add_cell(row, names_text(usage->names, series->gpu));
    add_cell(row, names_text(usage->names, series->metric));
    text_add_char(row, ',');
    text_add_double(row, point->value);
    add_bound_cell(row, series, true);
    add_bound_cell(row, series, false);
    text_add_char(row, '\n');
}

void usage_csv(const JobUsage *usage, FILE *file) {
    fputs("time,job,run,node,gpu,metric,value,request,limit\n", file);
    Text row = {0};
    VEC_EACH (series, &usage->series)
        VEC_EACH (point, &series->points) {
            row.count = 0;
            add_row(&row, usage, series, point);
            fwrite(row.items, 1, row.count, file);
        }
    vec_free(&row);
}
