/* Sums up a series: its peak, its growth, and where it meets its bounds. */
#include "analysis/usage/usage.h"

enum { FEWEST_FITTED = 3, ENOUGH_FITTED = 5 };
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
