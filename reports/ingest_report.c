#include "reports/ingest_report.h"

#include <inttypes.h>

enum { NAMED_SOURCES = 8 };

typedef struct Counts {
    uint64_t files, passed_over, lines, new_lines;
} Counts;

static bool is_passed_over(const Source *source) {
    return source->problem && !source->cut;
}

static Counts count_sources(const IngestReport *report) {
    Counts counts = {0};
    VEC_EACH (source, &report->history->sources) {
        counts.passed_over += is_passed_over(source);
        counts.files += !is_passed_over(source);
        counts.lines += source->lines;
    }
    counts.new_lines = counts.lines - MIN(counts.lines, report->lines_before);
    return counts;
}

void ingest_text(const IngestReport *report, const Terminal *terminal) {
    Counts counts = count_sources(report);
    uint64_t listed = 0, events = report->history->events.count,
             jobs = report->checked->totals.jobs, findings = report->checked->findings.count;
    VEC_EACH (source, &report->history->sources)
        if (is_passed_over(source) && listed++ < NAMED_SOURCES)
            terminal_print(terminal, DIM, "passed over %s: %.*s\n", source->path,
                           (int)strcspn(source->problem, "\n"), source->problem);
    if (listed > NAMED_SOURCES)
        terminal_print(terminal, DIM, "passed over %" PRIu64 " more, listed in the view sources\n",
                       listed - NAMED_SOURCES);
    terminal_print(terminal, BOLD, "%s %s", report->path, report->outcome);
    terminal_print(terminal, PLAIN,
                   ": %" PRIu64 " file%s, %" PRIu64 " line%s (%" PRIu64 " new), %" PRIu64
                   " event%s, %" PRIu64 " job%s, %" PRIu64 " finding%s\nnext: ",
                   counts.files, plural(counts.files), counts.lines, plural(counts.lines),
                   counts.new_lines, events, plural(events), jobs, plural(jobs), findings,
                   plural(findings));
    terminal_print(terminal, BOLD, "leasetrace check %s", report->inputs);
    terminal_print(terminal, PLAIN, "\n");
}

void ingest_json(const IngestReport *report, JsonWriter *json) {
    Counts counts = count_sources(report);
    jw_string(json, "path", report->path);
    jw_string(json, "outcome", report->outcome);
    jw_int(json, "files", (int64_t)counts.files);
    jw_int(json, "passed_over", (int64_t)counts.passed_over);
    jw_int(json, "lines", (int64_t)counts.lines);
    jw_int(json, "new_lines", (int64_t)counts.new_lines);
    jw_int(json, "events", (int64_t)report->history->events.count);
    jw_int(json, "jobs", (int64_t)report->checked->totals.jobs);
    jw_int(json, "findings", (int64_t)report->checked->findings.count);
}
