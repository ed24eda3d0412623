/* This reads user and global event logs as text. An event is `NNN (cluster.proc.sub) TIME words`,
 * further lines, and `...`. */
#include "parsers/htcondor/job_event.h"
#include "parsers/input/time_layout.h"

typedef struct EventReader {
    Condor *condor;
    Reading *reading;
    JobEvent event;
    bool in_event, in_table;
    bool skipping; /* An event's first line was malformed, so its rest is being skipped. */
} EventReader;

static bool take_time(Slice *line, Civil *civil) {
    return civil_take_iso(line, civil) || civil_take_layout(line, "%m/%d %T%z", civil) ||
           civil_take_layout(line, "%m/%d %T", civil);
}

static bool looks_like_heading(Slice line) {
    return line.length > 5 && is_digit(line.data[0]) && line.data[3] == ' ' && line.data[4] == '(';
}

/* `numbers` are the type, cluster and proc. */
static bool take_heading(Slice *line, int64_t numbers[3], Civil *civil) {
    int64_t subproc;
    return slice_take_int(line, &numbers[0]) && slice_take(line, " (") &&
           slice_take_int(line, &numbers[1]) && slice_take(line, ".") &&
           slice_take_int(line, &numbers[2]) && slice_take(line, ".") &&
           slice_take_int(line, &subproc) && slice_take(line, ") ") && take_time(line, civil);
}

static int detect(Slice head, const char *path) {
    int64_t numbers[3];
    Civil civil;
    Slice line;
    for (int tried = 0; tried < 200 && slice_take_field(&head, '\n', &line); tried++)
        if (looks_like_heading(line) && take_heading(&line, numbers, &civil))
            return 95;
    return 0;
}

static void begin_event(EventReader *reader, Slice line) {
    JobEvent *event = &reader->event;
    int64_t numbers[3], code;
    Civil civil;
    reader->in_table = false;
    reader->in_event = take_heading(&line, numbers, &civil);
    reader->skipping = !reader->in_event;
    if (!reader->in_event) {
        reading_malformed(reader->reading, "an event must begin NNN (cluster.proc.sub) and a time");
        return;
    }
    job_event_begin(reader->condor, event, reader->reading, &civil, numbers);
    if (event->type == ULOG_SUBMIT || event->type == ULOG_EXECUTE)
        place_set_address(reader->condor, &event->run.place, line);
    else if (event->type == ULOG_GENERIC)
        job_event_header(reader->condor, event, line);
    else if (event->type == ULOG_EVICTED && slice_cut(line, "Code ", NULL, &line) &&
             slice_take_int(&line, &code))
        event->run.outcome = (uint8_t)outcome_of_vacate_code(code);
}

static void end_event(EventReader *reader, bool whole) {
    if (reader->in_event && !whole) {
        series_malformed(reader->condor->series, reader->event.ref,
                         "this event is cut short: it has no closing ...");
        /* A row that is cut short would read as a blank figure, or as other GPUs. */
        if (reader->event.type != ULOG_EXECUTE)
            reader->event.run = run_facts_of(0, FROM_EVENT_LOG);
        else if (!reader->event.run.gpus)
            reader->event.run.cpus = 0;
    }
    if (reader->in_event)
        job_event_add(reader->condor, &reader->event);
    reader->in_event = reader->skipping = false;
}

/* A line that an event has only once comes again, so the rest belongs to another event. */
static void break_off(EventReader *reader) {
    end_event(reader, false);
    reader->skipping = true;
}

/* A row is [usage] request allocated ["ids"]. A blank usage leaves no trace. */
typedef struct Row {
    double cells[3];
    int count;
    Slice ids;
} Row;

static Row read_row(Slice text) {
    Row row = {0};
    Slice word;
    for (Slice rest = text; row.count < 3 && slice_take_word(&rest, &word);
         text = rest, row.count++)
        if (word.data[0] == '"' || !slice_to_double(word, &row.cells[row.count]))
            break;
    row.ids = slice_trim(text);
    row.ids = slice_starts(row.ids, "\"") ? unquoted(row.ids) : row.ids;
    return row;
}

static int32_t cell_from_right(const Row *row, int place, int32_t otherwise) {
    return row->count >= 2 ? count_or(row->cells[row->count - place], otherwise) : otherwise;
}

static void read_gpu_row(EventReader *reader, const Row *row) {
    RunFacts *run = &reader->event.run;
    run->asked_gpus = cell_from_right(row, 2, UNKNOWN_COUNT);
    run->gpu_count = cell_from_right(row, 1, UNKNOWN_COUNT);
    run->figure.presence = row->count == 3 ? ROUNDED : row->count == 2 ? ABSENT : UNSEEN;
    run->figure.value = row->cells[0];
    run->figure.ref = reader->reading->ref;
    run_set_gpus(reader->condor, run, row->ids, reader->reading->ref);
}

static void read_table_row(EventReader *reader, Slice line) {
    RunFacts *run = &reader->event.run;
    Slice label, name;
    if (slice_starts(line, "Disk") || !slice_take_field(&line, ':', &label) ||
        !slice_take_word(&label, &name))
        return;
    Row row = read_row(line);
    if (slice_is_nocase(name, "GPUs")) {
        read_gpu_row(reader, &row);
    } else if (slice_is_nocase(name, "GPUsMemory")) {
        run->figure.memory_presence = row.count ? ROUNDED : ABSENT;
        run->figure.memory_mb = (float)row.cells[0];
    } else if (slice_is(name, "Cpus")) {
        run->cpus = cell_from_right(&row, 1, 0);
    } else if (slice_is(name, "Memory")) {
        run->mem_mb = cell_from_right(&row, 1, 0);
        /* The rows are in alphabetical order, so any for GPUs has come. */
        if (!run->figure.ref.source)
            run->gpu_count = run->asked_gpus = 0;
    } else if (slice_is(name, "TimeExecute") && row.count) {
        run->exit.executed_s = count_or(row.cells[0], UNKNOWN_COUNT);
    } else if (slice_is(name, "TimeSlotBusy") && row.count) {
        run->exit.busy_s = count_or(row.cells[0], UNKNOWN_COUNT);
    }
}

static void read_ending_line(EventReader *reader, Slice line) {
    JobEvent *event = &reader->event;
    Time utc;
    if (slice_take(&line, "Job terminated of its own accord at ")) {
        if (!time_parse(slice_first(line, 20), &utc))
            return;
        event->run.exit.exited_at = utc;
        if (event->local_time)
            series_clock_hint(reader->condor->series, event->ref, event->at.time, utc);
    } else if (slice_starts(line, "Partitionable Resources")) {
        if (reader->in_table)
            break_off(reader);
        reader->in_table = true;
    } else if (reader->in_table) {
        read_table_row(reader, line);
    } else if (slice_starts(line, "(")) {
        if (slice_ends(line, "and was requeued"))
            event->run.outcome = RUN_RETRIED;
        else if (slice_contains(line, "ormal termination"))
            event->failed = !slice_ends(line, "(return value 0)");
    }
}

static void read_start_line(EventReader *reader, Slice line) {
    JobEvent *event = &reader->event;
    Slice name, value;
    if (slice_take(&line, "SlotName: ")) {
        if (event->run.place.slot)
            break_off(reader);
        else
            place_set_slot(reader->condor, &event->run.place, line);
    } else if (event->run.gpus && slice_starts(line, "AvailableGPUs ")) {
        break_off(reader);
    } else if (!slice_starts(line, "Condor") && attribute_split(line, &name, &value)) {
        job_event_slot_attribute(reader->condor, event, name, value, reader->reading->ref);
    }
}

static void read_body_line(EventReader *reader, Slice line) {
    JobEvent *event = &reader->event;
    Slice value;
    if (event->type == ULOG_TERMINATED || event->type == ULOG_EVICTED) {
        read_ending_line(reader, line);
    } else if (event->type == ULOG_EXECUTE) {
        read_start_line(reader, line);
    } else if (event->type == ULOG_IMAGE_SIZE) {
        if (slice_cut(line, "  -  ResidentSetSize", &value, NULL))
            slice_to_double(value, &event->resident_kb);
    } else if (event->type == ULOG_SUBMIT && slice_cut(line, "JobBatchName = \"", NULL, &value) &&
               slice_cut(value, "\"", &value, NULL)) {
        event->title = names_add(reader->condor->names, value);
    }
}

/* CPU times and byte counts are a third of all lines and of no use here, so skipping them pays. */
static bool is_accounting(Slice line, int type) {
    return (type == ULOG_TERMINATED || type == ULOG_EVICTED) && line.length > 2 &&
           line.data[0] == '\t' &&
           (is_digit(line.data[1]) || (line.data[1] == '\t' && line.data[2] == 'U'));
}

static bool read_log(void *state, Reading *reading) {
    EventReader reader = {state, reading};
    for (Slice line; reading_line(reading, &line);) {
        if (reader.in_event && is_accounting(line, reader.event.type))
            continue;
        if (slice_starts(line, "...")) {
            end_event(&reader, true);
            line = slice_from(line, 3); /* Files without a last newline may have been joined. */
        }
        if (looks_like_heading(line)) {
            end_event(&reader, false);
            begin_event(&reader, line);
        } else if (reader.in_event) {
            read_body_line(&reader, slice_trim(line));
        } else if (!reader.skipping && slice_trim(line).length) {
            reading_malformed(reading, "text outside any event: %.*s", SLICE_ARG(line));
        }
    }
    end_event(&reader, false);
    return true;
}

const Format FORMAT_CONDOR_EVENTS = {"htcondor-events", "HTCondor's user or global event log",
                                     detect, read_log};
