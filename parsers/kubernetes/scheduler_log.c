/* kube-scheduler's log, as klog text or JSON. It names pods without their UIDs, and knows neither
 * devices nor ends. */
#include "parsers/input/fields.h"
#include "parsers/input/time_layout.h"
#include "parsers/kubernetes/objects.h"

/* One line. Its values are in `json` or else in `pairs`. */
typedef struct Entry {
    Stamp at;
    Slice message, pairs;
    Dom json;
} Entry;

static Slice pair_value(Slice pairs, const char *wanted) {
    for (Slice key, value; slice_take_field(&pairs, '=', &key);) {
        if (!slice_take_quoted(&pairs, &value) && !slice_take_word(&pairs, &value))
            break;
        if (slice_is(slice_trim(key), wanted))
            return value;
    }
    return SLICE("");
}

/* In JSON, a pod or node is an object with its name. */
static Name value_of(ObjectReader *reader, const Entry *entry, const char *key) {
    if (!dom_exists(entry->json))
        return names_add(reader->names, pair_value(entry->pairs, key));
    Dom value = dom_member(entry->json, slice_of(key));
    return dom_has_items(value) ? object_name(reader, value) : object_word(reader, value);
}

static bool found_one_node(const Entry *entry) {
    return slice_is(pair_value(entry->pairs, "feasibleNodes"), "1") ||
           resource_amount(dom_get(entry->json, "feasibleNodes")) == 1;
}

static void read_entry(ObjectReader *reader, const Entry *entry) {
    Kubernetes *facts = reader->facts;
    Remark remark = {entry->at, reader->reading->ref};
    if (slice_is(entry->message, "Successfully bound pod to node")) {
        remark.kind = REMARK_BOUND;
        remark.name = value_of(reader, entry, "pod");
        remark.node = value_of(reader, entry, "node");
        remark.had_no_choice = found_one_node(entry);
    } else if (slice_starts(entry->message, "Unable to schedule pod; no fit")) {
        remark.kind = REMARK_UNSCHEDULABLE;
        remark.name = value_of(reader, entry, "pod");
        remark.text = value_of(reader, entry, "err");
    } else if (slice_is(entry->message, "Preemptor Pod preempted victim Pod")) {
        remark.kind = REMARK_PREEMPTED;
        remark.name = value_of(reader, entry, "victim");
        remark.text = value_of(reader, entry, "preemptor");
    } else if (slice_is(entry->message, "Starting Kubernetes Scheduler")) {
        vec_push(&facts->scheduler_starts, (SchedulerStart){entry->at, remark.ref});
        facts->release = value_of(reader, entry, "version");
    }
    if (remark.name)
        vec_push(&facts->remarks, remark);
}

/* It takes I1227 12:15:02.000350 69 preemption.go:199] and the blank after it. */
static bool take_header(Slice *line, Civil *civil) {
    Slice rest = slice_from(*line, 1);
    return line->length && line->data[0] && strchr("IWEF", line->data[0]) &&
           civil_take_layout(&rest, "%m%d %T", civil) && slice_cut(rest, "] ", NULL, line);
}

static void read_text_line(ObjectReader *reader, Slice line) {
    Civil civil;
    Entry entry = {0};
    /* A value may go on for many lines, and Go's own messages have no header. */
    if (!take_header(&line, &civil))
        return;
    entry.at = reading_log_time(reader->reading, &civil);
    if (slice_take_quoted(&line, &entry.message)) {
        entry.pairs = line;
        read_entry(reader, &entry);
    }
}

static void read_json_line(ObjectReader *reader, Slice line) {
    Entry entry = {0};
    double epoch_ms;
    const char *problem = dom_parse(reader->parser, line, &entry.json);
    if (problem) {
        reading_malformed(reader->reading, "not valid JSON: %s", problem);
    } else if (!dom_number(dom_get(entry.json, "ts"), &epoch_ms) || epoch_ms < 1 ||
               epoch_ms > (double)LATEST_TIME) {
        reading_malformed(reader->reading, "this line has no time in `ts`");
    } else {
        entry.at = (Stamp){(Time)epoch_ms};
        entry.message = dom_get_text(entry.json, "msg");
        read_entry(reader, &entry);
    }
}

static bool read_log(void *facts, Reading *reading) {
    ObjectReader reader = object_reader_open(facts, reading);
    reading->series->dates_runs_in_utc = false;
    for (Slice line; reading_line(reading, &line);)
        if (slice_starts(line, "{"))
            read_json_line(&reader, line);
        else
            read_text_line(&reader, line);
    object_reader_close(&reader);
    return true;
}

static bool is_of_scheduler(Slice line) {
    Slice rest = line;
    Civil civil;
    if (!slice_starts(line, "{\"ts\":") && !take_header(&rest, &civil))
        return false;
    return slice_contains(line, "schedule_one.go:") || slice_contains(line, "preemption.go:") ||
           slice_contains(line, "Starting Kubernetes Scheduler") ||
           slice_contains(line, "the scheduler starts to work");
}

static int detect(Slice head, const char *path) {
    return head_count(head, 2000, is_of_scheduler) ? 90 : 0;
}

const Format kubernetes_scheduler_format = {
    "kube-scheduler", "kube-scheduler's log, as klog text or JSON", detect, read_log};
