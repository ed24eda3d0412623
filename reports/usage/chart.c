/* Groups series into charts, and chooses their axes. */
#include "reports/usage/report.h"

enum { AXIS_STEPS = 4 };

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
    static const double multiples[] = {1, 2, 5};
    for (size_t i = 0; i < COUNT_OF(multiples); i++)
        if (least <= multiples[i] * power)
            return multiples[i] * power;
    return 10 * power;
}

/* A bound far above the peak would flatten the curve, so it is only stated. */
static void widen_chart(UsageChart *chart, const UsageSeries *series) {
    chart->from = MIN(chart->from, series->points.items[0].time);
    chart->to = MAX(chart->to, series->points.items[series->points.count - 1].time);
    chart->top = MAX(chart->top, series->peak.value);
    VEC_EACH (point, &series->points)
        chart->bottom = MIN(chart->bottom, point->value);
    for (size_t i = 0; i < series->bound_count; i++)
        if (series->bounds[i].value <= 10 * series->peak.value)
            chart->top = MAX(chart->top, series->bounds[i].value);
}

static void round_axis(UsageChart *chart, UsageUnit unit) {
    const double largest = 1e30; /* beyond any real reading; keeps the arithmetic finite */
    chart->top = MIN(chart->top, largest);
    chart->bottom = MAX(chart->bottom, -largest);
    if (chart->top - chart->bottom < 1 / largest || unit == UNIT_GPUS)
        chart->top = MAX(chart->top, 1);
    chart->step = round_step(unit, (chart->top - chart->bottom) / AXIS_STEPS);
    chart->top = ceil(chart->top / chart->step) * chart->step;
    chart->bottom = floor(chart->bottom / chart->step) * chart->step;
}

bool usage_next_chart(const JobUsage *usage, UsageChart *chart) {
    size_t at = chart->series ? (size_t)(chart->series - usage->series.items) + chart->count : 0;
    if (at == usage->series.count)
        return false;
    const UsageSeries *first = &usage->series.items[at];
    *chart = (UsageChart){chart->run ? chart->run : usage->runs.items, first, 0, FOREVER, NO_TIME};
    while (chart->run->number != first->run)
        chart->run++;
    while (at + chart->count < usage->series.count && first[chart->count].run == first->run &&
           first[chart->count].metric == first->metric)
        widen_chart(chart, &first[chart->count++]);
    round_axis(chart, first->unit);
    chart->is_drawn = chart->to > chart->from &&
                      !slice_is(names_slice(usage->names, first->metric), "walltime_s");
    return true;
}
