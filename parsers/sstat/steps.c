/* sstat's reader, with -P or -p or in fixed-width columns, under the stamp of each poll. */
#include "parsers/input/poll_stamp.h"
#include "parsers/input/table.h"
#include "parsers/sstat/sstat.h"

enum { STEP, TASKS, TOTALS, MEAN_MEM, MEAN_VMEM, MEAN_CPU, MOST_MEM };
static const char *const TITLES[] = {"JobID",     "NTasks", "TRESUsageInTot", "AveRSS",
                                     "AveVMSize", "AveCPU", "MaxRSS"};
static const WantedColumns COLUMNS = {TITLES, COUNT_OF(TITLES)};
/* The names in TRESUsageInTot. */
static const char *const RESOURCES[FIGURE_COUNT] = {[FIGURE_MEM] = "mem",
                                                    [FIGURE_VMEM] = "vmem",
                                                    [FIGURE_GPU_MEM] = "gres/gpumem",
                                                    [FIGURE_GPU_UTIL] = "gres/gpuutil",
                                                    [FIGURE_CPU] = "cpu"};

#define COLLECT                                                                                    \
    "collect it with: leasetrace record -o sstat.poll -- sstat -a -P -j JOB -o "                   \
    "JobID,TRESUsageInTot"

typedef struct SstatReader {
    Sstat *sstat;
    Reading *reading;
    Table table;
    Stamp poll;
    uint64_t rows, useful_rows, undated_rows;
} SstatReader;

static bool take_title(Slice *line, Slice *title) {
    return slice_contains(*line, "|") ? slice_take_field(line, '|', title)
                                      : slice_take_word(line, title);
}

/* sacct has the same columns, but is seldom asked for these alone. */
static bool is_own_title(Slice title) {
    static const char *const prefixes[] = {"JobID",      "NTasks",        "Nodelist", "Pids",
                                           "Max",        "Min",           "Ave",      "TRESUsage",
                                           "ReqCPUFreq", "ConsumedEnergy"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (slice_starts(title, prefixes[i]))
            return true;
    return false;
}

static bool is_header(Slice line) {
    size_t count = 0;
    if (!slice_contains(line, "JobID") || slice_contains(line, ","))
        return false;
    for (Slice title; take_title(&line, &title); count++)
        if (!is_own_title(slice_trim(title)))
            return false;
    return count > 1;
}

static int detect(Slice head, const char *path) {
    if (!head_count(head, 1000, is_header))
        return 0;
    return head_count(head, 1000, poll_stamp_matches) ? 85 : 40;
}

static void read_header(Table *table, Slice line) {
    size_t count = 0;
    for (Slice title; count < MAX_COLUMNS && take_title(&line, &title);)
        table->cells[count++] = slice_trim(title);
    table_name_columns(table, count, COLUMNS);
    table->style = TABLE_WORDS;
}

static bool split_row(Table *table, Slice line) {
    if (!slice_contains(line, "|"))
        return table_split(table, line, table->cells, MAX_COLUMNS) == table->count;
    size_t count = table_split_at(line, '|', table->cells, MAX_COLUMNS);
    /* `sstat -p` ends each row with a bar. */
    return count == table->count || (count == table->count + 1 && slice_ends(line, "|"));
}

/* Slurm prints a step's unset CPU time as a huge number of days. */
static double read_cpu_time(Slice text) {
    enum { MOST_DIGITS_OF_DAYS = 8 };
    Slice days;
    Quantity span;
    if (slice_ends(text, "+") ||
        (slice_cut(text, "-", &days, NULL) && days.length > MOST_DIGITS_OF_DAYS))
        return NAN;
    return quantity_parse(text, &span) && span.dimension == DIMENSION_TIME ? span.amount : INFINITY;
}

/* A bare size is in bytes. */
static double read_figure(Figure figure, Slice text) {
    if (!text.length)
        return NAN;
    if (figure == FIGURE_CPU)
        return read_cpu_time(text);
    double value =
        figure == FIGURE_GPU_UTIL ? field_number(text) / 100 : quantity_kb(text, IN_BYTES);
    return isnan(value) ? INFINITY : value;
}

/* A narrow column cuts the list, and with it the last item shown. */
static void read_totals(Slice list, StepRow *row) {
    for (Slice item, name, value; slice_take_field(&list, ',', &item);)
        for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
            if (RESOURCES[figure] && !slice_ends(item, "+") &&
                slice_cut(item, "=", &name, &value) && slice_is(name, RESOURCES[figure]))
                row->figures[figure] = read_figure(figure, value);
}

static void read_figures(const Table *table, StepRow *row) {
    int32_t count = field_count(table_cell(table, TASKS));
    double tasks = count > 0 ? (double)count : NAN, *figures = row->figures;
    figures[FIGURE_MEM] = tasks * read_figure(FIGURE_MEM, table_cell(table, MEAN_MEM));
    figures[FIGURE_VMEM] = tasks * read_figure(FIGURE_VMEM, table_cell(table, MEAN_VMEM));
    figures[FIGURE_CPU] = tasks * read_figure(FIGURE_CPU, table_cell(table, MEAN_CPU));
    figures[FIGURE_GPU_MEM] = figures[FIGURE_GPU_UTIL] = figures[FIGURE_TASK_MEM] = NAN;
    read_totals(table_cell(table, TOTALS), row);
    if (isnan(figures[FIGURE_MEM]))
        figures[FIGURE_TASK_MEM] = read_figure(FIGURE_TASK_MEM, table_cell(table, MOST_MEM));
}

static void read_row(SstatReader *reader, Slice line) {
    Reading *reading = reader->reading;
    StepRow row = {.at = reader->poll, .ref = reading->ref};
    bool whole = split_row(&reader->table, line), readable = whole, useful = false;
    Slice id = whole ? table_cell(&reader->table, STEP) : slice_trim(line), job, step;
    if (!slice_cut(id, ".", &job, &step) || !job.length || !is_digit(job.data[0])) {
        reading_malformed(reading, "expected a row for a step, such as 12.batch or 12.0");
        return;
    }
    if (whole)
        read_figures(&reader->table, &row);
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        row.figures[figure] = whole ? row.figures[figure] : INFINITY;
        readable = readable && !isinf(row.figures[figure]);
        useful = useful || isfinite(row.figures[figure]);
    }
    reader->rows++;
    reader->useful_rows += useful;
    reader->undated_rows += row.at.time == NO_TIME;
    if (!readable || row.at.time == NO_TIME)
        reading_malformed(reading, readable ? "no line above this row gives its poll's time"
                                            : "this row is cut short, or a figure is no number");
    row.job = names_add(reading->series->names, job);
    row.step = names_add(reading->series->names, step);
    if (row.at.time != NO_TIME)
        vec_push(&reader->sstat->rows, row);
}

/* Why the file cannot be used, or NULL. */
static const char *why_unusable(const SstatReader *reader) {
    if (!table_has(&reader->table, STEP))
        return "has no header with JobID; name its columns with --columns";
    if (reader->rows && reader->undated_rows == reader->rows)
        return "does not say when it was taken";
    if (reader->rows && !reader->useful_rows)
        return "has no TRESUsageInTot, no AveRSS with NTasks, and no MaxRSS";
    return NULL;
}

static bool read_polls(void *state, Reading *reading) {
    SstatReader reader = {.sstat = state, .reading = reading, .poll = NO_STAMP};
    const char *given = reading->series->options->columns;
    if (given)
        table_read_csv_header(&reader.table, slice_of(given), COLUMNS);
    reader.table.style = TABLE_WORDS;
    for (Slice line; reading_line(reading, &line);) {
        /* sstat complains of each job that has no running step. */
        if (poll_stamp_read(reading, line, &reader.poll) || !slice_trim(line).length ||
            slice_starts(line, "sstat: "))
            continue;
        if (is_header(line))
            read_header(&reader.table, line);
        else if (slice_starts(line, "---"))
            table_read_ruler(&reader.table, line);
        else
            read_row(&reader, line);
    }
    return !why_unusable(&reader) ||
           reading_refuse(reading, "this sstat output %s\n  " COLLECT, why_unusable(&reader));
}

const Format FORMAT_SSTAT = {"sstat", "Slurm's `sstat`, polled: what running jobs use, for `usage`",
                             detect, read_polls};
