/* This reads a StartLog's inventory, runs, preemptions and GPU monitor. The log gives the number of
 * a run's GPUs, but not their ids. */
#include "parsers/htcondor/daemon_log.h"

static StartLog *own(DaemonLog *log) {
    Condor *condor = log->condor;
    if (!log->start_log) {
        StartLog older = log->older_start_log ? condor->start_logs.items[log->older_start_log - 1]
                                              : (StartLog){0};
        vec_push(&condor->start_logs,
                 (StartLog){older.place, older.local_name, .first = log->at.time,
                            .first_ref = log->reading->ref});
        log->start_log = (uint32_t)condor->start_logs.count;
    }
    return &condor->start_logs.items[log->start_log - 1];
}

static void add_daemon_event(DaemonLog *log, DaemonEventKind kind, Name slot) {
    vec_push(&log->condor->daemon_events,
             (DaemonEvent){kind, log->start_log, {.slot = slot}, log->at, log->reading->ref});
}

static int32_t size_after(Slice text, const char *label, int32_t otherwise) {
    int64_t size;
    bool found = slice_cut(text, label, NULL, &text) && slice_take_int(&text, &size);
    return found ? count_or((double)size, otherwise) : otherwise;
}

static SlotState *state_of(DaemonLog *log, Name slot) {
    if (!name_table_get(&log->state_of_slot, slot)) {
        vec_push(&log->slots, (SlotState){.gpus = UNKNOWN_COUNT});
        name_table_set(&log->state_of_slot, slot, (uint32_t)log->slots.count);
    }
    return &log->slots.items[name_table_get(&log->state_of_slot, slot) - 1];
}

static void begin_run(DaemonLog *log, Name slot, Slice id) {
    Condor *condor = log->condor;
    SlotState *state = state_of(log, slot);
    RunFacts run = run_facts_of(
        condor_job_at(condor, names_add(condor->names, id), 0, log->at.time), FROM_START_LOG);
    run.start_log = log->start_log;
    run.place = own(log)->place;
    run.place.slot = slot;
    run.start = log->at;
    run.seen = log->at.time;
    run.start_ref = run.seen_ref = log->reading->ref;
    run.local_time = true;
    run.cpus = state->cpus;
    run.mem_mb = state->mem_mb;
    run.gpu_count = state->gpus;
    run.reuse = (uint8_t)state->next_claim;
    condor_add_run(condor, &run);
    state->running = (uint32_t)condor->run_facts.count;
    state->next_claim = CLAIM_REUSED;
}

/* A slot is busy, or was, with a job whose start the log does not show. */
static void note_lost_line(DaemonLog *log) {
    StartLog *start_log = own(log);
    if (!start_log->complete_from || start_log->line_lost_at)
        return;
    start_log->line_lost_at = log->at.time;
    start_log->line_lost_ref = log->reading->ref;
}

static void end_run(DaemonLog *log, SlotState *state) {
    if (!state->running) {
        note_lost_line(log);
        return;
    }
    RunFacts *run = &log->condor->run_facts.items[state->running - 1];
    assert(run->source_kind == FROM_START_LOG);
    run->end = log->at;
    run->end_ref = log->reading->ref;
    run->outcome = RUN_OVER;
    state->running = 0;
}

static void read_state_change(DaemonLog *log, Name slot, Slice text) {
    if (slice_starts(text, "claiming protocol successful"))
        state_of(log, slot)->next_claim = CLAIM_FRESH;
    else if (slice_starts(text, "claiming protocol failed"))
        add_daemon_event(log, CLAIM_REFUSED, slot);
    else if (slice_starts(text, "starter exited"))
        end_run(log, state_of(log, slot));
    else if (slice_take(&text, "preempting claim based on "))
        add_daemon_event(log, slice_starts(text, "user") ? PREEMPTING_BY_USER : PREEMPTING_BY_RANK,
                         slot);
}

static void read_slot_line(DaemonLog *log, Slice name, Slice text) {
    Name slot = names_add(log->condor->names, name);
    if (slice_take(&text, "State change: ")) {
        read_state_change(log, slot, text);
    } else if (slice_take(&text, "Remote job ID is ")) {
        begin_run(log, slot, text);
    } else if (slice_starts(text, "Changing activity: Idle -> Busy")) {
        if (!state_of(log, slot)->running)
            note_lost_line(log);
    } else if (slice_ends(text, "no longer needed, deleting")) {
        /* The next slot of this name may have another size. */
        SlotState *state = state_of(log, slot);
        *state = (SlotState){.gpus = UNKNOWN_COUNT, .running = state->running};
    } else if (slice_starts(text, "Cpus: ")) {
        SlotState *state = state_of(log, slot);
        state->cpus = size_after(text, "Cpus: ", 0);
        state->mem_mb = size_after(text, "Memory: ", 0);
        state->gpus = size_after(text, "GPUs: ", 0);
    }
}

/* `Common=[ ... ]` comes first, then what each GPU has of its own. */
static void read_properties(DaemonLog *log, Slice text) {
    Condor *condor = log->condor;
    Slice name, properties;
    if (!slice_cut(text, "=[", &name, &properties))
        return;
    if (slice_is(name, "Common")) {
        log->common_properties.count = 0;
        slice_cut_last(properties, ']', &properties, NULL);
        text_add(&log->common_properties, slice_trim(properties));
        return;
    }
    Text ad = {0};
    text_printf(&ad, "[ %s%s", text_string(&log->common_properties),
                log->common_properties.count ? ";" : "");
    text_add(&ad, properties);
    StartLog *start_log = own(log);
    Name id = start_log->place.host ? condor_describe_device(condor, start_log->place.host,
                                                             text_slice(&ad), log->reading->ref)
                                    : NO_NAME;
    bool is_new = id && !names_list_has(condor->names, start_log->gpus, id);
    if (is_new && names_list(condor->names, start_log->gpus).count < MOST_GPUS_A_HOST)
        start_log->gpus =
            names_printf(condor->names, "%s%s%s", names_text(condor->names, start_log->gpus),
                         start_log->gpus ? "," : "", names_text(condor->names, id));
    vec_free(&ad);
}

static void start_up(DaemonLog *log) {
    StartLog *start_log = own(log);
    start_log->gpus = NO_NAME;
    start_log->offered = 0;
    if (!start_log->complete_from) {
        start_log->complete_from = log->at.time;
        start_log->complete_ref = log->reading->ref;
    }
    log->monitor_has_run = false;
    log->saw_start_up = true;
    log->common_properties.count = 0;
    VEC_EACH (state, &log->slots)
        *state = (SlotState){.gpus = UNKNOWN_COUNT};
    add_daemon_event(log, STARTD_STARTED, NO_NAME);
}

static void read_monitor_line(DaemonLog *log, Slice text) {
    if (slice_contains(text, "GPUs_MONITOR started")) {
        bool first = log->saw_start_up && !log->monitor_has_run;
        add_daemon_event(log, first ? MONITOR_STARTED : MONITOR_RESTARTED, NO_NAME);
        log->monitor_has_run = log->condor->has_monitor = true;
    } else if (slice_contains(text, "'GPUs_MONITOR'") && slice_contains(text, " exit_")) {
        add_daemon_event(log, MONITOR_EXITED, NO_NAME);
    }
}

void start_log_line(DaemonLog *log, Slice text) {
    StartLog *start_log = own(log);
    Slice slot;
    start_log->last = log->at.time;
    start_log->last_ref = log->reading->ref;
    condor_extend_file(log->condor, log->reading->ref, log->at.time);
    if (slice_starts(text, "slot") && slice_cut(text, ": ", &slot, &text)) {
        read_slot_line(log, slot, slice_trim(text));
    } else if (slice_ends(text, "(CONDOR_STARTD) STARTING UP")) {
        start_up(log);
    } else if (slice_take(&text, "** Configuration: subsystem:STARTD local:")) {
        if (slice_take_word(&text, &slot) && !slice_is(slot, "<NONE>"))
            start_log->local_name = names_add(log->condor->names, slot);
    } else if (slice_starts(text, "DaemonCore: command socket at ")) {
        place_set_address(log->condor, &start_log->place, text);
    } else if (slice_take(&text, "machine resource GPUs has property ad ")) {
        read_properties(log, text);
    } else if (slice_starts(text, "Local machine resource GPUs = ")) {
        start_log->offered = size_after(text, "= ", 0);
        if (!start_log->listed) {
            start_log->listed = log->at.time;
            start_log->listed_ref = log->reading->ref;
        }
        start_log->inventory_ref = log->reading->ref;
    } else if (slice_starts(text, "**** ") && slice_contains(text, " EXITING ")) {
        add_daemon_event(log, STARTD_STOPPED, NO_NAME);
    } else if (slice_contains(text, "GPUs_MONITOR")) {
        read_monitor_line(log, text);
    }
}
