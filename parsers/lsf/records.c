/* What each type of record in lsb.acct and lsb.events says of a job. */
#include "parsers/lsf/log.h"

enum { RUSAGE_FIELDS = 19 };
enum { TERM_PREEMPT = 1, TERM_FORCE_OWNER = 8, TERM_FORCE_ADMIN = 9, TERM_ZOMBIE = 19 };
/* These are the bits of a job's status. */
enum {
    PEND = 1,
    PSUSP = 2,
    RUN = 4,
    SSUSP = 8,
    USUSP = 16,
    EXIT = 32,
    DONE = 64,
    POST_DONE = 128,
    POST_ERROR = 256,
    WAIT = 512,
    REMOTE_UNKNOWN = 0x8000,
    UNKNOWN = 0x10000
};

static const Caveat RESIZED = {"resized", "it was resized, and accounting has only its last hosts",
                               UNLESS_START_LOGGED};
static const Caveat UNKNOWN_STATUS = {"unknown-record",
                                      "a record gives it a status that is not known", FROM_THEN,
                                      .imbalance = "a running job is given an unknown status"};

static const Caveat UNREADABLE = {"unknown-record", "a record that could not be read names it",
                                  FROM_THEN};

/* The index after the list whose length stands at `index`. */
static size_t after_list(const Log *log, size_t index) {
    int32_t count = field_count(field(log, index));
    return count == UNKNOWN_COUNT ? log->fields.count : index + 1 + (size_t)count;
}

static void reject_record(Log *log) {
    reading_malformed(log->reading, "this %.*s record is cut short, or its fields are out of place",
                      SLICE_ARG(field(log, TYPE)));
    JobFact fact =
        fact_of(FACT_REMARK, names_add(log->lsf->names, field(log, JOB_ID)), log->reading->ref);
    fact.at = log->time;
    fact.caveat = &UNREADABLE;
    if (fact.job)
        batch_add_fact(log->lsf, &fact);
}

/* Begins a fact. The array index is the last field that any record needs, so a line that lacks it
 * is cut short. */
static bool begin_fact(Log *log, FactKind kind, size_t index_at, JobFact *fact) {
    int64_t id, index = 0;
    if (!slice_to_int(field(log, JOB_ID), &id) ||
        (index_at && !slice_to_int(field(log, index_at), &index))) {
        reject_record(log);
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
    int32_t reason = status == DONE ? 0 : field_count(field(log, reason_at));
    fact->preempted = reason == TERM_PREEMPT;
    /* `bkill -r` removes a job without waiting for its processes. */
    fact->written_off =
        reason == TERM_FORCE_OWNER || reason == TERM_FORCE_ADMIN || reason == TERM_ZOMBIE;
    fact->status = names_add_string(log->lsf->names, status == DONE ? "done" : "exit");
}

/* The run time stands after lists whose layout differs from release to release, so it is found from
 * the effective requirements. */
static Duration run_time_in_tail(const Log *log, size_t tail) {
    enum { TO_RUN_TIME = 10 };
    for (size_t i = tail; i + TO_RUN_TIME < log->fields.count; i++)
        if (slice_starts(field(log, i), "select[")) {
            int64_t seconds;
            bool is_time = slice_to_int(field(log, i + TO_RUN_TIME), &seconds) && seconds >= 0 &&
                           seconds <= INT32_MAX;
            return is_time ? seconds * SECOND : UNKNOWN_DURATION;
        }
    return UNKNOWN_DURATION;
}

static void read_finish(Log *log) {
    enum { SUBMITTED = 7, STARTED = 10, USER, QUEUE, RESOURCES, ASKED_HOSTS = 22 };
    /* These count from the status, from the end of the usage figures, and from the array index. */
    enum {
        TO_NAME = 2,
        TO_RUSAGE = 4,
        TO_INDEX = 6,
        TO_MAX_MEM = 1,
        TO_EXIT_REASON = 9,
        TO_LAST_RESIZE = 21
    };
    size_t hosts = after_list(log, ASKED_HOSTS), status = after_list(log, hosts);
    size_t rusage = status + TO_RUSAGE, index = rusage + RUSAGE_FIELDS + TO_INDEX;
    JobFact fact;
    if (!begin_fact(log, FACT_ENDED, index, &fact))
        return;
    fact.submitted = field_epoch(field(log, SUBMITTED)).time;
    fact.start = field_epoch(field(log, STARTED));
    fact.kind = fact.start.time == NO_TIME ? FACT_GONE : FACT_ENDED;
    note_exit(log, field_count(field(log, status)), index + TO_EXIT_REASON, &fact);
    if (is_dated(fact.start)) {
        fact.wall_time = run_time_in_tail(log, index);
        /* A job that was never resized has its start here. */
        Time resized = field_epoch(field(log, index + TO_LAST_RESIZE)).time;
        fact.caveat = resized > fact.start.time + MINUTE ? &RESIZED : NULL;
    }
    fact.ran = field_count(field(log, status)) == DONE;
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
    case PSUSP:
        return FACT_REQUEUED;
    case SSUSP:
    case USUSP:
        return FACT_SUSPENDED;
    case RUN:
        return FACT_RESUMED;
    default:
        return FACT_REMARK;
    }
}

/* It is NULL for a job that is past its post-execution command, or waits its turn in a chunk. */
static const Caveat *caveat_of_status(int32_t status) {
    if (status == UNKNOWN_COUNT)
        return &UNKNOWN_STATUS;
    if (status & (UNKNOWN | REMOTE_UNKNOWN))
        return &LSF_HOST_UNREACHABLE;
    return status & (POST_DONE | POST_ERROR | WAIT) ? NULL : &UNKNOWN_STATUS;
}

static void read_status(Log *log) {
    enum { STATUS = 4, CPU_TIME = 7, ENDED, HAS_RUSAGE };
    int32_t status = field_count(field(log, STATUS));
    size_t index = HAS_RUSAGE + 2 + (slice_is(field(log, HAS_RUSAGE), "0") ? 0 : RUSAGE_FIELDS);
    FactKind kind = kind_of_status(status);
    JobFact fact;
    if (!begin_fact(log, kind, index, &fact))
        return;
    Stamp ended = field_epoch(field(log, ENDED));
    if (kind == FACT_ENDED) {
        fact.at = ended.time != NO_TIME ? ended : fact.at;
        fact.ran = status == DONE || field_number(field(log, CPU_TIME)) > 0;
        note_exit(log, status, index + 1, &fact);
    } else if (kind == FACT_REQUEUED) {
        fact.written_off = true;
    } else if (kind == FACT_REMARK) {
        fact.caveat = caveat_of_status(status);
    } else {
        fact.seen = fact.at.time;
    }
    if (kind != FACT_REMARK || fact.caveat)
        batch_add_fact(log->lsf, &fact);
}

static void read_requeue(Log *log) {
    JobFact fact;
    if (!begin_fact(log, FACT_REQUEUED, JOB_ID + 1, &fact))
        return;
    fact.written_off = true;
    batch_add_fact(log->lsf, &fact);
}

/* Preemption suspends a job through a signal, and may lend its GPUs before any JOB_STATUS. */
static void read_signal_action(Log *log) {
    enum { STATUS = 6, INDEX = 11 };
    JobFact fact;
    if (kind_of_status(field_count(field(log, STATUS))) == FACT_SUSPENDED &&
        begin_fact(log, FACT_SUSPENDED, INDEX, &fact))
        batch_add_fact(log->lsf, &fact);
}

static void add_remark(Log *log, size_t index_at, const Caveat *caveat) {
    JobFact fact;
    if (!begin_fact(log, FACT_REMARK, index_at, &fact))
        return;
    fact.caveat = caveat;
    batch_add_fact(log->lsf, &fact);
}

static void read_migration(Log *log) {
    add_remark(log, after_list(log, JOB_ID + 1) + 1, &LSF_MIGRATED);
}

static void read_resize(Log *log) {
    add_remark(log, JOB_ID + 1, &RESIZED);
}

static void read_growth(Log *log) {
    add_remark(log, JOB_ID + 1, &LSF_GREW);
}

static void read_release(Log *log) {
    enum { NOTIFY_COMMAND = 9, HOSTS };
    JobFact fact;
    if (!begin_fact(log, FACT_RELEASED, JOB_ID + 1, &fact))
        return;
    size_t end = after_list(log, HOSTS);
    bool is_whole = field_count(field(log, HOSTS)) > 0 && end <= log->fields.count;
    for (size_t i = HOSTS + 1; is_whole && i < end; i++)
        lsf_add_host(log->lsf, field(log, i));
    /* The job keeps the slots until its notification command has succeeded. */
    if (field(log, NOTIFY_COMMAND).length)
        fact.at.late = UNKNOWN_SLACK;
    lsf_add_release(log->lsf, &fact);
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
    enum { CLUSTER = 4 };
    batch_name_cluster(log->lsf, field(log, CLUSTER), log->reading->ref);
    Event event = event_at(EVENT_RESTART, log->time, log->reading->ref);
    batch_add_event(log->lsf, &event);
}

/* These say nothing about what a job holds, or nothing that a JOB_STATUS does not say too. */
static bool is_passed_over(Slice type) {
    return field_is_among(
        type,
        "JOB_START_ACCEPT|JOB_EXECUTE|JOB_CLEAN|JOB_SIGNAL|JOB_SWITCH|JOB_SWITCH2|JOB_MOVE|"
        "JOB_MODIFY|JOB_MODIFY2|JOB_FORWARD|JOB_ACCEPT|JOB_ACCEPTACK|JOB_FORCE|JOB_CHUNK|"
        "JOB_EXCEPTION|JOB_ATTR_SET|JOB_ATTA_DATA|JOB_MSG|JOB_MSG_ACK|JOB_RUN_RUSAGE|"
        "JOB_FINISH2|JOB_STATUS2|JOB_STARTLIMIT|JOB_PENDING_REASONS|JOB_FANOUT_INFO|"
        "JOB_PROVISION_START|JOB_PROVISION_END|JOB_RESIZE_NOTIFY_ACCEPT|JOB_RESIZE_NOTIFY_DONE|"
        "JOB_RESIZE_CANCEL|PRE_EXEC_START|CHKPNT|STATUS_ACK|UNFULFILL|MBD_UNFULFILL|MBD_DIE|"
        "SBD_UNREPORTED_STATUS|TASK_FINISH|LOAD_INDEX|LOG_SWITCH|QUEUE_CTRL|HOST_CTRL|HGHOST_CTRL|"
        "JGRP_ADD|JGRP_MOD|JGRP_CTRL|JGRP_STATUS|GRP_ADD|GRP_MOD|ADRSV_FINISH|EVENT_ADRSV_FINISH|"
        "SLA_RECOMPUTE|METRIC_LOG|END_OF_STREAM");
}

/* Most records begin with the job's id, and many go on with its array index. A remark on a job that
 * is not running does nothing, so a wrong guess is harmless. */
static void read_unknown(Log *log) {
    batch_warn_of_unknown(log->lsf, field(log, TYPE), log->reading->ref);
    int64_t number;
    if (!slice_to_int(field(log, JOB_ID), &number))
        return;
    add_remark(log, 0, &UNKNOWN_RECORD);
    if (slice_to_int(field(log, JOB_ID + 1), &number) && number > 0)
        add_remark(log, JOB_ID + 1, &UNKNOWN_RECORD);
}

void lsf_read_record(Log *log) {
    static const struct {
        const char *type;
        void (*read)(Log *log);
    } READERS[] = {{"JOB_FINISH", read_finish},
                   {"JOB_STATUS", read_status},
                   {"JOB_NEW", read_new},
                   {"JOB_START", read_start},
                   {"JOB_REQUEUE", read_requeue},
                   {"JOB_EXT_MSG", read_message},
                   {"JOB_SIGACT", read_signal_action},
                   {"MIG", read_migration},
                   {"JOB_RESIZE", read_resize},
                   {"JOB_RESIZE_RELEASE", read_release},
                   {"JOB_RESIZE_NOTIFY_START", read_growth},
                   {"MBD_START", read_restart}};
    for (size_t i = 0; i < COUNT_OF(READERS); i++)
        if (slice_is(field(log, TYPE), READERS[i].type)) {
            READERS[i].read(log);
            return;
        }
    if (!is_passed_over(field(log, TYPE)))
        read_unknown(log);
}
