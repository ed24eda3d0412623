/* Grid Engine's accounting file: a line for each finished run, colon-separated or, from Open
 * Cluster Scheduler, as JSON. It counts GPUs at best. */
#include "parsers/batch/batch.h"
#include "parsers/batch/json_mend.h"
#include "parsers/input/fields.h"
#include "parsers/input/json_records.h"
#include "parsers/input/table.h"

typedef enum Column {
    QUEUE,
    HOST,
    OWNER = 3,
    JOB_NAME,
    JOB,
    SUBMITTED = 8,
    STARTED,
    ENDED,
    FAILED,
    EXIT_STATUS,
    WALL_CLOCK, /* It includes any suspension, so it cannot reveal one. */
    MAX_RSS = 16,
    PARALLEL = 33,
    SLOTS,
    TASK,
    CPU,
    CATEGORY = 39,
    PARALLEL_TASK = 41,
    MAX_VMEM,
    COLUMN_COUNT
} Column;

static const char *const JSON_KEYS[COLUMN_COUNT] = {[QUEUE] = "qname",
                                                    [HOST] = "hostname",
                                                    [OWNER] = "owner",
                                                    [JOB_NAME] = "job_name",
                                                    [JOB] = "job_number",
                                                    [SUBMITTED] = "submission_time",
                                                    [STARTED] = "start_time",
                                                    [ENDED] = "end_time",
                                                    [FAILED] = "failed",
                                                    [EXIT_STATUS] = "exit_status",
                                                    [WALL_CLOCK] = "ru_wallclock",
                                                    [MAX_RSS] = "ru_maxrss",
                                                    [PARALLEL] = "granted_pe",
                                                    [SLOTS] = "slots",
                                                    [TASK] = "task_number",
                                                    [CPU] = "cpu",
                                                    [CATEGORY] = "category",
                                                    [PARALLEL_TASK] = "pe_taskid",
                                                    [MAX_VMEM] = "maxvmem"};

/* Seconds, milliseconds or microseconds, told apart by size. */
static Stamp read_time(Slice text) {
    const int64_t least_milliseconds = 100000000000, least_microseconds = 100000000000000;
    int64_t value;
    if (!slice_to_int(text, &value) || value < least_milliseconds)
        return field_epoch(text);
    Time time = value < least_microseconds ? value : value / 1000;
    return time < LATEST_TIME ? (Stamp){time, 0, 0} : NO_STAMP;
}

static bool is_set(Slice text) {
    return text.length && !slice_is(text, "NONE");
}

static bool is_gpu_resource(Slice name) {
    return field_is_among(name,
                          "gpu|gpus|ngpu|ngpus|num_gpu|num_gpus|gpu_card|nvidia_gpu|cuda|nvgpu");
}

/* From `-l gpu=1,h_rt=60`. Each site names the resource itself, so a strange name is unknown. */
static int32_t gpus_asked(const Slice *columns) {
    Slice category = columns[CATEGORY], word, item, name, value;
    bool hinted = slice_contains(columns[QUEUE], "gpu");
    while (slice_take_word(&category, &word) && !slice_is(word, "-soft")) {
        if (!slice_is(word, "-l") || !slice_take_word(&category, &word))
            continue;
        while (slice_take_field(&word, ',', &item)) {
            if (!slice_cut(item, "=", &name, &value))
                continue;
            slice_cut(value, "(", &value, NULL);
            double count = field_number(value);
            if (is_gpu_resource(name) && count <= MAX_COUNT && count == floor(count))
                return (int32_t)count;
            hinted = hinted || slice_contains(name, "gpu") || is_gpu_resource(name);
        }
    }
    return hinted ? UNKNOWN_COUNT : 0;
}

static void describe(Batch *batch, const Slice *columns, JobFact *fact) {
    Names *names = batch->names;
    Request request = REQUEST_UNKNOWN;
    request.user = names_add(names, columns[OWNER]);
    request.name = names_add(names, columns[JOB_NAME]);
    request.job_class = names_add(names, columns[QUEUE]);
    request.gpus = gpus_asked(columns);
    /* A parallel job's line names only its first host, where it has at least one slot. */
    request.cpus = is_set(columns[PARALLEL]) ? 0 : MAX(field_count(columns[SLOTS]), 0);
    fact->request = batch_request(batch, &request);
    batch->hosts.shares.count = 0;
    HostShare *share = hosts_add(&batch->hosts, names, columns[HOST]);
    fact->placement.count = MAX(request.gpus, 0);
    if (share)
        share->gpus = fact->placement.count;
    fact->placement.nodes = hosts_list(&batch->hosts, names, request.gpus != UNKNOWN_COUNT);
}

static Name status_of(Names *names, const Slice *columns) {
    if (field_count(columns[FAILED]) > 0)
        return names_printf(names, "failed %d", field_count(columns[FAILED]));
    return slice_is(columns[EXIT_STATUS], "0")
               ? names_add_string(names, "completed")
               : names_printf(names, "exit %.*s", SLICE_ARG(columns[EXIT_STATUS]));
}

static bool has_numbers(const Slice *columns) {
    int64_t value;
    return slice_to_int(columns[JOB], &value) && slice_to_int(columns[SUBMITTED], &value) &&
           slice_to_int(columns[STARTED], &value) && slice_to_int(columns[ENDED], &value);
}

/* `last_end` is the latest end that this file has shown so far, or NO_TIME. */
static void add_run(Batch *batch, const Slice *columns, Ref ref, Time *last_end) {
    Names *names = batch->names;
    if (is_set(columns[PARALLEL_TASK])) /* its job has a line of its own */
        return;
    Name job =
        field_number(columns[TASK]) > 0
            ? names_printf(names, "%.*s.%.*s", SLICE_ARG(columns[JOB]), SLICE_ARG(columns[TASK]))
            : names_add(names, columns[JOB]);
    JobFact fact = fact_of(FACT_ENDED, job, ref);
    fact.submitted = read_time(columns[SUBMITTED]).time;
    fact.start = read_time(columns[STARTED]);
    fact.at = read_time(columns[ENDED]);
    if (fact.start.time == NO_TIME || fact.at.time == NO_TIME)
        fact.kind = fact.start.time == NO_TIME ? FACT_GONE : FACT_RUNNING;
    /* A job that failed before it began may have no time. Lines are written as jobs end. */
    if (fact.at.time != NO_TIME)
        *last_end = fact.at.time;
    else if (fact.kind == FACT_GONE && *last_end != NO_TIME)
        fact.at = (Stamp){MAX(*last_end, fact.submitted), 0, UNKNOWN_SLACK};
    fact.ran = field_number(columns[WALL_CLOCK]) > 0 && field_number(columns[CPU]) > 0;
    fact.status = status_of(names, columns);
    describe(batch, columns, &fact);
    batch_add_fact(batch, &fact);
    if (fact.kind != FACT_ENDED)
        return;
    batch_add_sample(batch, MEM_KB, NO_STAMP, field_number(columns[MAX_RSS]), NAN, ref);
    batch_add_sample(batch, VMEM_KB, NO_STAMP, field_number(columns[MAX_VMEM]) / 1024, NAN, ref);
    batch_add_sample(batch, CPU_S, NO_STAMP, field_number(columns[CPU]), NAN, ref);
}

static bool split_line(Slice line, Slice *columns) {
    return table_split_at(line, ':', columns, COLUMN_COUNT) >= COLUMN_COUNT && has_numbers(columns);
}

static bool is_record(Slice line) {
    Slice columns[COLUMN_COUNT];
    return split_line(line, columns);
}

static int detect_text(Slice head, const char *path) {
    return head_count(head, 20, is_record) ? 85 : 0;
}

static bool read_text(void *state, Reading *reading) {
    Slice columns[COLUMN_COUNT];
    Time last_end = NO_TIME;
    for (Slice line; reading_line(reading, &line);) {
        if (split_line(line, columns))
            add_run(state, columns, reading->ref, &last_end);
        else if (slice_trim(line).length && line.data[0] != '#')
            reading_malformed(reading,
                              "expected at least %d fields between colons, with a job number "
                              "in the 6th and times in the 9th to 11th",
                              COLUMN_COUNT);
    }
    batch_end_log(state, reading);
    return true;
}

static int detect_json(Slice head, const char *path) {
    return slice_contains(head, "\"job_number\"") && slice_contains(head, "\"qname\"") &&
                   slice_contains(head, "\"submission_time\"")
               ? 85
               : 0;
}

/* Usage figures stand one or two objects down. */
static const json_t *find_value(json_t *record, const char *key) {
    json_t *value = json_object_get(record, key), *usage = json_object_get(record, "usage"), *group;
    const char *name;
    value = value ? value : json_object_get(usage, key);
    json_object_foreach(usage, name, group) {
        value = value ? value : json_object_get(group, key);
    }
    return value;
}

static bool read_json(void *state, Reading *reading) {
    /* Its counters are unsigned 64-bit numbers, which Jansson cannot hold. */
    JsonRecords records = {.reading = reading, .mend = json_quote_values};
    Time last_end = NO_TIME;
    while (json_records_next(&records)) {
        Slice columns[COLUMN_COUNT] = {{0}};
        for (size_t i = 0; i < COLUMN_COUNT; i++)
            columns[i] = json_slice(JSON_KEYS[i] ? find_value(records.record, JSON_KEYS[i]) : NULL);
        if (has_numbers(columns))
            add_run(state, columns, records.ref, &last_end);
        else
            series_malformed(reading->series, records.ref,
                             "expected job_number, submission_time, start_time and end_time");
    }
    json_records_free(&records);
    batch_end_log(state, reading);
    return true;
}

static void reconcile(void *state, Reconciler *reconciler) {
    batch_emit(state, reconciler, SHARING_FORBIDDEN);
    batch_emit_coverage(reconciler, "Grid Engine");
    batch_emit_finished_only(reconciler, "it again once they have ended");
    emit_coverage(
        reconciler, "double-allocation", "checked", false,
        "Grid Engine's accounting names no GPU%s",
        batch_has_native_sizes(reconciler)
            ? ", so they are counted by gpu-overcommit"
            : "; give each host's GPU count in a native log (`node` events) for gpu-overcommit");
    batch_emit_balance(state);
    batch_emit_size_advice(state, "them in a native log (`node` events)");
}

static const Format TEXT = {"gridengine", "Grid Engine accounting file (SGE, Univa, Altair)",
                            detect_text, read_text};
static const Format JSON = {"gridengine-json", "Open Cluster Scheduler accounting.jsonl",
                            detect_json, read_json};
static const Format *const FORMATS[] = {&TEXT, &JSON, NULL};

const Parser parser_gridengine = {
    FORMATS, batch_create, batch_join, NULL, reconcile, batch_destroy, .scheduler = "Grid Engine"};
