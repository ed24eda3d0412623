/* A job ad. The same attributes mean different things in history, epoch_history, startd_history
 * and condor_q, and many linger from an earlier run. */
#include "parsers/htcondor/job_event.h"

enum {
    STATUS_RUNNING = 2,
    STATUS_REMOVED = 3,
    STATUS_COMPLETED = 4,
    STATUS_SENDING = 6,
    STATUS_SUSPENDED = 7
};

/* By stock intervals, news of a run takes this long to pass the startd, starter and shadow. */
#define QUEUE_LAG (25 * MINUTE)

bool job_attribute_varies(Slice name) {
    /* clang-format off */
    static const char *const VARYING[] = {
        "Activation*", "Args", "Arguments", "AssignedGPUs", "AutoCluster*", "Badput*", "Block*",
        "Bytes*", "Chirp*", "ClusterId", "Committed*", "CompletionDate", "CondorScratchDir",
        "CpusProvisioned", "CpusUsage", "Cumulative*", "CurrentHosts", "DAG*", "DiskProvisioned",
        "DiskUsage*", "EnteredCurrentStatus", "Env", "Environment", "Epoch*", "Err",
        "ExecutableSize*", "Exit*", "FirstJobMatchDate", "GlobalJobId", "GPUsAverageUsage",
        "GPUsMemoryUsage", "GPUsProvisioned", "GPUsUsage", "Hold*", "ImageSize*", "In",
        "InitialWaitDuration", "Iwd", "JobBatch*", "JobCurrent*", "JobDuration", "JobFinished*",
        "JobLastStartDate", "JobPid", "JobRunCount", "JobStartDate", "JobState", "JobStatus",
        "JobSubmitFile", "Last*", "MachineAttr*", "MemoryProvisioned", "MemoryUsage", "MyAddress",
        "NumCkpts*", "NumHolds*", "NumJob*", "NumPids", "NumRestarts", "NumShadow*",
        "NumSystemHolds", "NumVacates*", "Out", "ProcId", "PublicClaimId", "QDate", "Recent*",
        "ReleaseReason", "Remote*", "RemoveReason", "ResidentSetSize*", "RunInstanceID",
        "ScratchDir*", "ServerTime", "Shadow*", "Startd*", "Starter*", "StatsLifetime", "ToE",
        "TotalS*", "Transfer*", "UserLog", "Vacate*", "_condor_*", NULL};
    /* clang-format on */
    return name_is_listed(name, VARYING);
}

/* A request that follows the job's past use is taken to be what the slot gave. */
static void settle_request(const Record *record, const char *asked, const char *given, Text *text) {
    if (isnan(record_number(record, asked)) && record_find(record, asked) &&
        record_find(record, given))
        text_printf(text, "%s = %.*s\n", asked, SLICE_ARG(record_text(record, given)));
}

/* The attributes that a match could rest on. Jobs of one kind share the text. */
static Name keep_ad(Condor *condor, const Record *record) {
    Text *text = &condor->text;
    text->count = 0;
    record_spell(record, job_attribute_varies, text);
    settle_request(record, "RequestDisk", "DiskProvisioned", text);
    settle_request(record, "RequestMemory", "MemoryProvisioned", text);
    return names_add(&condor->texts, text_slice(text));
}

Figure condor_read_figure(const Record *record) {
    const char *name = record_find(record, "GPUsAverageUsage")  ? "GPUsAverageUsage"
                       : record_find(record, "GPUsUsage")       ? "GPUsUsage"
                       : record_find(record, "GPUsMemoryUsage") ? "GPUsMemoryUsage"
                                                                : "AssignedGPUs";
    bool has_usage = record_find(record, "GPUsAverageUsage") || record_find(record, "GPUsUsage");
    double value = has_usage ? record_number(record, name) : NAN,
           memory = record_number(record, "GPUsMemoryUsage");
    return (Figure){.value = value,
                    .presence = isnan(value) ? ABSENT : EXACT,
                    .memory_mb = (float)memory,
                    .memory_presence = !isnan(memory)                           ? EXACT
                                       : record_find(record, "GPUsMemoryUsage") ? ABSENT
                                                                                : UNSEEN,
                    .ref = record_ref(record, name)};
}

/* Whether an attribute that it lacks is undefined, and not just left out by a projection. */
static bool is_whole(const Record *record) {
    return record_find(record, "JobUniverse") && record_find(record, "Requirements");
}

static int32_t asked_gpus(const Record *record) {
    bool none = is_whole(record) && !record_find(record, "RequestGPUs");
    return record_count(record, "RequestGPUs", none ? 0 : UNKNOWN_COUNT);
}

static Witness witness_of(const Record *record) {
    int status = record_count(record, "JobStatus", 0);
    if (record_find(record, "EpochWriteDate") || slice_contains(record->banner, "RunInstanceI"))
        return BY_EPOCH;
    if (record_find(record, "BadputCausedByPreemption") ||
        (status == STATUS_COMPLETED && record_find(record, "JobPid") &&
         record_find(record, "RemoteHost")))
        return BY_STARTD_HISTORY;
    bool running =
        status == STATUS_RUNNING || status == STATUS_SENDING || status == STATUS_SUSPENDED;
    return running ? BY_QUEUE : BY_HISTORY;
}

static void set_start(Account *run, const Record *record, const char *name) {
    run->start = stamp_of_seconds(record_time(record, name));
    run->start_ref = record_ref(record, name);
    run->seen = run->start.time;
}

/* False if the attribute is absent, or is left from an earlier run. */
static bool set_end(Account *run, const Record *record, const char *name, Outcome outcome) {
    Time time = record_time(record, name);
    if (time == NO_TIME || time < run->start.time)
        return false;
    run->end = stamp_of_seconds(time);
    run->end_ref = record_ref(record, name);
    run->outcome = (uint8_t)outcome;
    return true;
}

static Outcome eviction_of(const Record *record) {
    return outcome_of_vacate_code(record_count(record, "VacateReasonCode", 0));
}

static void read_startd_run(Account *run, const Record *record) {
    bool preempted = slice_is(record_text(record, "BadputCausedByPreemption"), "true");
    set_start(run, record, "JobStartDate");
    set_end(run, record, "CompletionDate", preempted ? RUN_PREEMPTED : RUN_OVER);
    run->number += record_find(record, "NumJobStarts") != NULL;
}

static void read_epoch_end(Account *run, const Record *record) {
    bool evicted = record_time(record, "LastVacateTime") > run->start.time;
    Slice clock;
    int64_t seconds;
    if (set_end(run, record, "EpochWriteDate", evicted ? eviction_of(record) : RUN_OVER))
        return;
    if (slice_cut(record->banner, "CurrentTime=", NULL, &clock) &&
        slice_take_int(&clock, &seconds) && time_from_epoch(seconds, &run->end.time)) {
        run->end = stamp_of_seconds(MAX(run->end.time, run->start.time));
        run->end_ref = record->reading->ref;
        run->outcome = RUN_OVER;
    }
}

/* A job that left the queue may have waited long after its last run. */
static void read_last_end(Account *run, const Record *record) {
    bool was_running = record_count(record, "LastJobStatus", 0) == STATUS_RUNNING;
    if (set_end(run, record, "CompletionDate", RUN_EXITED) ||
        set_end(run, record, "LastVacateTime", eviction_of(record)) ||
        !set_end(run, record, "EnteredCurrentStatus", RUN_OVER) || was_running)
        return;
    run->end = (Stamp){run->start.time, 0, slack_of(run->end.time + SECOND - run->start.time)};
}

static void allow_for_disconnection(Account *run, const Record *record) {
    Time lost = record_time(record, "JobDisconnectedDate"),
         heard = MAX(record_time(record, "LastJobLeaseRenewal"), run->start.time);
    /* A run that ends in good order renews its lease with its last update. */
    bool silent = record_find(record, "LastJobLeaseRenewal") && is_known(run->end) &&
                  run->end.time - heard > MINUTE;
    if ((lost < heard && !silent) || run->outcome == RUN_EXITED)
        return;
    if (!is_known(run->end)) {
        run->seen = heard;
        run->lost_at = lost;
        return;
    }
    lost = lost >= heard ? MIN(lost, run->end.time) : run->end.time;
    run->end = lost_between(heard, lost, run->end.time);
    run->outcome = run->outcome == RUN_OVER ? RUN_LOST : run->outcome;
}

static Time polled_at(const Record *record) {
    Time server = record_time(record, "ServerTime");
    if (server != NO_TIME && record->poll.time)
        load_clock_hint(record->reading->load, record->ref, record->poll.time, server);
    return server != NO_TIME || !record->poll.time ? server : record->poll.time;
}

static void read_poll(Condor *condor, Account *run, const Record *record) {
    Time now = polled_at(record);
    double usage = record_number(record, "GPUsAverageUsage");
    run->seen = MAX(run->seen, now);
    run->poll = record->poll.time;
    condor_reach(condor, record->ref.source, run->seen);
    if (now != NO_TIME && !isnan(usage))
        vec_push(&condor->glimpses, (Glimpse){run->job, GAUGE_JOB_USAGE, now, usage,
                                              .ref = record_ref(record, "GPUsAverageUsage")});
}

/* False if the ad shows no run. */
static bool read_times(Condor *condor, Account *run, const Record *record) {
    Time executing = record_time(record, "JobCurrentStartExecutingDate");
    run->activated = record_time(record, "JobCurrentStartDate");
    if (run->witness == BY_STARTD_HISTORY) {
        read_startd_run(run, record);
        return is_known(run->start);
    }
    bool executed = executing != NO_TIME && executing >= run->activated;
    /* Without that date, a whole ad describes an attempt that failed before the job began. */
    if (!executed && run->witness != BY_QUEUE &&
        (executing != NO_TIME || (is_whole(record) && !run->number)))
        return false;
    set_start(run, record, executed ? "JobCurrentStartExecutingDate" : "JobCurrentStartDate");
    if (!is_known(run->start))
        return false;
    if (run->witness == BY_QUEUE)
        read_poll(condor, run, record);
    else if (run->witness == BY_EPOCH)
        read_epoch_end(run, record);
    else
        read_last_end(run, record);
    allow_for_disconnection(run, record);
    return true;
}

static void read_run(Condor *condor, const Record *record, uint32_t index, Witness witness) {
    Account run = account_of(index, witness);
    run.number = (uint32_t)record_count(record, "NumJobStarts", 0);
    if (!read_times(condor, &run, record))
        return;
    Slice slot = record_string(record, "RemoteHost");
    place_set_slot(condor, &run.place,
                   slot.length ? slot : record_string(record, "LastRemoteHost"));
    place_set_address(condor, &run.place, record_string(record, "StartdIpAddr"));
    run.asked_gpus = asked_gpus(record);
    run.gpu_count = record_count(record, "GPUsProvisioned", run.asked_gpus ? UNKNOWN_COUNT : 0);
    account_set_gpus(condor, &run, record_string(record, "AssignedGPUs"),
                     record_ref(record, "AssignedGPUs"));
    run.cpus = record_count(record, "CpusProvisioned", record_count(record, "RequestCpus", 0));
    run.mem_mb =
        record_count(record, "MemoryProvisioned", record_count(record, "RequestMemory", 0));
    bool settled = witness != BY_QUEUE || run.seen - run.start.time > QUEUE_LAG;
    if (settled && run.gpu_count && (is_whole(record) || record_find(record, "GPUsAverageUsage")))
        run.figure = condor_read_figure(record);
    run.figure.interim = witness == BY_QUEUE;
    run.number = settled ? run.number : 0;
    if (record_find(record, "Requirements")) {
        run.ad = condor->jobs.items[index].ad;
        run.ad_ref = condor->jobs.items[index].ad_ref;
    }
    condor_add_account(condor, &run);
}

static void read_job_end(Condor *condor, CondorJob *job, const Record *record) {
    int status = record_count(record, "JobStatus", 0);
    const char *name = record_time(record, "CompletionDate") != NO_TIME ? "CompletionDate"
                                                                        : "EnteredCurrentStatus";
    job->starts = MAX(job->starts, record_count(record, "NumJobStarts", 0));
    job->wall_time = MAX(job->wall_time, record_count(record, "RemoteWallClockTime", 0) * SECOND);
    if ((status != STATUS_REMOVED && status != STATUS_COMPLETED) || is_known(job->end))
        return;
    bool failed = record_count(record, "ExitCode", 0) ||
                  slice_is(record_text(record, "ExitBySignal"), "true");
    job->end = stamp_of_seconds(record_time(record, name));
    job->end_ref = record_ref(record, name);
    job->status = names_add_string(condor->names, status == STATUS_REMOVED ? "removed"
                                                  : failed                 ? "failed"
                                                                           : "completed");
}

static void read_request(Condor *condor, CondorJob *job, const Record *record) {
    Time submitted = record_time(record, "QDate");
    Slice group = record_string(record, "AccountingGroup");
    Name user = condor_user(condor, group.length ? group : record_string(record, "Owner")),
         title = names_add(condor->names, record_string(record, "JobBatchName"));
    job->user = user ? user : job->user;
    job->title = title ? title : job->title;
    if (submitted != NO_TIME && (!is_known(job->submitted) || job->submit_is_local)) {
        job->submitted = stamp_of_seconds(submitted);
        job->submit_ref = record_ref(record, "QDate");
        job->submit_is_local = false;
    }
    if (asked_gpus(record) != UNKNOWN_COUNT)
        job->asked_gpus = asked_gpus(record);
    if (job->asked_gpus == 0 || !record_find(record, "Requirements"))
        return;
    bool ranks = record_find(record, "Rank") && isnan(record_number(record, "Rank"));
    job->ad = keep_ad(condor, record);
    job->ad_ref = record_ref(record, ranks                                ? "Rank"
                                     : record_find(record, "RequireGPUs") ? "RequireGPUs"
                                                                          : "Requirements");
}

/* epoch_history also holds ads about shadows and file transfers. */
static bool is_about_a_run(const Record *record) {
    Slice type = record_string(record, "EpochAdType"), banner = record->banner, word;
    if (!type.length && slice_take(&banner, "***") && slice_take_word(&banner, &word) &&
        slice_contains(banner, "RunInstanceI") && !slice_contains(word, "="))
        type = word;
    return !type.length || slice_is(type, "EPOCH");
}

void condor_take_job_ad(Condor *condor, const Record *record) {
    int32_t cluster = record_count(record, "ClusterId", -1),
            proc = record_count(record, "ProcId", -1);
    if (!is_about_a_run(record))
        return;
    if (cluster < 0 || proc < 0) {
        load_malformed(condor->load, record->ref, "this ad has no ClusterId and ProcId");
        return;
    }
    Birth birth = {condor_schedd(condor, record_string(record, "GlobalJobId")),
                   record_time(record, "QDate")};
    uint32_t index = condor_job_born(condor, condor_job_id(condor, cluster, proc), birth);
    Witness witness = witness_of(record);
    read_request(condor, &condor->jobs.items[index], record);
    if (witness == BY_HISTORY)
        read_job_end(condor, &condor->jobs.items[index], record);
    read_run(condor, record, index, witness);
}
