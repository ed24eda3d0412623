/* The CSV of nvidia-smi's --query-gpu and --query-compute-apps. A row shows use of a GPU, but not
 * which job it was. */
#include "core/base/text.h"
#include "parsers/input/poll_stamp.h"
#include "parsers/input/table.h"
#include "parsers/input/time_layout.h"
#include "parsers/nvidia/nvidia.h"

enum { TIMESTAMP, HOST, INDEX, UUID, BUS, USED, TOTAL, BUSY, PID, PROCESS };
static const char *const TITLES[] = {
    "timestamp",     "hostname|host|node",    "index",
    "uuid|gpu_uuid", "pci.bus_id|gpu_bus_id", "memory.used|used_gpu_memory|used_memory",
    "memory.total",  "utilization.gpu",       "pid",
    "process_name"};
static const WantedColumns COLUMNS = {TITLES, COUNT_OF(TITLES)};

#define COLLECT                                                                                    \
    "collect it with: nvidia-smi --query-gpu=timestamp,index,uuid,memory.used,memory.total,"       \
    "utilization.gpu --format=csv"

typedef struct Nvidia {
    Devices devices;
    Map device_of_name; /* index + 1, by source and all of its names together */
    Text names;
    Rows rows;
} Nvidia;

typedef struct SmiReader {
    Nvidia *nvidia;
    Reading *reading;
    Table table;
    Stamp poll;
    bool poll_shows_zone; /* until the first row after it */
} SmiReader;

static bool is_header(Slice line) {
    Table table;
    if (!slice_contains(line, "memory") && !slice_contains(line, "util") &&
        !slice_contains(line, "pid"))
        return false;
    table_read_csv_header(&table, line, COLUMNS);
    if (table_has(&table, PID))
        return table_has(&table, USED) || table_has(&table, UUID) || table_has(&table, BUS);
    return table_has(&table, BUSY) ||
           (table_has(&table, USED) && slice_contains(line, "memory.used"));
}

static int detect(Slice head, const char *path) {
    return head_count(head, 50, is_header) ? 85 : 0;
}

/* 2025/06/13 00:27:52.195, in the node's local time. */
static Stamp read_timestamp(Reading *reading, Slice text) {
    Civil civil;
    bool is_time = civil_take_layout(&text, "%Y/%m/%d %T", &civil) || civil_take_iso(&text, &civil);
    return is_time ? reading_log_time(reading, &civil) : NO_STAMP;
}

/* [N/A] and [Not Supported] stand where a value is unknown. */
static Slice value_of(const SmiReader *reader, size_t column) {
    Slice text = table_cell(&reader->table, column);
    return slice_starts(text, "[") || slice_is(text, "N/A") ? SLICE("") : text;
}

static uint32_t find_device(SmiReader *reader) {
    Nvidia *nvidia = reader->nvidia;
    Names *names = reader->reading->series->names;
    nvidia->names.count = 0;
    for (size_t column = HOST; column <= BUS; column++) {
        text_add(&nvidia->names, value_of(reader, column));
        text_add_char(&nvidia->names, ',');
    }
    uint32_t source = reader->reading->ref.source;
    uint32_t *slot = map_slot(&nvidia->device_of_name,
                              map_key(source, names_add(names, text_slice(&nvidia->names))));
    if (!*slot) {
        vec_push(&nvidia->devices, (Device){source, names_add(names, value_of(reader, HOST)),
                                            names_add(names, value_of(reader, INDEX)),
                                            names_add(names, value_of(reader, UUID)),
                                            names_add(names, value_of(reader, BUS))});
        *slot = (uint32_t)nvidia->devices.count;
    }
    return *slot - 1;
}

static bool read_row(SmiReader *reader, Slice line) {
    Reading *reading = reader->reading;
    if (!table_read_csv_row(&reader->table, line, PROCESS))
        return false;
    Row row = {.at = reader->poll, .ref = reading->ref};
    if (table_has(&reader->table, TIMESTAMP))
        row.at = read_timestamp(reading, value_of(reader, TIMESTAMP));
    Slice index = value_of(reader, INDEX), busy = value_of(reader, BUSY),
          pid = value_of(reader, PID);
    if (row.at.time == NO_TIME || (index.length && field_count(index) == UNKNOWN_COUNT) ||
        (table_has(&reader->table, PID) && isnan(field_number(pid))))
        return false;
    if (reader->poll_shows_zone && table_has(&reader->table, TIMESTAMP))
        series_clock_hint(reading->series, row.ref, row.at.time, reader->poll.time);
    reader->poll_shows_zone = false;
    slice_cut(busy, "%", &busy, NULL);
    row.used_kb = quantity_kb(value_of(reader, USED), IN_MIB);
    if (isnan(row.used_kb) && value_of(reader, USED).length)
        return false;
    row.total_kb = quantity_kb(value_of(reader, TOTAL), IN_MIB);
    row.busy = field_number(slice_trim(busy)) / 100;
    row.device = find_device(reader);
    Slice program = value_of(reader, PROCESS);
    if (pid.length)
        row.process =
            names_printf(reading->series->names, "process %.*s%s%.*s%s", SLICE_ARG(pid),
                         program.length ? " (" : "", SLICE_ARG(program), program.length ? ")" : "");
    vec_push(&reader->nvidia->rows, row);
    return true;
}

/* Why the table cannot be used, or NULL. */
static const char *why_unusable(const SmiReader *reader) {
    const Table *table = &reader->table;
    if (!table->count)
        return "has no header; name its columns with --columns";
    if (!table_has(table, INDEX) && !table_has(table, UUID) && !table_has(table, BUS))
        return "does not say which GPU a row is about";
    if (!table_has(table, TIMESTAMP) && reader->poll.time == NO_TIME)
        return "has no timestamp column";
    return NULL;
}

static bool read_table(void *state, Reading *reading) {
    SmiReader reader = {.nvidia = state, .reading = reading, .poll = NO_STAMP};
    const char *given = reading->series->options->columns;
    size_t rows_before = reader.nvidia->rows.count;
    if (given)
        table_read_csv_header(&reader.table, slice_of(given), COLUMNS);
    for (Slice line; reading_line(reading, &line);) {
        if (poll_stamp_read(reading, line, &reader.poll)) {
            reader.poll_shows_zone = slice_starts(line, POLL_MARK);
        } else if (table_row_is_filler(line) || line.data[0] == '#' ||
                   slice_starts(line, "No running") ||
                   (!why_unusable(&reader) && read_row(&reader, line))) {
            continue;
        } else if (is_header(line) && !slice_contains(line, "--query")) {
            table_read_csv_header(&reader.table, line, COLUMNS);
            if (why_unusable(&reader) && reader.nvidia->rows.count == rows_before)
                break;
        } else if (reader.table.count) {
            reading_malformed(reading, "not a row of this table: %.*s", SLICE_ARG(line));
        }
    }
    return !why_unusable(&reader) || reader.nvidia->rows.count > rows_before ||
           reading_refuse(reading, "this nvidia-smi output %s\n  " COLLECT, why_unusable(&reader));
}

static Detail *emit_reading(Reconciler *reconciler, EventKind kind, const Row *row,
                            const Device *device, const char *status) {
    Event event = event_at(kind, row->at, row->ref);
    event.gpu = device->key;
    event.status = names_add_string(reconciler->names, status);
    event.flags = EVENT_OTHER_CLOCK | (device->assumed ? EVENT_DOUBT : 0);
    Detail *detail = event_new_detail(&event, reconciler->arena);
    detail->node = device->node;
    emit(reconciler, &event);
    return detail;
}

static void emit_row(Reconciler *reconciler, const Row *row, const Device *device) {
    if (row->process || !isnan(row->used_kb)) {
        bool unsized = isnan(row->used_kb);
        Detail *detail =
            emit_reading(reconciler, EVENT_DEVICE, row, device, unsized ? "busy" : NULL);
        detail->mem_mb = mb_of_kb(row->used_kb);
        detail->text = row->process;
    }
    const struct {
        const char *metric;
        double value, limit;
    } figures[] = {{"gpu_mem_kb", row->used_kb, row->total_kb}, {"gpu_util", row->busy, NAN}};
    for (size_t i = 0; i < COUNT_OF(figures) && !row->process; i++) {
        if (isnan(figures[i].value))
            continue;
        Detail *detail = emit_reading(reconciler, EVENT_SAMPLE, row, device, NULL);
        detail->metric = names_add_string(reconciler->names, figures[i].metric);
        detail->value = figures[i].value;
        detail->reference = figures[i].limit;
    }
}

static int compare_rows(const void *left, const void *right, void *history) {
    const Row *a = left, *b = right;
    const Source *sources = ((const History *)history)->sources.items;
    int order = a->ref.source == b->ref.source
                    ? 0
                    : strcmp(sources[a->ref.source - 1].path, sources[b->ref.source - 1].path);
    return order ? order : COMPARE(a->ref.line, b->ref.line);
}

static void join(void *all_facts, void *facts, const Import *import) {
    Nvidia *all = all_facts, *part = facts;
    IMPORT_EACH (row, import, &all->rows, &part->rows) {
        import_stamp(import, &row->at, row->ref);
        import_name(import, &row->process);
        row->device += (uint32_t)all->devices.count;
    }
    IMPORT_EACH (device, import, &all->devices, &part->devices) {
        import_name(import, &device->host);
        import_name(import, &device->index);
        import_name(import, &device->uuid);
        import_name(import, &device->bus);
    }
}

static void reconcile(void *state, Reconciler *reconciler) {
    Nvidia *nvidia = state;
    if (!nvidia->rows.count)
        return;
    nvidia_match_gpus(&nvidia->devices, reconciler);
    qsort_r(nvidia->rows.items, nvidia->rows.count, sizeof(Row), compare_rows, reconciler->history);
    nvidia_settle_ends(&nvidia->rows, &nvidia->devices, reconciler);
    VEC_EACH (row, &nvidia->rows)
        emit_row(reconciler, row, &nvidia->devices.items[row->device]);
}

static void *create(Names *names, Series *series) {
    return xcalloc(1, sizeof(Nvidia));
}

static void destroy(void *state) {
    Nvidia *nvidia = state;
    vec_free(&nvidia->devices);
    map_free(&nvidia->device_of_name);
    vec_free(&nvidia->names);
    vec_free(&nvidia->rows);
    free(nvidia);
}

static const Format CSV = {
    "nvidia-smi", "`nvidia-smi --query-gpu` or `--query-compute-apps` as CSV", detect, read_table};
static const Format *const FORMATS[] = {&CSV, NULL};

const Parser parser_nvidia = {
    FORMATS, create, join, NULL, reconcile, destroy, .reconciles_last = true};
