/* dcgm-exporter's metrics, as it serves them or as Prometheus answers a query. Their pod labels say
 * who was given a GPU, not whose process is on it. */
#include "parsers/input/fields.h"
#include "parsers/input/json_records.h"
#include "parsers/input/poll_stamp.h"
#include "parsers/kubernetes/objects.h"

static const struct {
    const char *field, *metric;
    double scale;
} METRICS[] = {{"DCGM_FI_DEV_GPU_UTIL", "gpu_util", 0.01},
               {"DCGM_FI_DEV_FB_USED", "gpu_mem_kb", 1024}};

/* It gives the first of the labels that has a value. */
static Slice first_label(Slice labels, const char *keys) {
    Slice rest = slice_of(keys), value;
    for (Slice key; slice_take_field(&rest, '|', &key);)
        if (labels_find(labels, key, &value) && value.length)
            return value;
    return SLICE("");
}

/* Prometheus labels a series with the exporter's own pod, and renames the exporter's labels. */
static Name pod_of(Names *names, Slice labels) {
    Slice space = first_label(labels, "exported_namespace|namespace|pod_namespace");
    Slice pod = first_label(labels, "exported_pod|pod|pod_name");
    if (!pod.length || slice_contains(pod, "dcgm-exporter"))
        return NO_NAME;
    return names_printf(names, "%.*s/%.*s", SLICE_ARG(space), (int)pod.length, pod.data);
}

static void add_sample(ObjectReader *reader, Slice field, Slice labels, Stamp at, double value) {
    Names *names = reader->names;
    size_t row = 0;
    while (row < COUNT_OF(METRICS) && !slice_is(field, METRICS[row].field))
        row++;
    if (row == COUNT_OF(METRICS) || isnan(value))
        return;
    Slice uuid = first_label(labels, "UUID"), instance = first_label(labels, "GPU_I_ID");
    GpuReport report = {at, reader->ref, names_add(names, first_label(labels, "pod_uid")),
                        pod_of(names, labels), names_add(names, uuid)};
    if (instance.length) /* Each MIG instance is a GPU of its own to the scheduler. */
        report.id = names_printf(names, "%.*s-mig-%.*s", SLICE_ARG(uuid), SLICE_ARG(instance));
    report.host = names_add(names, first_label(labels, "Hostname|hostname"));
    report.index = names_add(names, first_label(labels, "gpu"));
    report.batch_job = names_add(names, first_label(labels, "hpc_job"));
    report.metric = names_add_string(names, METRICS[row].metric);
    report.value = value * METRICS[row].scale;
    vec_push(&reader->facts->reports, report);
}

static Stamp stamp_of_epoch(double epoch_ms) {
    return epoch_ms >= 1 && epoch_ms <= (double)LATEST_TIME ? (Stamp){(Time)epoch_ms} : NO_STAMP;
}

/* It takes KEY="VALUE",...} and writes the labels as labels_read does. */
static bool take_labels(Slice *line, Text *labels) {
    labels->count = 0;
    for (Slice key, value; !slice_take(line, "}"); slice_take(line, ",")) {
        if (!slice_take_field(line, '=', &key) || !slice_take(line, "\"") ||
            !slice_take_field(line, '"', &value))
            return false;
        text_add_field(labels, slice_trim(key), '=');
        text_add_field(labels, value, '\n');
    }
    return true;
}

static bool is_sample(Slice line) {
    return slice_starts(line, "DCGM_") && slice_contains(line, "{");
}

static void read_served(ObjectReader *reader) {
    Reading *reading = reader->reading;
    Stamp poll = NO_STAMP;
    for (Slice line, field, value, time; reading_line(reading, &line);) {
        if (poll_stamp_read(reading, line, &poll) || !is_sample(line))
            continue;
        slice_take_field(&line, '{', &field);
        if (!take_labels(&line, &reader->scratch) || !slice_take_word(&line, &value)) {
            reading_malformed(reading, "this sample of %.*s is cut short", SLICE_ARG(field));
            continue;
        }
        reader->ref = reading->ref;
        add_sample(reader, field, text_slice(&reader->scratch),
                   slice_take_word(&line, &time) ? stamp_of_epoch(field_number(time)) : poll,
                   field_number(value));
    }
}

/* A point is [SECONDS, "VALUE"]. */
static void read_point(ObjectReader *reader, Slice field, Slice labels, Dom point) {
    DomCursor part = dom_cursor(point);
    double seconds;
    if (dom_next(&part) && dom_number(part.value, &seconds) && dom_next(&part))
        add_sample(reader, field, labels, stamp_of_epoch(round(seconds * SECOND)),
                   field_number(dom_text(part.value)));
}

static void read_queried(ObjectReader *reader) {
    JsonRecords records = {reader->reading};
    while (json_records_next_text(&records)) {
        Dom answer;
        reader->ref = records.ref;
        const char *problem = dom_parse(reader->parser, text_slice(&records.text), &answer);
        if (problem)
            series_malformed(reader->reading->series, records.ref, "not valid JSON: %s", problem);
        DOM_EACH (series, dom_get(dom_get(answer, "data"), "result")) {
            Dom metric = dom_get(series.value, "metric");
            Slice field = dom_get_text(metric, "__name__");
            Slice labels =
                names_slice(reader->names, labels_read(reader->names, &reader->scratch, metric));
            read_point(reader, field, labels, dom_get(series.value, "value"));
            DOM_EACH (point, dom_get(series.value, "values"))
                read_point(reader, field, labels, point.value);
        }
    }
    json_records_free(&records);
}

static bool is_query_result(Slice head) {
    return slice_contains(head, "\"resultType\":") && slice_contains(head, "\"DCGM_FI_");
}

static bool read_metrics(void *facts, Reading *reading) {
    ObjectReader reader = object_reader_open(facts, reading);
    reading->series->dates_runs_in_utc = false;
    if (is_query_result(reading->rest))
        read_queried(&reader);
    else
        read_served(&reader);
    object_reader_close(&reader);
    return true;
}

static int detect(Slice head, const char *path) {
    return is_query_result(head) || head_count(head, 200, is_sample) ? 88 : 0;
}

const Format kubernetes_dcgm_format = {"dcgm-exporter",
                                       "dcgm-exporter's metrics, polled or from a Prometheus query",
                                       detect, read_metrics};
