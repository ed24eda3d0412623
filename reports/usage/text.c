/* Usage as charts of block characters. */
#include "reports/usage/report.h"

#include <inttypes.h>

enum { COLUMNS = 60, LABEL_WIDTH = 12, TALL = 8, SHORT = 2 };

static size_t column_of(const UsageChart *chart, Time time) {
    return chart->to == chart->from
               ? 0
               : (size_t)((time - chart->from) * (COLUMNS - 1) / (chart->to - chart->from));
}

/* Each column is its highest sample, so that no spike is lost. A value stands until the next
 * sample, unless there is a hole in the record; such columns are NAN. */
static void fill_columns(const UsageChart *chart, const UsageSeries *series, double *columns) {
    for (size_t i = 0; i < COLUMNS; i++)
        columns[i] = NAN;
    VEC_EACH (point, &series->points) {
        size_t column = column_of(chart, point->time);
        columns[column] = fmax(columns[column], point->value);
        if (point == series->points.items || point->time - point[-1].time > series->longest_step)
            continue;
        for (size_t i = column_of(chart, point[-1].time) + 1; i < column; i++)
            columns[i] = point[-1].value;
    }
}

/* In eighths of a row. A sample always shows, however small. */
static int height_of(const UsageChart *chart, int rows, double value) {
    double eighths = (value - chart->bottom) / (chart->top - chart->bottom) * rows * 8;
    return (int)fmax(fmin(round(eighths), rows * 8), 1);
}

static const UsageBound *bound_in_row(const UsageChart *chart, const UsageSeries *series, int rows,
                                      int row) {
    for (const UsageBound *bound = series->bounds; bound < series->bounds + series->bound_count;
         bound++)
        if (bound->value <= chart->top && (height_of(chart, rows, bound->value) - 1) / 8 == row)
            return bound;
    return NULL;
}

static bool is_over(const UsageSeries *series, double value) {
    for (size_t i = 0; i < series->bound_count; i++)
        if (value > series->bounds[i].value)
            return true;
    return false;
}

static void print_row(const UsageChart *chart, const UsageSeries *series, const double *columns,
                      int rows, int row, const Terminal *terminal) {
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const UsageBound *bound = bound_in_row(chart, series, rows, row);
    terminal_print(terminal, DIM, "%*s │", LABEL_WIDTH,
                   row == rows - 1 ? usage_amount(series->unit, chart->top).text : "");
    int blanks = 0;
    for (size_t i = 0; i < COLUMNS; i++) {
        int filled = isnan(columns[i]) ? 0 : height_of(chart, rows, columns[i]) - row * 8;
        if (filled > 0)
            terminal_print(terminal, is_over(series, columns[i]) ? RED : CYAN, "%*s%s", blanks, "",
                           blocks[MIN(filled, 8) - 1]);
        else if (bound)
            terminal_print(terminal, YELLOW, "╌");
        blanks = filled > 0 || bound ? 0 : blanks + 1;
    }
    if (bound)
        terminal_print(terminal, YELLOW, " %s %s", bound->kind,
                       usage_amount(series->unit, bound->value).text);
    terminal_print(terminal, PLAIN, "\n");
}

static void print_chart(const UsageChart *chart, const UsageSeries *series,
                        const Terminal *terminal) {
    double columns[COLUMNS];
    fill_columns(chart, series, columns);
    int rows = SHORT;
    if (chart->count == 1)
        rows = series->unit == UNIT_SECONDS ? TALL / 2 : TALL;
    for (int row = rows - 1; row >= 0; row--)
        print_row(chart, series, columns, rows, row, terminal);
    Text rule = {0};
    for (size_t i = 0; i < COLUMNS; i++)
        text_add_string(&rule, "─");
    terminal_print(terminal, DIM, "%*s └%s\n", LABEL_WIDTH,
                   usage_amount(series->unit, chart->bottom).text, text_string(&rule));
    vec_free(&rule);
    TimeText from = time_readable(chart->from), to = chart->to / DAY == chart->from / DAY
                                                         ? time_of_day(chart->to)
                                                         : time_readable(chart->to);
    terminal_print(terminal, DIM, "%*s  %s%*s\n", LABEL_WIDTH, "", from.text,
                   COLUMNS - (int)strlen(from.text), to.text);
}

static void print_lines(Text *text, const Terminal *terminal) {
    for (Slice rest = text_slice(text), line; slice_take_field(&rest, '\n', &line);)
        terminal_print(terminal, PLAIN, "    %.*s\n", (int)line.length, line.data);
    text->count = 0;
}

static void print_series(const JobUsage *usage, const UsageChart *chart, const UsageSeries *series,
                         const Terminal *terminal) {
    Text text = {0};
    if (series->node || series->gpu || series->high_water || chart->count > 1) {
        text_add_string(&text, ", ");
        usage_describe_place(&text, usage, series);
    }
    terminal_print(terminal, BOLD, "\n  %s%s\n", series->title, text_string(&text));
    text.count = 0;
    usage_describe_series(&text, chart->run, series);
    print_lines(&text, terminal);
    if (chart->is_drawn)
        print_chart(chart, series, terminal);
    vec_free(&text);
}

static void print_run(const JobUsage *usage, const UsageRun *run, const Terminal *terminal) {
    Text text = {0};
    usage_describe_run(&text, usage, run);
    if (run > usage->runs.items)
        terminal_print(terminal, PLAIN, "\n");
    terminal_print(terminal, BOLD, "%s%s, %s\n", JOB_ARG(usage->names, usage->job),
                   text_string(&text));
    vec_free(&text);
}

static void print_remarks(const JobUsage *usage, const Terminal *terminal) {
    Text text = {0};
    VEC_EACH (figure, &usage->figures)
        usage_describe_figure(&text, usage, *figure);
    if (text.count)
        terminal_print(terminal, BOLD, "\nthe scheduler's own figures (1 is one GPU kept busy)\n");
    print_lines(&text, terminal);
    vec_free(&text);
    if (usage->shared_samples)
        terminal_print(terminal, YELLOW,
                       "\nleft out: %" PRIu64 " reading%s of a GPU that another job held too\n",
                       usage->shared_samples, plural(usage->shared_samples));
    if (!usage->series.count)
        terminal_print(terminal, PLAIN,
                       "\nThese logs hold no samples of %s%s. Record some while it runs, as in:\n"
                       "  leasetrace record --every 30s -o qstat.poll -- qstat -f\n"
                       "  leasetrace record --every 30s -o sstat.poll -- sstat -a -P -j JOB -o "
                       "JobID,TRESUsageInTot\n",
                       JOB_ARG(usage->names, usage->job));
}

void usage_text(const JobUsage *usage, const Terminal *terminal) {
    UsageChart chart = {0};
    bool more = usage_next_chart(usage, &chart);
    VEC_EACH (run, &usage->runs) {
        print_run(usage, run, terminal);
        if (usage->series.count && !(more && chart.run == run))
            terminal_print(terminal, PLAIN, "  no samples\n");
        for (; more && chart.run == run; more = usage_next_chart(usage, &chart))
            for (size_t i = 0; i < chart.count; i++)
                print_series(usage, &chart, &chart.series[i], terminal);
    }
    print_remarks(usage, terminal);
}
