/* What a series amounts to: its peak, its growth, where it meets its bounds, and its chart's axes.
 */
#include "reports/usage.h"

enum { FEWEST_FITTED = 3, ENOUGH_FITTED = 5, AXIS_STEPS = 4 };
#define FORECAST_HORIZON (30 * DAY)

/* Least squares over the later half, which leaves out the climb with which every job starts.
 * Growth is steady if the line explains 90% of the variance; a single step explains at most 75%,
 * and noise next to none. A few points fall on a line by chance, so they must fit better. */
static void fit_growth(UsageSeries *series) {
    size_t all = series->points.count, count = MAX(all - all / 2, MIN(all, ENOUGH_FITTED));
    const UsagePoint *points = series->points.items + all - count;
    double mean_x = 0, mean_y = 0, xx = 0, xy = 0, yy = 0;
    for (size_t i = 0; i < count; i++) {
        mean_x += (double)(points[i].time - points[0].time) / (double)count;
        mean_y += (points[i].value - points[0].value) / (double)count;
    }
    for (size_t i = 0; i < count; i++) {
        double x = (double)(points[i].time - points[0].time) - mean_x,
               y = points[i].value - points[0].value - mean_y;
        xx += x * x;
        xy += x * y;
        yy += y * y;
    }
    series->growth = count >= FEWEST_FITTED && xx > 0 && isfinite(yy) ? xy / xx * MINUTE : NAN;
    series->steady =
        !isnan(series->growth) && xy * xy >= (count < ENOUGH_FITTED ? 0.99 : 0.9) * xx * yy;
}

static void meet_bound(const UsageSeries *series, UsageBound *bound) {
    bound->passed = bound->last_below = bound->forecast = NO_TIME;
    VEC_EACH (point, &series->points)
        if (point->value > bound->value) {
            bound->passed = point->time;
            bound->last_below = point > series->points.items ? point[-1].time : NO_TIME;
            return;
        }
    const UsagePoint *last = &series->points.items[series->points.count - 1];
    if (!series->steady || series->growth <= 0)
        return;
    double wait = (bound->value - last->value) / series->growth * MINUTE;
    if (wait <= FORECAST_HORIZON)
        bound->forecast = last->time + llround(wait / SECOND) * SECOND;
}

static int compare_steps(const void *a, const void *b) {
    return COMPARE(*(const Duration *)a, *(const Duration *)b);
}

static Duration median_step(const UsageSeries *series) {
    VEC(Duration) steps = {0};
    for (size_t i = 1; i < series->points.count; i++)
        if (series->points.items[i].time > series->points.items[i - 1].time)
            vec_push(&steps, series->points.items[i].time - series->points.items[i - 1].time);
    vec_sort(&steps, compare_steps);
    Duration median = steps.count ? steps.items[steps.count / 2] : 0;
    vec_free(&steps);
    return median;
}

void usage_series_summarise(UsageSeries *series) {
    series->peak = series->points.items[0];
    series->mean = 0;
    VEC_EACH (point, &series->points) {
        series->peak = point->value > series->peak.value ? *point : series->peak;
        series->mean += point->value / (double)series->points.count;
    }
    series->longest_step = 3 * median_step(series);
    fit_growth(series);
    for (size_t i = 0; i < series->bound_count; i++)
        meet_bound(series, &series->bounds[i]);
}

/* The smallest round step of at least `least`: powers of two suit bytes, and the clock's steps
 * time. */
static double round_step(UsageUnit unit, double least) {
    static const double clock[] = {1,   2,   5,    15,   30,   60,    120,
                                   300, 900, 1800, 3600, 7200, 21600, 43200};
    if (unit == UNIT_KB)
        return exp2(ceil(log2(MAX(least, 1))));
    if (unit == UNIT_GPUS && least <= 0.25)
        return 0.25;
    for (size_t i = 0; unit == UNIT_SECONDS && i < COUNT_OF(clock); i++)
        if (clock[i] >= least)
            return clock[i];
    double base = unit == UNIT_SECONDS ? 86400 : 1,
           power = base * pow(10, floor(log10(least / base)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

/* A bound far above the peak would flatten the curve, so it is only stated. */
static void widen_panel(UsagePanel *panel, const UsageSeries *series) {
    panel->from = MIN(panel->from, series->points.items[0].time);
    panel->to = MAX(panel->to, series->points.items[series->points.count - 1].time);
    panel->top = MAX(panel->top, series->peak.value);
    VEC_EACH (point, &series->points)
        panel->bottom = MIN(panel->bottom, point->value);
    for (size_t i = 0; i < series->bound_count; i++)
        if (series->bounds[i].value <= 10 * series->peak.value)
            panel->top = MAX(panel->top, series->bounds[i].value);
}

static void round_axis(UsagePanel *panel, UsageUnit unit) {
    const double largest = 1e30; /* beyond any real reading; keeps the arithmetic finite */
    panel->top = MIN(panel->top, largest);
    panel->bottom = MAX(panel->bottom, -largest);
    if (panel->top - panel->bottom < 1 / largest || unit == UNIT_GPUS)
        panel->top = MAX(panel->top, 1);
    panel->step = round_step(unit, (panel->top - panel->bottom) / AXIS_STEPS);
    panel->top = ceil(panel->top / panel->step) * panel->step;
    panel->bottom = floor(panel->bottom / panel->step) * panel->step;
}

bool usage_next_panel(const JobUsage *usage, UsagePanel *panel) {
    size_t at = panel->series ? (size_t)(panel->series - usage->series.items) + panel->count : 0;
    if (at == usage->series.count)
        return false;
    const UsageSeries *first = &usage->series.items[at];
    *panel = (UsagePanel){panel->run ? panel->run : usage->runs.items, first, 0, FOREVER, NO_TIME};
    while (panel->run->number != first->run)
        panel->run++;
    while (at + panel->count < usage->series.count && first[panel->count].run == first->run &&
           first[panel->count].metric == first->metric)
        widen_panel(panel, &first[panel->count++]);
    round_axis(panel, first->unit);
    panel->charted = panel->to > panel->from &&
                     !slice_is(names_slice(usage->names, first->metric), "walltime_s");
    return true;
}
