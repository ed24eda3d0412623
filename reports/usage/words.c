/* The sentences that the terminal and the SVG share. */
#include "case/printable.h"
#include "reports/usage/report.h"

/* A size has three digits. One that was rounded keeps its last zero, so 19.0 is not taken for 19.
 */
static int decimals_of(double size) {
    int decimals = 0;
    for (double scaled = fabs(size); scaled < 99.95 && scaled != trunc(scaled); scaled *= 10)
        decimals++;
    return decimals;
}

Amount usage_amount(UsageUnit unit, double value) {
    static const char *const sizes[] = {"KiB", "MiB", "GiB", "TiB"};
    Amount amount;
    size_t size = 0;
    for (; unit == UNIT_KB && fabs(value) >= 1024 && size + 1 < COUNT_OF(sizes); size++)
        value /= 1024;
    if (unit == UNIT_KB && fabs(value) < 1e4 && fabs(value) >= 0.1)
        snprintf(amount.text, sizeof amount.text, "%.*f %s", decimals_of(value), value,
                 sizes[size]);
    else if (unit == UNIT_KB)
        snprintf(amount.text, sizeof amount.text, "%.3g %s", value, sizes[size]);
    else if (unit == UNIT_GPUS)
        snprintf(amount.text, sizeof amount.text, "%.4g%%", round(value * 100));
    else if (unit == UNIT_SECONDS && value >= 1 && value <= INT32_MAX)
        snprintf(amount.text, sizeof amount.text, "%s",
                 duration_readable(llround(value * SECOND)).text);
    else
        snprintf(amount.text, sizeof amount.text, "%.4g%s", value,
                 unit == UNIT_SECONDS ? " s" : "");
    Slice text = slice_of(amount.text), head, zero_part;
    if (unit == UNIT_SECONDS && slice_cut(text, " 0 ", &head, &zero_part))
        amount.text[head.length] = '\0';
    return amount;
}

/* The date is left out where it is that of `near`. */
static TimeText time_near(Time time, Time near) {
    return time / DAY == near / DAY ? time_of_day(time) : time_readable(time);
}

void usage_describe_run(Text *text, const JobUsage *usage, const UsageRun *run) {
    if (run->number)
        text_printf(text, "run %u", run->number);
    else
        text_add_string(text, "run unknown");
    if (run->start == NO_TIME)
        return;
    text_printf(text, ", from %s", time_readable(run->start).text);
    if (run->end == NO_TIME)
        text_add_string(text, ", still running when the logs end");
    else
        text_printf(text, " to %s", time_near(run->end, run->start).text);
    if (run->status)
        text_printf(text, " (%s)", names_text(usage->names, run->status));
}

void usage_describe_place(Text *text, const JobUsage *usage, const UsageSeries *series) {
    text_add_place(text, usage->names, series->node, series->gpu);
    if (!series->node && !series->gpu)
        text_add_string(text, "whole job");
    if (series->attributed)
        text_add_string(text, " (the device's readings)");
    if (series->high_water)
        text_add_string(text, " (high-water mark)");
}

static void describe_growth(Text *text, const UsageSeries *series) {
    bool is_time = series->unit == UNIT_SECONDS;
    if (series->unit == UNIT_GPUS)
        text_printf(text, "; mean %s", usage_amount(series->unit, series->mean).text);
    else if (isnan(series->growth))
        text_add_string(text, "; too few for a growth rate");
    else if (is_time && strcmp(series->title, "CPU time") == 0 && series->growth >= 0)
        text_printf(text, "; %.1f CPUs busy", series->growth / 60);
    else if (is_time)
        return;
    else if (series->growth == 0)
        text_add_string(text, "; level");
    else if (series->steady)
        text_printf(text, "; %s %s a minute", series->growth > 0 ? "growing" : "falling",
                    usage_amount(series->unit, fabs(series->growth)).text);
    else
        text_printf(text, "; no steady growth (the trend is %s%s a minute)",
                    series->growth > 0 ? "+" : "", usage_amount(series->unit, series->growth).text);
}

static void describe_bound(Text *text, const UsageRun *run, const UsageSeries *series,
                           const UsageBound *bound) {
    Time first = series->points.items[0].time;
    Amount level = usage_amount(series->unit, bound->value);
    if (bound->passed != NO_TIME && bound->last_below != NO_TIME)
        text_printf(text, "passed its %s of %s between %s and %s\n", bound->kind, level.text,
                    time_near(bound->last_below, first).text, time_near(bound->passed, first).text);
    else if (bound->passed != NO_TIME)
        text_printf(text, "had passed its %s of %s by the first sample\n", bound->kind, level.text);
    else if (bound->forecast != NO_TIME && (run->end == NO_TIME || bound->forecast < run->end))
        text_printf(text, "at this rate it passes its %s of %s at about %s\n", bound->kind,
                    level.text, time_near(bound->forecast, first).text);
    else if (bound->forecast != NO_TIME)
        text_printf(text, "had it run on, it would have passed its %s of %s at about %s\n",
                    bound->kind, level.text, time_near(bound->forecast, first).text);
    else
        text_printf(text, "the highest sample is %.0f%% of its %s of %s\n",
                    floor(MAX(series->peak.value, 0) / bound->value * 100), bound->kind,
                    level.text);
}

void usage_describe_series(Text *text, const UsageRun *run, const UsageSeries *series) {
    text_printf(text, "peak %s at %s, of %zu sample%s",
                usage_amount(series->unit, series->peak.value).text,
                time_near(series->peak.time, series->points.items[0].time).text,
                series->points.count, plural(series->points.count));
    describe_growth(text, series);
    text_add_char(text, '\n');
    if (series->assumed)
        text_add_string(
            text, "this is the job's GPU only if the scheduler numbers GPUs as the device does\n");
    for (size_t i = 0; i < series->bound_count; i++)
        describe_bound(text, run, series, &series->bounds[i]);
}

void usage_describe_figure(Text *text, const JobUsage *usage, const Event *figure) {
    const Detail *detail = event_detail(figure);
    if (figure->run)
        text_printf(text, "run %u: ", figure->run);
    text_printf_printable(text, "%s ",
                          detail->metric ? names_text(usage->names, detail->metric) : "GPU use");
    if (isnan(detail->value))
        text_add_string(text, "was not reported");
    else
        text_printf(text, "was reported as %.3g", detail->value);
    if (!isnan(detail->reference))
        text_printf(text, "; the slot's own value is %.3g", detail->reference);
    if (!isnan(detail->estimate))
        text_printf(text, "; the estimate over all runs is %.3g", detail->estimate);
    text_add_char(text, '\n');
}
