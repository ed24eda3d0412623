/* The server's accounting log: MM/DD/YYYY HH:MM:SS;TYPE;JOB;key=value ... */
#include "parsers/input/time_layout.h"
#include "parsers/pbs/pbs.h"

static const Caveat NODES_RELEASED = {"nodes-released",
                                      "it gave back some of its nodes before it ended"};

typedef struct LogLine {
    Civil stamp;
    char type;
    Slice id, body;
} LogLine;

static bool read_log_line(Slice line, LogLine *entry) {
    if (!civil_take_layout(&line, "%m/%d/%Y %T;", &entry->stamp) || line.length < 3 ||
        line.data[1] != ';')
        return false;
    entry->type = line.data[0];
    return slice_cut(slice_from(line, 2), ";", &entry->id, &entry->body) && entry->id.length;
}

static bool is_record(Slice line) {
    LogLine entry;
    return read_log_line(line, &entry);
}

static int detect(Slice head, const char *path) {
    return head_count(head, 20, is_record) ? 90 : 0;
}

/* PBS Pro quotes a value that holds blanks. */
static Slice take_value(Slice *body) {
    Slice value = {0};
    char quote = body->length ? body->data[0] : ' ';
    if ((quote == '"' || quote == '\'') && memchr(body->data + 1, quote, body->length - 1)) {
        *body = slice_from(*body, 1);
        slice_take_field(body, quote, &value);
    } else {
        slice_take_field(body, ' ', &value);
    }
    return value;
}

static void read_attributes(Slice body, Record *record) {
    for (Slice key; slice_take_field(&body, '=', &key);) {
        slice_cut_last(key, ' ', NULL, &key);
        Slice value = take_value(&body);
        Attribute attribute = pbs_attribute(key);
        if (attribute != ATTRIBUTE_COUNT) {
            record->values[attribute] = value;
            record->refs[attribute] = record->ref;
        }
    }
}

/* False for a record that is not about a job's life: reservations, licences, provisioning. */
static bool kind_of_type(char type, FactKind *kind) {
    static const struct {
        const char *types;
        FactKind kind;
    } KINDS[] = {{"S", FACT_RUNNING},   {"E", FACT_ENDED},    {"QaCTM", FACT_KNOWN},
                 {"DA", FACT_STOPPING}, {"R", FACT_REQUEUED}, {"z", FACT_SUSPENDED},
                 {"r", FACT_RESUMED},   {"suce", FACT_PLACED}};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (type && strchr(KINDS[i].types, type)) {
            *kind = KINDS[i].kind;
            return true;
        }
    return false;
}

static void add_record(Pbs *pbs, Reading *reading, const Record *record, JobFact *fact) {
    FactKind kind = fact->kind;
    bool closes = kind == FACT_ENDED || kind == FACT_REQUEUED;
    Stamp logged = fact->at, end = closes ? pbs_time(reading, record, ATTR_END) : NO_STAMP;
    fact->submitted = pbs_time(reading, record, ATTR_CREATED).time;
    if ((closes || kind == FACT_RUNNING) && !pbs_is_array(pbs, record->job))
        fact->start = pbs_time(reading, record, ATTR_START);
    if (fact->start.time != NO_TIME &&
        written_face(fact->start.time) + DAY < written_face(fact->submitted)) {
        reading_malformed(reading, "start= is long before ctime=; is the line cut short?");
        return;
    }
    if (end.time != NO_TIME) {
        series_clock_hint(pbs->series, record->ref, logged.time, end.time);
        fact->at = end;
    }
    if (kind == FACT_RUNNING && fact->start.time != NO_TIME) {
        /* A job that is started again may keep its first start, so only a prompt line is a hint. */
        if (field_count(record->values[ATTR_RUN_COUNT]) <= 1)
            series_clock_hint(pbs->series, record->ref, logged.time, fact->start.time);
        fact->at = NO_STAMP;
        fact->logged = true;
    }
    /* start=0 is a job that never ran, though it may name the hosts that it was offered. */
    if (fact->start.time == NO_TIME && (kind == FACT_ENDED || kind == FACT_RUNNING))
        fact->kind = kind == FACT_ENDED ? FACT_GONE : FACT_KNOWN;
    fact->status = kind == FACT_STOPPING ? names_add_string(pbs->names, "deleted")
                                         : pbs_exit_status(pbs, record);
    if (kind == FACT_PLACED)
        fact->caveat = &NODES_RELEASED;
    else
        pbs_describe(pbs, record, fact);
    batch_add_fact(pbs->batch, fact);
    if (closes && fact->start.time != NO_TIME)
        pbs_sample(pbs, record, NO_STAMP);
}

static bool read_log(void *state, Reading *reading) {
    Pbs *pbs = state;
    Time first = FOREVER, last = NO_TIME;
    for (Slice line; reading_line(reading, &line);) {
        LogLine entry;
        FactKind kind;
        if (!read_log_line(line, &entry)) {
            if (slice_trim(line).length)
                reading_malformed(reading, "expected 'MM/DD/YYYY HH:MM:SS;TYPE;JOB;...'");
            continue;
        }
        Stamp logged = reading_log_time(reading, &entry.stamp);
        first = MIN(first, logged.time);
        last = MAX(last, logged.time);
        if (!kind_of_type(entry.type, &kind))
            continue;
        Record record = {.job = names_add(pbs->names, entry.id), .ref = reading->ref};
        read_attributes(entry.body, &record);
        if (kind == FACT_RUNNING && !record.values[ATTR_START].length) {
            reading_malformed(reading, "this S record has no start=; is it cut short?");
            continue;
        }
        JobFact fact = fact_of(kind, record.job, record.ref);
        fact.at = logged;
        add_record(pbs, reading, &record, &fact);
    }
    batch_add_log_span(pbs->batch, reading->ref.source, first, last);
    return true;
}

const Format FORMAT_PBS_ACCOUNTING = {
    "pbs-accounting", "TORQUE, PBS Pro or OpenPBS accounting log (server_priv/accounting)", detect,
    read_log};
