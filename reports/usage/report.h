/* The result of `usage`: as text, SVG, CSV and JSON. */
#pragma once

#include "analysis/usage/usage.h"
#include "core/base/json_writer.h"
#include "reports/terminal.h"

/* Series that share a run and a metric, and so a chart. */
typedef struct UsageChart {
    const UsageRun *run;
    const UsageSeries *series;
    size_t count;
    Time from, to;
    double bottom, top, step; /* of the value axis, in round numbers; bottom < top */
    bool is_drawn; /* false for a single moment, and for wall time, which is always a straight line
                    */
} UsageChart;

/* Start with a chart that is all zero. Returns false after the last. */
bool usage_next_chart(const JobUsage *usage, UsageChart *chart);

typedef struct Amount {
    char text[32];
} Amount;

Amount usage_amount(UsageUnit unit, double value); /* 1.5 GiB, 85%, 3 min 20 s */
/* These append words for people: "run 1, from ... to ...", "gpu01 GPU 0", and sentences on the
 * peak, growth and bounds, each ending in a newline. */
void usage_describe_run(Text *text, const JobUsage *usage, const UsageRun *run);
void usage_describe_place(Text *text, const JobUsage *usage, const UsageSeries *series);
void usage_describe_series(Text *text, const UsageRun *run, const UsageSeries *series);
void usage_describe_figure(Text *text, const JobUsage *usage, const Event *figure);

void usage_text(const JobUsage *usage, const Terminal *terminal);
/* In a page it has no background, and its text takes the colour of the text around it. */
typedef enum SvgForm { SVG_STANDALONE, SVG_IN_PAGE, SVG_IN_NARROW_PAGE } SvgForm;
/* Appends one <svg> element, with no ids, classes or scripts. */
void usage_svg(const JobUsage *usage, SvgForm form, Text *svg);
void usage_csv(const JobUsage *usage, FILE *file);
/* Writes the keys into the object that is open. */
void usage_json(const JobUsage *usage, const History *history, JsonWriter *json);
