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
