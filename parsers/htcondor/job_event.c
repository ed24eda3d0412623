/* This pairs one file's start and end events into run facts. An end whose start is in another file
 * is kept on its own, for reconcile.c to place. */
#include "parsers/htcondor/job_event.h"

static bool is_about_a_startd(const JobEvent *event) {
    return event->type >= ULOG_STARTD_FIRST && event->type <= ULOG_STARTD_LAST;
}

static void note_in_extent(Condor *condor, const Reading *reading, const JobEvent *event) {
    FileExtent *extent = condor_extend_file(condor, event->ref, event->at.time);
    if (!known(extent->first_event)) {
        extent->first_event = moment_of(event->at, event->ref);
        extent->continues_rotation = reading->carries_on;
        extent->malformed_at_first_event = reading->source->malformed;
    }
    extent->loses_lines = reading->source->malformed > extent->malformed_at_first_event;
    if (!reading->source->malformed)
        extent->last_sound_event = moment_of(event->at, event->ref);
    if (event->type != ULOG_GENERIC)
        extent_count_record(extent, event->ref, event->id && event->type <= ULOG_LAST_KNOWN);
}

void job_event_begin(Condor *condor, JobEvent *event, Reading *reading, const Civil *time,
                     const int64_t numbers[3]) {
    int64_t type = numbers[0], cluster = numbers[1], proc = numbers[2];
    *event =
        (JobEvent){.type = (int)MIN(MAX(type, -1), INT32_MAX),
                   .id = cluster < 0 || proc < 0 ? NO_NAME : condor_job_id(condor, cluster, proc),
                   .at = reading_log_time(reading, time),
                   .local_time = !time->has_offset,
                   .ref = reading->ref,
                   .run = run_facts_of(0, FROM_EVENT_LOG)};
    note_in_extent(condor, reading, event);
    reading->series->dates_runs_in_utc |= time->has_offset;
}

/* { GPUs_GPU_1a2b3c4d, ... } names each GPU's ad after its id, with _ for -. */
static void read_given_gpus(Condor *condor, JobEvent *event, Slice list, Ref ref) {
    Text *ids = &condor->ids;
    ids->count = 0;
    if (!slice_take(&list, "{") || !slice_cut(list, "}", &list, NULL)) {
        series_malformed(condor->series, ref, "AvailableGPUs is not a whole list");
        return;
    }
    for (Slice item; slice_take_field(&list, ',', &item);)
        if (slice_cut(slice_trim(item), "_", NULL, &item))
            text_add_item(ids, item);
    VEC_EACH (c, ids)
        *c = *c == '_' ? '-' : *c;
    run_set_gpus(condor, &event->run, text_slice(ids), ref);
}

static void read_size(Slice value, int32_t *size) {
    int64_t number;
    if (slice_to_int(value, &number) && number >= 0 && number < INT32_MAX)
        *size = (int32_t)number;
}

/* Asking also registers the GPUs in the list's order, which is the order that `explain` shows. */
static bool gpus_are_described(Condor *condor, const RunFacts *run) {
    NameList ids = names_list(condor->names, run->gpus);
    for (size_t i = 0; i < ids.count; i++)
        if (!condor_device(condor, run->place.host, ids.items[i])->properties)
            return false;
    return ids.count;
}

void job_event_slot_attribute(Condor *condor, JobEvent *event, Slice name, Slice value, Ref ref) {
    RunFacts *run = &event->run;
    if (slice_is_nocase(name, "AvailableGPUs"))
        read_given_gpus(condor, event, value, ref);
    else if (slice_is(name, "Cpus"))
        read_size(value, &run->cpus);
    else if (slice_is(name, "Memory"))
        read_size(value, &run->mem_mb);
    else if (slice_is_nocase(name, "GPUs") && !run->gpus)
        read_size(value, &run->gpu_count);
    else if (slice_is_nocase(slice_first(name, 5), "GPUs_") && slice_starts(value, "[") &&
             !gpus_are_described(condor, run))
        condor_describe_device(condor, run->place.host, value, ref);
}

void job_event_header(Condor *condor, const JobEvent *event, Slice text) {
    int64_t seconds;
    Time created;
    if (!slice_cut(text, "Global JobLog: ctime=", NULL, &text))
        return;
    condor->has_global_log = condor_extent(condor, event->ref.source)->is_global_log = true;
    /* A rotated log's header is written again, with a later stamp and a count of its events. */
    if (slice_take_int(&text, &seconds) && time_from_epoch(seconds, &created) &&
        event->local_time && slice_contains(text, " events=0 "))
        series_clock_hint(condor->series, event->ref, event->at.time, created);
}

Outcome outcome_of_vacate_code(int64_t code) {
    enum { USER_HOLD = 1, FIRST_VACATE_CODE = 1000, USER_VACATE = 1022, USER_REMOVE = 1023 };
    if (code == USER_VACATE)
        return RUN_VACATED;
    if (code == USER_REMOVE)
        return RUN_REMOVED;
    return code >= USER_HOLD && code < FIRST_VACATE_CODE ? RUN_HELD : RUN_EVICTED;
}

static void add_state_change(Condor *condor, uint32_t job, StateChangeKind kind,
                             const JobEvent *event) {
    vec_push(&condor->state_changes, (StateChange){job, kind, event->at, event->ref});
}

static void add_submission(Condor *condor, const JobEvent *event) {
    const Place *place = &event->run.place;
    Name schedd = place->host_is_bare
                      ? NO_NAME
                      : condor_schedd(condor, names_slice(condor->names, place->host));
    uint32_t index =
        condor_job_of_origin(condor, event->id, (JobOrigin){schedd, event->at.time, true});
    CondorJob *job = &condor->jobs.items[index];
    job->source = event->ref.source;
    job->title = job->title ? job->title : event->title;
    job_note_submission(job, event->at, event->ref, event->local_time);
    if (event->local_time)
        add_state_change(condor, index, CHANGE_SUBMITTED, event);
}

/* This gives the job's latest run in this file, or NULL. */
static RunFacts *latest_run(Condor *condor, const CondorJob *job, const JobEvent *event) {
    RunFacts *run = job->open ? &condor->run_facts.items[job->open - 1] : NULL;
    bool here = run && (run->start_ref.source == event->ref.source ||
                        run->end_ref.source == event->ref.source);
    return here && run->source_kind == FROM_EVENT_LOG ? run : NULL;
}

static void add_start(Condor *condor, uint32_t job, JobEvent *event) {
    RunFacts *run = &event->run;
    run->job = job;
    run->start = event->at;
    run->start_ref = event->ref;
    run->local_time = event->local_time;
    run->seen = event->at.time;
    run->seen_ref = event->ref;
    if (run->cpus && run->gpu_count == UNKNOWN_COUNT)
        run->gpu_count = 0;
    condor_add_run(condor, run);
}

static void close_run(RunFacts *run, const JobEvent *event, Outcome outcome) {
    const RunFacts *logged = &event->run;
    /* An end with a table of resources was reported by the run itself. */
    bool lost = run->seen != NO_TIME && !logged->cpus && (run->lost_at || outcome == RUN_LOST);
    run->end = event->at;
    run->given_up = lost;
    run->end_is_order = event->type == ULOG_ABORTED || event->type == ULOG_HELD;
    run->exit = logged->exit;
    run->end_ref = event->ref;
    run->outcome = (uint8_t)(lost ? RUN_LOST : outcome);
    run->figure = logged->figure;
    run->asked_gpus = logged->asked_gpus;
    run->cpus = run->cpus ? run->cpus : logged->cpus;
    run->mem_mb = run->mem_mb ? run->mem_mb : logged->mem_mb;
    if (logged->gpus && logged->gpus != run->gpus) {
        run->gpus = logged->gpus;
        run->gpus_ref = logged->gpus_ref;
    }
    if (logged->gpus || (!run->gpus && logged->gpu_count != UNKNOWN_COUNT))
        run->gpu_count = logged->gpu_count;
}

/* Its start may be in another file, or lost, or this may be a copy of an earlier run's end. */
static void add_lone_end(Condor *condor, uint32_t job, const JobEvent *event, Outcome outcome) {
    RunFacts ending = run_facts_of(job, FROM_EVENT_LOG);
    close_run(&ending, event, outcome);
    condor_add_run(condor, &ending);
}

static void add_end(Condor *condor, uint32_t job, const JobEvent *event, Outcome outcome) {
    RunFacts *run = latest_run(condor, &condor->jobs.items[job], event);
    bool has_table = event->run.cpus != 0;
    if (!run) {
        add_lone_end(condor, job, event, outcome);
        return;
    }
    if (event->at.time < run->start.time) {
        uint32_t open = condor->jobs.items[job].open;
        add_lone_end(condor, job, event, outcome);
        condor->jobs.items[job].open = open;
    } else if (!is_dated(run->end)) {
        if (run_ends_on_other_gpus(condor->names, run, &event->run))
            vec_push(&condor->flaws, (Flaw){FLAW_OTHER_GPUS, job, event->at.time, event->ref});
        close_run(run, event, outcome);
    } else if (has_table && event->at.time == run->end.time) {
        /* Where copies of a log were joined, it is the first copy of an event that is torn. */
        close_run(run, event, MAX(run->outcome, outcome));
    } else if (event->at.time - run->end.time <= 2 * SECOND) {
        /* A hold or removal follows the eviction that it caused, which may give no reason. */
        run->outcome = run->outcome == RUN_EVICTED ? MAX(run->outcome, outcome) : run->outcome;
    } else if (has_table && run->outcome != RUN_EXITED) {
        add_lone_end(condor, job, event, outcome);
    }
}

static void end_job(Condor *condor, uint32_t index, const JobEvent *event, const char *status) {
    CondorJob *job = &condor->jobs.items[index];
    if (is_dated(job->end) && job->end.time > event->at.time + event->at.late)
        return;
    job->end = event->at;
    job->end_ref = event->ref;
    job->end_is_logged = true;
    job->status = names_add_string(condor->names, status);
}

/* Any other event of a run shows that it was still going, and whether it was in touch. */
static void note_progress(Condor *condor, uint32_t job, const JobEvent *event) {
    RunFacts *run = latest_run(condor, &condor->jobs.items[job], event);
    if (!run || is_dated(run->end))
        return;
    if (event->type == ULOG_DISCONNECTED) {
        run->lost_at = run->lost_at ? run->lost_at : event->at.time;
    } else if (!run->lost_at || event->type == ULOG_RECONNECTED) {
        run->lost_at = 0;
        run->seen = event->at.time;
        run->seen_ref = event->ref;
    }
}

static void add_progress(Condor *condor, uint32_t job, const JobEvent *event) {
    static const StateChangeKind CHANGES[] = {[ULOG_SUSPENDED] = CHANGE_SUSPENDED,
                                              [ULOG_UNSUSPENDED] = CHANGE_RESUMED,
                                              [ULOG_DISCONNECTED] = CHANGE_DISCONNECTED,
                                              [ULOG_RECONNECTED] = CHANGE_RECONNECTED};
    note_progress(condor, job, event);
    if (event->type != ULOG_IMAGE_SIZE)
        add_state_change(condor, job, CHANGES[event->type], event);
    else if (event->resident_kb > 0)
        vec_push(&condor->samples, (Sample){job, SAMPLE_MEMORY_KB, event->at.time,
                                            event->resident_kb, .ref = event->ref});
}

void job_event_add(Condor *condor, JobEvent *event) {
    if (!event->id || is_about_a_startd(event))
        return;
    if (event->type == ULOG_SUBMIT) {
        add_submission(condor, event);
        return;
    }
    uint32_t job = condor_job_at(condor, event->id, event->ref.source, event->at.time);
    switch (event->type) {
    case ULOG_EXECUTE:
        add_start(condor, job, event);
        break;
    case ULOG_EVICTED:
        add_end(condor, job, event, MAX(event->run.outcome, RUN_EVICTED));
        break;
    case ULOG_TERMINATED:
        add_end(condor, job, event, RUN_EXITED);
        end_job(condor, job, event, event->failed ? "failed" : "completed");
        break;
    case ULOG_SHADOW_EXCEPTION:
    case ULOG_RECONNECT_FAILED:
        add_end(condor, job, event, RUN_LOST);
        break;
    case ULOG_ABORTED:
        add_end(condor, job, event, RUN_REMOVED);
        end_job(condor, job, event, "removed");
        break;
    case ULOG_HELD:
        add_end(condor, job, event, RUN_HELD);
        add_state_change(condor, job, CHANGE_HELD, event);
        break;
    case ULOG_RELEASED:
        add_state_change(condor, job, CHANGE_RELEASED, event);
        break;
    case ULOG_IMAGE_SIZE:
    case ULOG_SUSPENDED:
    case ULOG_UNSUSPENDED:
    case ULOG_DISCONNECTED:
    case ULOG_RECONNECTED:
        add_progress(condor, job, event);
        break;
    case ULOG_NODE_EXECUTE:
        condor->has_parallel_jobs = true;
        break;
    case ULOG_DATAFLOW_SKIPPED:
        condor->jobs.items[job].was_skipped = true;
        break;
    default:
        if (event->type > ULOG_LAST_KNOWN && !is_dated(condor->jobs.items[job].end))
            vec_push(&condor->flaws, (Flaw){FLAW_UNKNOWN_EVENT, job, event->at.time, event->ref});
    }
}
