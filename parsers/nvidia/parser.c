#include "parsers/input/poll_stamp.h"
#include "parsers/input/sheet.h"
#include "parsers/nvidia/nvidia.h"

enum { TIMESTAMP, HOST, INDEX, UUID, BUS, USED, TOTAL, BUSY, PID, PROCESS };
static const char *const COLUMNS[] = {
    "timestamp",     "hostname|host|node",    "index",
    "uuid|gpu_uuid", "pci.bus_id|gpu_bus_id", "memory.used|used_gpu_memory|used_memory",
    "memory.total",  "utilization.gpu",       "pid",
    "process_name"};
#define BIT(column) ((uint32_t)1 << (column))

#define COLLECT                                                                                    \
    "collect it with: nvidia-smi --query-gpu=timestamp,index,uuid,memory.used,memory.total,"       \
    "utilization.gpu --format=csv"

typedef struct Row {
    Stamp at;
    Ref ref;
    uint32_t device;
    Name process; /* NO_NAME in a row about a whole GPU */
    double used_kb, total_kb, busy;
} Row;

typedef struct Nvidia {
    Devices devices;
    Map device_of_name; /* index + 1, by source and all of its names together */
    Text names;
    VEC(Row) rows;
} Nvidia;

typedef struct Table {
    Nvidia *nvidia;
    Reading *reading;
    Columns columns;
    Stamp poll;
    bool poll_shows_zone; /* until the first row after it */
} Table;

static bool is_header(Slice line) {
    Columns columns;
    if (!slice_contains(line, "memory") && !slice_contains(line, "util") &&
        !slice_contains(line, "pid"))
        return false;
    uint32_t found = columns_read_header(&columns, line, COLUMNS, COUNT_OF(COLUMNS));
    return found & BIT(PID)
               ? found & (BIT(USED) | BIT(UUID) | BIT(BUS))
               : found & BIT(BUSY) || (found & BIT(USED) && slice_contains(line, "memory.used"));
}

static int detect(Slice head, const char *path) {
    return head_count(head, 50, is_header) ? 85 : 0;
}

/* 2025/06/13 00:27:52.195, in the node's local time. */
static Stamp read_timestamp(Reading *reading, Slice text) {
    Civil civil = {0};
    Slice rest = text;
    bool read = slice_take_digits(&rest, 4, &civil.year) && slice_take(&rest, "/") &&
                slice_take_digits(&rest, 2, &civil.month) && slice_take(&rest, "/") &&
                slice_take_digits(&rest, 2, &civil.day) && slice_take(&rest, " ") &&
                civil_take_clock(&rest, &civil) && civil.year && civil_is_valid(&civil);
    return read || civil_take_iso(&text, &civil) ? reading_log_time(reading, &civil) : NO_STAMP;
}

/* [N/A] and [Not Supported] stand where a value is unknown. */
static Slice value_of(const Table *table, size_t column) {
    Slice text = columns_get(&table->columns, column);
    return slice_starts(text, "[") || slice_is(text, "N/A") ? SLICE("") : text;
}

static uint32_t find_device(Table *table) {
    Nvidia *nvidia = table->nvidia;
    Names *names = table->reading->load->names;
    nvidia->names.count = 0;
    for (size_t column = HOST; column <= BUS; column++) {
        text_add(&nvidia->names, value_of(table, column));
        text_add_char(&nvidia->names, ',');
    }
    uint32_t source = table->reading->ref.source;
    uint32_t *slot = map_slot(&nvidia->device_of_name,
                              map_key(source, names_add(names, text_slice(&nvidia->names))));
    if (!*slot) {
        vec_push(&nvidia->devices, (Device){source, names_add(names, value_of(table, HOST)),
                                            names_add(names, value_of(table, INDEX)),
                                            names_add(names, value_of(table, UUID)),
                                            names_add(names, value_of(table, BUS))});
        *slot = (uint32_t)nvidia->devices.count;
    }
    return *slot - 1;
}

static bool read_row(Table *table, Slice line) {
    Reading *reading = table->reading;
    if (!columns_read_row(&table->columns, line, PROCESS))
        return false;
    Row row = {.at = table->poll, .ref = reading->ref};
    if (table->columns.place[TIMESTAMP])
        row.at = read_timestamp(reading, value_of(table, TIMESTAMP));
    Slice index = value_of(table, INDEX), busy = value_of(table, BUSY), pid = value_of(table, PID);
    if (row.at.time == NO_TIME || (index.length && field_count(index) == UNKNOWN_COUNT) ||
        (table->columns.place[PID] && isnan(field_number(pid))))
        return false;
    if (table->poll_shows_zone && table->columns.place[TIMESTAMP])
        load_clock_hint(reading->load, row.ref, row.at.time, table->poll.time);
    table->poll_shows_zone = false;
    slice_cut(busy, "%", &busy, NULL);
    row.used_kb = field_size_kb(value_of(table, USED), 1024);
    if (isnan(row.used_kb) && value_of(table, USED).length)
        return false;
    row.total_kb = field_size_kb(value_of(table, TOTAL), 1024);
    row.busy = field_number(slice_trim(busy)) / 100;
    row.device = find_device(table);
    Slice program = value_of(table, PROCESS);
    if (pid.length)
        row.process =
            names_printf(reading->load->names, "process %.*s%s%.*s%s", SLICE_ARG(pid),
                         program.length ? " (" : "", SLICE_ARG(program), program.length ? ")" : "");
    vec_push(&table->nvidia->rows, row);
    return true;
}

/* Why the table cannot be used, or NULL. */
static const char *lack_of(const Table *table) {
    const size_t *place = table->columns.place;
    if (!table->columns.count)
        return "has no header; name its columns with --columns";
    if (!place[INDEX] && !place[UUID] && !place[BUS])
        return "does not say which GPU a row is about";
    return place[TIMESTAMP] || table->poll.time != NO_TIME ? NULL : "has no timestamp column";
}

static bool read_table(void *state, Reading *reading) {
    Table table = {.nvidia = state, .reading = reading, .poll = NO_STAMP};
    const char *given = reading->load->options->columns;
    size_t rows_before = table.nvidia->rows.count;
    if (given)
        columns_read_header(&table.columns, slice_of(given), COLUMNS, COUNT_OF(COLUMNS));
    for (Slice line; reading_line(reading, &line);) {
        if (poll_stamp_read(reading, line, &table.poll)) {
            table.poll_shows_zone = slice_starts(line, POLL_MARK);
        } else if (sheet_row_is_filler(line) || line.data[0] == '#' ||
                   slice_starts(line, "No running") ||
                   (!lack_of(&table) && read_row(&table, line))) {
            continue;
        } else if (is_header(line) && !slice_contains(line, "--query")) {
            columns_read_header(&table.columns, line, COLUMNS, COUNT_OF(COLUMNS));
            if (lack_of(&table) && table.nvidia->rows.count == rows_before)
                break;
        } else if (table.columns.count) {
            reading_malformed(reading, "not a row of this table: %.*s", SLICE_ARG(line));
        }
    }
    return !lack_of(&table) || table.nvidia->rows.count > rows_before ||
           reading_refuse(reading, "this nvidia-smi output %s\n  " COLLECT, lack_of(&table));
}

static Detail *emit(Load *load, EventKind kind, const Row *row, const Device *device,
                    const char *status) {
    Event event = event_at(kind, row->at, row->ref);
    event.gpu = device->key;
    event.status = names_add_string(load->names, status);
    event.flags = EVENT_OTHER_CLOCK | (device->assumed ? EVENT_DOUBT : 0);
    Detail *detail = event_new_detail(&event, load->arena);
    detail->node = device->node;
    load_emit(load, &event);
    return detail;
}

static void emit_row(Load *load, const Row *row, const Device *device) {
    if (row->process || !isnan(row->used_kb)) {
        bool unsized = isnan(row->used_kb);
        Detail *detail = emit(load, EVENT_DEVICE, row, device, unsized ? "busy" : NULL);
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
        Detail *detail = emit(load, EVENT_SAMPLE, row, device, NULL);
        detail->metric = names_add_string(load->names, figures[i].metric);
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

static void finish(void *state, Load *load) {
    Nvidia *nvidia = state;
    if (!nvidia->rows.count)
        return;
    nvidia_join(&nvidia->devices, load);
    qsort_r(nvidia->rows.items, nvidia->rows.count, sizeof(Row), compare_rows, load->history);
    VEC_EACH (row, &nvidia->rows)
        emit_row(load, row, &nvidia->devices.items[row->device]);
}

static void *create(Load *load) {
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

const Parser parser_nvidia = {FORMATS, create, finish, destroy, .finishes_last = true};
