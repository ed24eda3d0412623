/* Usage as one SVG picture: a chart for each run and metric, one below the other. */
#include "reports/escape.h"
#include "reports/usage/report.h"

#include <inttypes.h>

enum { PLOT_HEIGHT = 150, LINE = 18, MOST_DOTS = 80 };

/* These are distances from the left edge. The plot lies between `left` and `right`. */
typedef struct Layout {
    int width, margin, caption, left, right;
    int most_ticks;
} Layout;

static const Layout WIDE = {860, 16, 100, 100, 730, 7};
static const Layout NARROW = {330, 0, 22, 62, 304, 3};

/* Distinct to the colour-blind, and legible on white and on near-black. */
static const char *const COLOURS[] = {"#1f83c4", "#d98a00", "#009e73", "#cc79a7",
                                      "#7b6fd0", "#56b4e9", "#8c8c2b", "#8a8a8a"};
#define BOUND_COLOUR "#d6452c"
#define FAINT "opacity=\".7\" font-size=\"11\""

typedef struct Canvas {
    const JobUsage *usage;
    const Layout *layout;
    Text body;
    Text words; /* scratch */
    int y;      /* the top of what is drawn next */
} Canvas;

static void add_text(Canvas *canvas, double x, double y, const char *attributes, Slice text) {
    text_printf(&canvas->body, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
    text_add_xml(&canvas->body, text);
    text_add_string(&canvas->body, "</text>\n");
}

/* Takes at most that many bytes, up to a blank if there is one, and never half a character. */
static Slice take_row(Slice *line, size_t room) {
    size_t length = line->length;
    if (length > room) {
        const char *blank = memrchr(line->data, ' ', room);
        length = blank ? (size_t)(blank - line->data) + 1 : room;
    }
    while (length < line->length && ((uint8_t)line->data[length] & 0xc0) == 0x80)
        length++;
    Slice row = slice_first(*line, length);
    *line = slice_from(*line, length);
    return row;
}

/* Writes out the scratch words. SVG does not wrap text, so a letter's width is estimated. */
static void add_lines(Canvas *canvas, int x, int size, bool bold) {
    char attributes[64];
    snprintf(attributes, sizeof attributes, "font-size=\"%d\"%s", size,
             bold ? " font-weight=\"bold\"" : "");
    size_t room = (size_t)((canvas->layout->width - x) / (size * (bold ? 0.68 : 0.58)));
    for (Slice rest = text_slice(&canvas->words), line; slice_take_field(&rest, '\n', &line);)
        while (line.length)
            add_text(canvas, x, (canvas->y += LINE) - 4, attributes, take_row(&line, room));
    canvas->words.count = 0;
}

static double x_of(const Canvas *canvas, const UsageChart *chart, Time time) {
    double part = (double)(time - chart->from) / (double)(chart->to - chart->from);
    return canvas->layout->left + part * (canvas->layout->right - canvas->layout->left);
}

static double y_of(const Canvas *canvas, const UsageChart *chart, double value) {
    double part = (value - chart->bottom) / (chart->top - chart->bottom);
    return canvas->y + PLOT_HEIGHT * (1 - fmin(fmax(part, 0), 1));
}

static void add_rule(Canvas *canvas, double y, const char *attributes) {
    text_printf(&canvas->body, "<path d=\"M%d %.1fH%d\" %s/>\n", canvas->layout->left, y,
                canvas->layout->right, attributes);
}

static Duration tick_step(Duration span, int most_ticks) {
    static const int seconds[] = {1,   2,   5,    10,   30,    60,    120,
                                  300, 600, 1800, 3600, 10800, 21600, 43200};
    for (size_t i = 0; i < COUNT_OF(seconds); i++)
        if (span <= seconds[i] * SECOND * most_ticks)
            return seconds[i] * SECOND;
    return (span / most_ticks / DAY + 1) * DAY;
}

static void add_axes(Canvas *canvas, const UsageChart *chart) {
    for (long i = 0; i <= lround((chart->top - chart->bottom) / chart->step); i++) {
        double value = chart->bottom + (double)i * chart->step, y = y_of(canvas, chart, value);
        add_rule(canvas, y,
                 i ? "stroke=\"currentColor\" opacity=\".12\""
                   : "stroke=\"currentColor\" opacity=\".5\"");
        add_text(canvas, canvas->layout->left - 8, y + 4, "text-anchor=\"end\" " FAINT,
                 slice_of(usage_amount(chart->series->unit, value).text));
    }
    Duration step = tick_step(chart->to - chart->from, canvas->layout->most_ticks);
    int base = canvas->y + PLOT_HEIGHT;
    for (Time tick = (chart->from + step - 1) / step * step; tick <= chart->to; tick += step) {
        TimeText stamp = time_readable(tick);
        Slice label = tick % DAY == 0 && step >= MINUTE
                          ? (Slice){stamp.text, 10}
                          : (Slice){stamp.text + 11, step < MINUTE ? 8 : 5};
        text_printf(&canvas->body,
                    "<path d=\"M%.1f %dv4\" stroke=\"currentColor\" opacity=\".5\"/>\n",
                    x_of(canvas, chart, tick), base);
        add_text(canvas, x_of(canvas, chart, tick), base + 16, "text-anchor=\"middle\" " FAINT,
                 label);
    }
    add_text(canvas, canvas->layout->margin, base + 16, FAINT, SLICE("UTC"));
}

static void add_dot(Canvas *canvas, const UsageChart *chart, const UsagePoint *point, double radius,
                    const char *colour) {
    text_printf(&canvas->body, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%g\" fill=\"%s\"/>\n",
                x_of(canvas, chart, point->time), y_of(canvas, chart, point->value), radius,
                colour);
}

/* The points that fall on one column of pixels are drawn as their lowest and highest, which bounds
 * the file's size and loses no spike. The line breaks at holes in the record. */
static void add_curve(Canvas *canvas, const UsageChart *chart, const UsageSeries *series,
                      const char *colour) {
    const UsagePoint *first = series->points.items, *end = first + series->points.count;
    text_printf(&canvas->body,
                "<path fill=\"none\" stroke=\"%s\" stroke-width=\"1.8\" stroke-linejoin=\"round\" "
                "stroke-linecap=\"round\" d=\"",
                colour);
    for (const UsagePoint *point = first; point < end;) {
        bool joined = point > first && point->time - point[-1].time <= series->longest_step;
        const UsagePoint *low = point, *high = point;
        double x = x_of(canvas, chart, point->time);
        for (; point < end && x_of(canvas, chart, point->time) < x + 1; point++) {
            low = point->value < low->value ? point : low;
            high = point->value > high->value ? point : high;
        }
        text_printf(&canvas->body, "%c%.1f %.1f", joined ? 'L' : 'M', x,
                    y_of(canvas, chart, MIN(low, high)->value));
        if (low != high || !joined)
            text_printf(&canvas->body, "V%.1f", y_of(canvas, chart, MAX(low, high)->value));
    }
    text_add_string(&canvas->body, "\"/>\n");
    for (const UsagePoint *point = first; series->points.count <= MOST_DOTS && point < end; point++)
        add_dot(canvas, chart, point, 2, colour);
}

static void add_bound(Canvas *canvas, const UsageChart *chart, const UsageSeries *series,
                      const UsageBound *bound) {
    if (bound->value > chart->top)
        return;
    double y = y_of(canvas, chart, bound->value);
    VEC_EACH (point, &series->points)
        if (point->time == bound->passed && point->value > bound->value)
            add_dot(canvas, chart, point, 4, BOUND_COLOUR);
    size_t index = (size_t)(bound - series->bounds);
    if (series > chart->series && index < series[-1].bound_count &&
        series[-1].bounds[index].value == bound->value)
        return;
    add_rule(canvas, y, "stroke=\"" BOUND_COLOUR "\" stroke-dasharray=\"6 4\"");
    /* Keeps the second label clear of the first. */
    double first_y = y_of(canvas, chart, series->bounds[0].value);
    if (index && fabs(y - first_y) < 12)
        y = first_y + (y <= first_y ? -12 : 12);
    text_printf(&canvas->words, "%s %s", bound->kind,
                usage_amount(series->unit, bound->value).text);
    const char *attributes = "font-size=\"11\" fill=\"" BOUND_COLOUR "\"";
    if (canvas->layout == &NARROW) /* There is no room beside the plot. */
        add_text(canvas, NARROW.left + 4, y - 4, attributes, text_slice(&canvas->words));
    else
        add_text(canvas, WIDE.right + 8, y + 4, attributes, text_slice(&canvas->words));
    canvas->words.count = 0;
}

static void add_caption(Canvas *canvas, const UsageChart *chart, const UsageSeries *series,
                        const char *colour) {
    if (series->node || series->gpu || series->high_water || chart->count > 1) {
        text_printf(&canvas->body, "<path d=\"M%d %dh14\" stroke=\"%s\" stroke-width=\"3\"/>\n",
                    canvas->layout->caption - 22, canvas->y + LINE - 8, colour);
        usage_describe_place(&canvas->words, canvas->usage, series);
        text_add_string(&canvas->words, ": ");
    }
    usage_describe_series(&canvas->words, chart->run, series);
    add_lines(canvas, canvas->layout->caption, 12, false);
}

static void add_chart(Canvas *canvas, const UsageChart *chart) {
    canvas->y += 10;
    text_add_string(&canvas->words, chart->series->title);
    add_lines(canvas, canvas->layout->margin, 13, true);
    for (size_t i = 0; i < chart->count; i++)
        add_caption(canvas, chart, &chart->series[i], COLOURS[i % COUNT_OF(COLOURS)]);
    if (!chart->is_drawn)
        return;
    canvas->y += 14;
    add_axes(canvas, chart);
    for (size_t i = 0; i < chart->count; i++) {
        const UsageSeries *series = &chart->series[i];
        add_curve(canvas, chart, series, COLOURS[i % COUNT_OF(COLOURS)]);
        for (size_t j = 0; j < series->bound_count; j++)
            add_bound(canvas, chart, series, &series->bounds[j]);
    }
    canvas->y += PLOT_HEIGHT + 22;
}

static void add_all(Canvas *canvas) {
    const JobUsage *usage = canvas->usage;
    const UsageRun *titled = NULL;
    for (UsageChart chart = {0}; usage_next_chart(usage, &chart); titled = chart.run) {
        if (chart.run != titled) {
            canvas->y += 12;
            text_printf(&canvas->words, "%s%s, ", JOB_ARG(usage->names, usage->job));
            usage_describe_run(&canvas->words, usage, chart.run);
            add_lines(canvas, canvas->layout->margin, 15, true);
        }
        add_chart(canvas, &chart);
    }
    canvas->y += 8;
    if (!titled)
        text_printf(&canvas->words, "These logs hold no samples of %s%s.\n",
                    JOB_ARG(usage->names, usage->job));
    VEC_EACH (figure, &usage->figures)
        usage_describe_figure(&canvas->words, usage, *figure);
    if (usage->shared_samples)
        text_printf(&canvas->words,
                    "left out: %" PRIu64 " reading%s of a GPU that another job held too\n",
                    usage->shared_samples, plural(usage->shared_samples));
    add_lines(canvas, canvas->layout->margin, 12, false);
}

void usage_svg(const JobUsage *usage, SvgForm form, Text *svg) {
    bool standalone = form == SVG_STANDALONE;
    Canvas canvas = {usage, form == SVG_IN_NARROW_PAGE ? &NARROW : &WIDE};
    add_all(&canvas);
    int width = canvas.layout->width, height = canvas.y + 8;
    text_printf(svg,
                "<svg %swidth=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" role=\"img\" "
                "font-family=\"system-ui, sans-serif\" font-size=\"13\" fill=\"currentColor\">\n"
                "<title>Usage of %s",
                standalone ? "xmlns=\"http://www.w3.org/2000/svg\" color=\"#1c2128\" " : "", width,
                height, width, height, job_title(names_text(usage->names, usage->job)));
    text_add_xml(svg, names_slice(usage->names, usage->job));
    text_add_string(svg, "</title>\n");
    if (standalone)
        text_add_string(svg, "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
    text_add(svg, text_slice(&canvas.body));
    text_add_string(svg, "</svg>\n");
    vec_free(&canvas.body);
    vec_free(&canvas.words);
}
