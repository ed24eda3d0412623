/* This reads one event of a log in JSON or XML, where each event is an ad. */
#include "parsers/htcondor/job_event.h"

static void read_start(Condor *condor, const Record *record, JobEvent *event) {
    place_set_slot(condor, &event->run.place, record_string(record, "SlotName"));
    place_set_address(condor, &event->run.place, record_string(record, "ExecuteHost"));
    VEC_EACH (field, &record->fields) {
        Slice name = field_name(record, field);
        Ref ref = !record->json                            ? (Ref){record->ref.source, field->line}
                  : slice_is_nocase(name, "AvailableGPUs") ? record_ref(record, "AvailableGPUs")
                                                           : event->ref;
        job_event_slot_attribute(condor, event, name, field_value(record, field), ref);
    }
    RunFacts *run = &event->run;
    int32_t count = record_count(record, "GPUs", 0);
    if (run->gpus && count > run->gpu_count) {
        series_malformed(condor->series, run->gpus_ref, "AvailableGPUs lists only %d of %d GPUs",
                         run->gpu_count, count);
        run->gpus = NO_NAME;
        run->gpu_count = count;
    }
}

static void read_resources(Condor *condor, const Record *record, JobEvent *event) {
    RunFacts *run = &event->run;
    run->cpus = record_count(record, "Cpus", 0);
    run->mem_mb = record_count(record, "Memory", 0);
    run->gpu_count = record_count(record, "GPUs", run->cpus ? 0 : UNKNOWN_COUNT);
    run->asked_gpus = record_count(record, "RequestGPUs", run->gpu_count ? UNKNOWN_COUNT : 0);
    run_read_assigned_gpus(condor, run, record);
    run->exit.executed_s = record_count(record, "TimeExecuteUsage", UNKNOWN_COUNT);
    run->exit.busy_s = record_count(record, "TimeSlotBusyUsage", UNKNOWN_COUNT);
    run_read_exit_time(run, record);
    if (run->gpu_count > 0)
        run->figure = condor_read_figure(record);
    run->figure.has_own_line = true;
}

static void read_details(Condor *condor, const Record *record, JobEvent *event) {
    if (event->type == ULOG_SUBMIT) {
        place_set_address(condor, &event->run.place, record_string(record, "SubmitHost"));
        event->title = names_add(condor->names, record_string(record, "JobBatchName"));
    } else if (event->type == ULOG_EXECUTE) {
        read_start(condor, record, event);
    } else if (event->type == ULOG_GENERIC) {
        job_event_header(condor, event, record_string(record, "Info"));
    } else if (event->type == ULOG_IMAGE_SIZE) {
        event->resident_kb = record_number(record, "ResidentSetSize");
    } else if (event->type == ULOG_EVICTED || event->type == ULOG_TERMINATED) {
        read_resources(condor, record, event);
        event->failed = record_count(record, "ReturnValue", 1) != 0;
        event->run.outcome =
            (uint8_t)(record_is_true(record, "TerminatedAndRequeued")
                          ? RUN_RETRIED
                          : outcome_of_vacate_code(record_count(record, "ReasonCode", 0)));
    }
}

/* An event with job attributes bears the MyType of the event that caused it. */
static bool types_disagree(const Record *record, int64_t type) {
    static const char *const NAMES[] = {[ULOG_SUBMIT] = "SubmitEvent",
                                        [ULOG_EXECUTE] = "ExecuteEvent",
                                        [ULOG_EVICTED] = "JobEvictedEvent",
                                        [ULOG_TERMINATED] = "JobTerminatedEvent",
                                        [ULOG_IMAGE_SIZE] = "JobImageSizeEvent",
                                        [ULOG_ABORTED] = "JobAbortedEvent",
                                        [ULOG_HELD] = "JobHeldEvent"};
    Slice name = record_string(record, "MyType");
    for (size_t named = 0; named < COUNT_OF(NAMES); named++)
        if (NAMES[named] && slice_is(name, NAMES[named]))
            return type != (int64_t)named && type != ULOG_JOB_AD_INFORMATION;
    return false;
}

void condor_take_event_ad(Condor *condor, const Record *record) {
    Slice time = record_string(record, "EventTime");
    const int64_t numbers[3] = {record_count(record, "EventTypeNumber", -1),
                                record_count(record, "Cluster", -1),
                                record_count(record, "Proc", -1)};
    Civil civil;
    if (!civil_take_iso(&time, &civil) || numbers[0] < 0) {
        series_malformed(condor->series, record->ref,
                         "this event has no valid EventTime or EventTypeNumber");
        return;
    }
    if (types_disagree(record, numbers[0])) {
        series_malformed(condor->series, record->ref,
                         "this event's MyType and EventTypeNumber disagree");
        return;
    }
    JobEvent event;
    job_event_begin(condor, &event, record->reading, &civil, numbers);
    event.ref = record_ref(record, "EventTime");
    read_details(condor, record, &event);
    job_event_add(condor, &event);
}
