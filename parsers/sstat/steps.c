/* sstat's table, with -P or -p or in fixed-width columns, under the stamp of each poll. */
#include "parsers/input/poll_stamp.h"
#include "parsers/input/quantity.h"
#include "parsers/reconcile/columns.h"
#include "parsers/sstat/sstat.h"

enum { STEP, TASKS, TOTALS, MEAN_MEM, MEAN_VMEM, MEAN_CPU, MOST_MEM };
static const char *const COLUMNS[] = {"JobID",     "NTasks", "TRESUsageInTot", "AveRSS",
                                      "AveVMSize", "AveCPU", "MaxRSS"};
/* The names in TRESUsageInTot. */
static const char *const RESOURCES[FIGURE_COUNT] = {[FIGURE_MEM] = "mem",
                                                    [FIGURE_VMEM] = "vmem",
                                                    [FIGURE_GPU_MEM] = "gres/gpumem",
                                                    [FIGURE_GPU_UTIL] = "gres/gpuutil",
                                                    [FIGURE_CPU] = "cpu"};

#define COLLECT                                                                                    \
    "collect it with: leasetrace record -o sstat.poll -- sstat -a -P -j JOB -o "                   \
    "JobID,TRESUsageInTot"

typedef struct Table {
    Sstat *sstat;
    Reading *reading;
    Columns columns;
    Text ruler; /* the dashes under a fixed-width header */
    Stamp poll;
    uint64_t rows, useful_rows, undated_rows;
} Table;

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
    Text titles = {0};
    for (Slice title; take_title(&line, &title);)
        text_add_item(&titles, title);
    columns_read_header(&table->columns, text_slice(&titles), COLUMNS, COUNT_OF(COLUMNS));
    table->ruler.count = 0;
    vec_free(&titles);
}

static bool split_row(Table *table, Slice line) {
    Columns *columns = &table->columns;
    Slice ruler = text_slice(&table->ruler), cell;
    size_t count = 0;
    if (slice_contains(line, "|")) {
        count = fields_split(line, '|', columns->row, MAX_COLUMNS);
        count -= count == columns->count + 1 && slice_ends(line, "|");
    } else if (!ruler.length) {
        while (count < MAX_COLUMNS && slice_take_word(&line, &cell))
            columns->row[count++] = cell;
    } else {
        while (count < MAX_COLUMNS && slice_take_word(&ruler, &cell))
            columns->row[count++] = slice_trim(slice_first(
                slice_from(line, (size_t)(cell.data - table->ruler.items)), cell.length));
    }
    return count == columns->count;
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
        figure == FIGURE_GPU_UTIL ? field_number(text) / 100 : field_size_kb(text, 1.0 / 1024);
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

static void read_figures(const Columns *columns, StepRow *row) {
    int32_t count = field_count(columns_get(columns, TASKS));
    double tasks = count > 0 ? (double)count : NAN, *figures = row->figures;
    figures[FIGURE_MEM] = tasks * read_figure(FIGURE_MEM, columns_get(columns, MEAN_MEM));
    figures[FIGURE_VMEM] = tasks * read_figure(FIGURE_VMEM, columns_get(columns, MEAN_VMEM));
    figures[FIGURE_CPU] = tasks * read_figure(FIGURE_CPU, columns_get(columns, MEAN_CPU));
    figures[FIGURE_GPU_MEM] = figures[FIGURE_GPU_UTIL] = figures[FIGURE_TASK_MEM] = NAN;
    read_totals(columns_get(columns, TOTALS), row);
    if (isnan(figures[FIGURE_MEM]))
        figures[FIGURE_TASK_MEM] = read_figure(FIGURE_TASK_MEM, columns_get(columns, MOST_MEM));
}

static void read_row(Table *table, Slice line) {
    Reading *reading = table->reading;
    StepRow row = {.at = table->poll, .ref = reading->ref};
    bool whole = split_row(table, line), readable = whole, useful = false;
    Slice id = whole ? columns_get(&table->columns, STEP) : slice_trim(line), job, step;
    if (!slice_cut(id, ".", &job, &step) || !job.length || !is_digit(job.data[0])) {
        reading_malformed(reading, "expected a row for a step, such as 12.batch or 12.0");
        return;
    }
    if (whole)
        read_figures(&table->columns, &row);
    for (Figure figure = 0; figure < FIGURE_COUNT; figure++) {
        row.figures[figure] = whole ? row.figures[figure] : INFINITY;
        readable = readable && !isinf(row.figures[figure]);
        useful = useful || isfinite(row.figures[figure]);
    }
    table->rows++;
    table->useful_rows += useful;
    table->undated_rows += row.at.time == NO_TIME;
    if (!readable || row.at.time == NO_TIME)
        reading_malformed(reading, readable ? "no line above this row gives its poll's time"
                                            : "this row is cut short, or a figure is no number");
    row.job = names_add(reading->load->names, job);
    row.step = names_add(reading->load->names, step);
    if (row.at.time != NO_TIME)
        vec_push(&table->sstat->rows, row);
}

/* Why the file cannot be used, or NULL. */
static const char *lack_of(const Table *table) {
    if (!table->columns.place[STEP])
        return "has no header with JobID; name its columns with --columns";
    if (table->rows && table->undated_rows == table->rows)
        return "does not say when it was taken";
    if (table->rows && !table->useful_rows)
        return "has no TRESUsageInTot, no AveRSS with NTasks, and no MaxRSS";
    return NULL;
}

static bool read_polls(void *state, Reading *reading) {
    Table table = {.sstat = state, .reading = reading, .poll = NO_STAMP};
    const char *given = reading->load->options->columns;
    if (given)
        columns_read_header(&table.columns, slice_of(given), COLUMNS, COUNT_OF(COLUMNS));
    for (Slice line; reading_line(reading, &line);) {
        /* sstat complains of each job that has no running step. */
        if (poll_stamp_read(reading, line, &table.poll) || !slice_trim(line).length ||
            slice_starts(line, "sstat: "))
            continue;
        if (is_header(line)) {
            read_header(&table, line);
        } else if (slice_starts(line, "---")) {
            table.ruler.count = 0;
            text_add(&table.ruler, line);
        } else {
            read_row(&table, line);
        }
    }
    vec_free(&table.ruler);
    return !lack_of(&table) ||
           reading_refuse(reading, "this sstat output %s\n  " COLLECT, lack_of(&table));
}

const Format FORMAT_SSTAT = {"sstat", "Slurm's `sstat`, polled: what running jobs use, for `usage`",
                             detect, read_polls};
