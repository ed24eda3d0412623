#include "reports/ingest.h"

#include <inttypes.h>

enum { NAMED_SOURCES = 8 };

static const char *const OUTCOMES[] = {"created", "extended", "unchanged"};

typedef struct Counts {
    uint64_t files, skipped, lines, new_lines;
} Counts;

static bool is_skipped(const Source *source) {
    return source->problem && !source->cut;
}

static Counts count_sources(const IngestReport *report) {
    Counts counts = {0};
    VEC_EACH (source, &report->the_case->history.sources) {
        counts.skipped += is_skipped(source);
        counts.files += !is_skipped(source);
        counts.lines += source->lines;
    }
    counts.new_lines = counts.lines - MIN(counts.lines, report->kept.lines_before);
    return counts;
}

void ingest_text(const IngestReport *report, const Terminal *terminal) {
    Counts counts = count_sources(report);
    uint64_t listed = 0, events = report->the_case->history.events.count,
             jobs = report->the_case->checked.totals.jobs,
             findings = report->the_case->checked.findings.count;
    VEC_EACH (source, &report->the_case->history.sources)
        if (is_skipped(source) && listed++ < NAMED_SOURCES)
            terminal_print(terminal, DIM, "skipped %s: %.*s\n", source->path,
                           (int)strcspn(source->problem, "\n"), source->problem);
    if (listed > NAMED_SOURCES)
        terminal_print(terminal, DIM, "skipped %" PRIu64 " more, listed in the view sources\n",
                       listed - NAMED_SOURCES);
    terminal_print(terminal, BOLD, "%s %s", report->the_case->options.keep_at,
                   OUTCOMES[report->kept.outcome]);
    terminal_print(terminal, PLAIN,
                   ": %" PRIu64 " file%s, %" PRIu64 " line%s (%" PRIu64 " new), %" PRIu64
                   " event%s, %" PRIu64 " job%s, %" PRIu64 " finding%s\nnext: ",
                   counts.files, plural(counts.files), counts.lines, plural(counts.lines),
                   counts.new_lines, events, plural(events), jobs, plural(jobs), findings,
                   plural(findings));
    terminal_print(terminal, BOLD, "leasetrace check %s\n", report->inputs);
}

void ingest_json(const IngestReport *report, JsonWriter *json) {
    Counts counts = count_sources(report);
    jw_string(json, "path", report->the_case->options.keep_at);
    jw_string(json, "outcome", OUTCOMES[report->kept.outcome]);
    jw_int(json, "files", (int64_t)counts.files);
    jw_int(json, "passed_over", (int64_t)counts.skipped);
    jw_int(json, "lines", (int64_t)counts.lines);
    jw_int(json, "new_lines", (int64_t)counts.new_lines);
    jw_int(json, "events", (int64_t)report->the_case->history.events.count);
    jw_int(json, "jobs", (int64_t)report->the_case->checked.totals.jobs);
    jw_int(json, "findings", (int64_t)report->the_case->checked.findings.count);
}
