/* lsb.acct and lsb.events: positional fields, with strings in double quotes. */
#include "parsers/lsf/lsf.h"

/* Fields count from 0 here, and from 1 in LSF's manual. */
enum { TYPE, VERSION, EVENT_TIME, JOB_ID, RUSAGE_FIELDS = 19, TERM_PREEMPT = 1 };
enum { PEND = 1, RUN = 4, SSUSP = 8, USUSP = 16, EXIT = 32, DONE = 64, UNKNOWN = 0x10000 };

typedef struct Submission {
    Time time;
    Request request;
    Ref ref;
} Submission;

typedef struct Log {
    Batch *lsf;
    Reading *reading;
    VEC(Slice) fields;
    Stamp time;
    VEC(Submission) submissions;
    Map submission_of_job; /* index + 1, by the id without an array index */
} Log;

static bool is_record(Slice line) {
    Slice type, version;
    return slice_take(&line, "\"") && slice_cut(line, "\" \"", &type, &line) && type.length &&
           type.data[0] >= 'A' && type.data[0] <= 'Z' && slice_cut(line, "\" ", &version, &line) &&
           !isnan(field_number(version)) && line.length && is_digit(line.data[0]);
}

static bool is_finish(Slice line) {
    return slice_starts(line, "\"JOB_FINISH\" ");
}

static int detect_acct(Slice head, const char *path) {
    return head_count(head, 200, is_finish) ? 91 : 0;
}

static int detect_events(Slice head, const char *path) {
    return head_count(head, 20, is_record) ? 90 : 0;
}

/* A doubled quote inside a string stays as it is. False if the line ends inside one. */
static bool split(Log *log, Slice line) {
    log->fields.count = 0;
    for (Slice word; (line = slice_trim(line)).length; vec_push(&log->fields, word)) {
        if (line.data[0] != '"') {
            slice_take_word(&line, &word);
            continue;
        }
        size_t end = 1;
        while (end < line.length &&
               (line.data[end] != '"' || slice_starts(slice_from(line, end), "\"\"")))
            end += line.data[end] == '"' ? 2 : 1;
        if (end >= line.length)
            return false;
        word = (Slice){line.data + 1, end - 1};
        line = slice_from(line, end + 1);
    }
    return true;
}

static Slice field(const Log *log, size_t index) {
    return index < log->fields.count ? log->fields.items[index] : SLICE("");
}

/* The index after the list whose length stands at `index`. */
static size_t after_list(const Log *log, size_t index) {
    int32_t count = field_count(field(log, index));
    return count == UNKNOWN_COUNT ? log->fields.count : index + 1 + (size_t)count;
}

/* Begins a fact. The array index is the last field that any record needs, so a line that lacks it
 * is cut short. */
static bool begin_fact(Log *log, FactKind kind, size_t index_at, JobFact *fact) {
    int64_t id, index = 0;
    if (!slice_to_int(field(log, JOB_ID), &id) ||
        (index_at && !slice_to_int(field(log, index_at), &index))) {
        reading_malformed(log->reading,
                          "this %.*s record is cut short, or its fields are out of place",
                          SLICE_ARG(field(log, TYPE)));
        return false;
    }
    Names *names = log->lsf->names;
    Name job = index > 0 ? names_printf(names, "%lld[%lld]", (long long)id, (long long)index)
                         : names_add(names, field(log, JOB_ID));
    *fact = fact_of(kind, job, log->reading->ref);
    fact->at = log->time;
    log->lsf->hosts.shares.count = 0;
    log->lsf->gpus.count = 0;
    return true;
}

static Request request_of(Log *log, size_t user, size_t queue, size_t name) {
    Names *names = log->lsf->names;
    Request request = REQUEST_UNKNOWN;
    request.user = names_add(names, field(log, user));
    request.job_class = names_add(names, field(log, queue));
    request.name = names_add(names, field(log, name));
    return request;
}

/* The effective requirements stand in a tail whose layout differs from release to release. */
static void describe_run(Log *log, Request request, size_t hosts_at, size_t tail, GpuNeed need,
                         JobFact *fact) {
    for (size_t i = hosts_at + 1; i < after_list(log, hosts_at); i++)
        lsf_add_host(log->lsf, field(log, i));
    for (size_t i = tail; i < log->fields.count; i++) {
        Slice text = field(log, i);
        if (text.length < 6)
            continue;
        if (slice_contains(text, "["))
            lsf_read_resources(text, &need);
        if (slice_starts(text, "num=") && slice_contains(text, "j_exclusive="))
            lsf_read_gpu_request(text, true, &need);
    }
    lsf_describe(log->lsf, request, &need, fact);
}

static void note_exit(Log *log, int32_t status, size_t reason_at, JobFact *fact) {
    fact->preempted = status != DONE && field_count(field(log, reason_at)) == TERM_PREEMPT;
    fact->status = names_add_string(log->lsf->names, status == DONE ? "done" : "exit");
}

static void read_finish(Log *log) {
    enum { SUBMITTED = 7, STARTED = 10, USER, QUEUE, RESOURCES, ASKED_HOSTS = 22 };
    /* These count from the status, from the end of the usage figures, and from the array index. */
    enum { TO_NAME = 2, TO_RUSAGE = 4, TO_INDEX = 6, TO_MAX_MEM = 1, TO_EXIT_REASON = 9 };
    size_t hosts = after_list(log, ASKED_HOSTS), status = after_list(log, hosts);
    size_t rusage = status + TO_RUSAGE, index = rusage + RUSAGE_FIELDS + TO_INDEX;
    JobFact fact;
    if (!begin_fact(log, FACT_ENDED, index, &fact))
        return;
    fact.submitted = field_epoch(field(log, SUBMITTED)).time;
    fact.start = field_epoch(field(log, STARTED));
    fact.kind = fact.start.time == NO_TIME ? FACT_GONE : FACT_ENDED;
    note_exit(log, field_count(field(log, status)), index + TO_EXIT_REASON, &fact);
    GpuNeed need = {0};
    lsf_read_resources(field(log, RESOURCES), &need);
    describe_run(log, request_of(log, USER, QUEUE, status + TO_NAME), hosts, index, need, &fact);
    Batch *batch = log->lsf;
    batch_add_fact(batch, &fact);
    batch_add_sample(batch, MEM_KB, NO_STAMP, field_number(field(log, index + TO_MAX_MEM)), NAN,
                     fact.ref);
    batch_add_sample(batch, CPU_S, NO_STAMP,
                     field_number(field(log, rusage)) + field_number(field(log, rusage + 1)), NAN,
                     fact.ref);
}

static void read_new(Log *log) {
    enum { SUBMITTED = 7, USER = 13, QUEUE = 28, ASKED_HOSTS = 38 };
    size_t name = after_list(log, ASKED_HOSTS) + 2;
    JobFact fact;
    if (!begin_fact(log, FACT_KNOWN, name < log->fields.count ? 0 : log->fields.count, &fact))
        return;
    Submission submission = {field_epoch(field(log, SUBMITTED)).time,
                             request_of(log, USER, QUEUE, name), fact.ref};
    vec_push(&log->submissions, submission);
    *map_slot(&log->submission_of_job, fact.job) = (uint32_t)log->submissions.count;
    fact.submitted = submission.time;
    fact.request = batch_request(log->lsf, &submission.request);
    /* name[1-9] makes an array, of which only the members are jobs. */
    if (!slice_contains(field(log, name), "["))
        batch_add_fact(log->lsf, &fact);
}

static void read_start(Log *log) {
    enum { HOSTS = 8 };
    size_t index = after_list(log, HOSTS) + 4;
    JobFact fact;
    if (!begin_fact(log, FACT_RUNNING, index, &fact))
        return;
    uint32_t known =
        map_get(&log->submission_of_job, names_find(log->lsf->names, field(log, JOB_ID)));
    Submission submission =
        known ? log->submissions.items[known - 1] : (Submission){NO_TIME, REQUEST_UNKNOWN};
    fact.submitted = submission.time;
    fact.job_ref = submission.ref;
    fact.start = log->time;
    fact.at = NO_STAMP;
    fact.logged = true;
    describe_run(log, submission.request, HOSTS, index, (GpuNeed){0}, &fact);
    batch_add_fact(log->lsf, &fact);
}

static FactKind kind_of_status(int32_t status) {
    switch (status) {
    case DONE:
    case EXIT:
        return FACT_ENDED;
    case PEND:
        return FACT_REQUEUED;
    case SSUSP:
    case USUSP:
        return FACT_SUSPENDED;
    case RUN:
        return FACT_RESUMED;
    default:
        return FACT_PLACED;
    }
}

static void read_status(Log *log) {
    enum { STATUS = 4, ENDED = 8, HAS_RUSAGE };
    int32_t status = field_count(field(log, STATUS));
    size_t index = HAS_RUSAGE + 2 + (slice_is(field(log, HAS_RUSAGE), "0") ? 0 : RUSAGE_FIELDS);
    FactKind kind = kind_of_status(status);
    JobFact fact;
    if (!begin_fact(log, kind, index, &fact) || (kind == FACT_PLACED && status != UNKNOWN))
        return;
    Stamp ended = field_epoch(field(log, ENDED));
    if (kind == FACT_ENDED) {
        fact.at = ended.time != NO_TIME ? ended : fact.at;
        note_exit(log, status, index + 1, &fact);
    }
    fact.caveat = status == UNKNOWN ? &LSF_HOST_UNREACHABLE : NULL;
    batch_add_fact(log->lsf, &fact);
}

static void read_requeue(Log *log) {
    JobFact fact;
    if (begin_fact(log, FACT_REQUEUED, JOB_ID + 1, &fact))
        batch_add_fact(log->lsf, &fact);
}

static void read_message(Log *log) {
    JobFact fact;
    GpuNeed need = {0};
    if (!begin_fact(log, FACT_PLACED, JOB_ID + 1, &fact))
        return;
    for (size_t i = JOB_ID + 2; i < log->fields.count; i++)
        if (lsf_read_gpu_message(log->lsf, field(log, i), &need)) {
            fact.sharing = (uint8_t)need.sharing;
            fact.placement.gpus = gpu_list_name(&log->lsf->gpus, log->lsf->names, false);
            batch_add_fact(log->lsf, &fact);
            return;
        }
}

static void read_restart(Log *log) {
    Event event = event_at(EVENT_RESTART, log->time, log->reading->ref);
    batch_add_event(log->lsf, &event);
}

static void read_record(Log *log) {
    static const struct {
        const char *type;
        void (*read)(Log *log);
    } READERS[] = {{"JOB_FINISH", read_finish},   {"JOB_STATUS", read_status},
                   {"JOB_NEW", read_new},         {"JOB_START", read_start},
                   {"JOB_REQUEUE", read_requeue}, {"JOB_EXT_MSG", read_message},
                   {"MBD_START", read_restart}};
    for (size_t i = 0; i < COUNT_OF(READERS); i++)
        if (slice_is(field(log, TYPE), READERS[i].type))
            READERS[i].read(log);
}

static bool read_log(void *state, Reading *reading) {
    Log log = {.lsf = state, .reading = reading};
    Time first = FOREVER, last = NO_TIME;
    for (Slice line; reading_line(reading, &line);) {
        if (!slice_trim(line).length || line.data[0] == '#')
            continue;
        bool whole = is_record(line) && split(&log, line);
        log.time = whole ? field_epoch(field(&log, EVENT_TIME)) : NO_STAMP;
        if (log.time.time == NO_TIME) {
            reading_malformed(reading,
                              "expected '\"TYPE\" \"VERSION\" TIME ...' with closed quotes");
            continue;
        }
        first = MIN(first, log.time.time);
        last = MAX(last, log.time.time);
        read_record(&log);
    }
    if (reading->format == &FORMAT_LSB_EVENTS) {
        batch_add_log_span(log.lsf, reading->ref.source, first, last);
        log.lsf->has_live_jobs = true;
    }
    vec_free(&log.fields);
    vec_free(&log.submissions);
    map_free(&log.submission_of_job);
    return true;
}

const Format FORMAT_LSB_ACCT = {"lsb-acct", "LSF accounting log (lsb.acct)", detect_acct, read_log};
const Format FORMAT_LSB_EVENTS = {"lsb-events", "LSF event log (lsb.events)", detect_events,
                                  read_log};
