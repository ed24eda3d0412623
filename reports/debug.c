#include "reports/debug.h"

#include "core/model/event_keys.h"

enum { LATEST_EVENTS = 12, FINDINGS_IN_FULL = 3, FINDINGS_LISTED = 20 };

static void print_event(const StopReport *report, const Event *event, const Terminal *terminal) {
    const History *history = report->check->history;
    Text text = {0};
    text_set_event(&text, history->names, event);
    terminal_print(terminal, BOLD, "%s", text_string(&text));
    /* A native log's line would only say the same again. */
    bool repeats = strcmp(text.items, quotes_text(report->check->quotes, event->ref)) == 0;
    if (repeats)
        terminal_print(terminal, CYAN, "  (line %u)", event->ref.line);
    terminal_print(terminal, PLAIN, "\n");
    if (!repeats || history->sources.count > 1)
        evidence_text(report->check, event->ref, 2, terminal);
    vec_free(&text);
}

void stop_text(const StopReport *report, const Terminal *terminal) {
    const Cursor *cursor = report->cursor;
    VEC_EACH (number, &report->breakpoints)
        terminal_print(terminal, YELLOW, "breakpoint %zu  ", *number);
    terminal_print(terminal, DIM, "[%zu/%zu] ", cursor->position, cursor->events->count);
    if (cursor->position)
        print_event(report, cursor_event(cursor), terminal);
    else
        terminal_print(terminal, PLAIN, "the start of the history\n");
    for (size_t i = 0; i < MIN(report->findings.count, FINDINGS_IN_FULL); i++)
        finding_text(report->check, report->findings.items[i], terminal);
    if (report->findings.count > FINDINGS_IN_FULL)
        terminal_print(terminal, PLAIN, "%zu more begin here\n",
                       report->findings.count - FINDINGS_IN_FULL);
    if (cursor->position && cursor->position == cursor->events->count)
        terminal_print(terminal, PLAIN, "the end of the history\n");
}

static void write_event(Names *names, const char *key, const Event *event, JsonWriter *json) {
    if (!event) {
        jw_null(json, key);
        return;
    }
    jw_object(json, key);
    event_write_json(json, names, event);
    jw_end_object(json);
}

void stop_json(const StopReport *report, JsonWriter *json) {
    const History *history = report->check->history;
    const Event *event = cursor_event(report->cursor);
    jw_int(json, "position", (int64_t)report->cursor->position);
    jw_int(json, "events", (int64_t)report->cursor->events->count);
    write_event(history->names, "event", event, json);
    evidence_json(report->check, "evidence", event ? &event->ref : NULL, event != NULL, json);
    jw_array(json, "breakpoints");
    VEC_EACH (number, &report->breakpoints)
        jw_int(json, NULL, (int64_t)*number);
    jw_end_array(json);
    jw_array(json, "findings");
    VEC_EACH (finding, &report->findings)
        finding_json(report->check, *finding, json);
    jw_end_array(json);
}

static size_t stops_ahead(const Breakpoint *breakpoint, const Cursor *cursor) {
    return breakpoint->stops.count - stops_up_to(&breakpoint->stops, cursor->position);
}

void breakpoints_text(const Breakpoints *breakpoints, const Cursor *cursor,
                      const Terminal *terminal) {
    VEC_EACH (each, breakpoints)
        terminal_print(terminal, PLAIN, "breakpoint %zu, %s: %zu stop%s, %zu ahead\n", each->number,
                       each->what, each->stops.count, plural(each->stops.count),
                       stops_ahead(each, cursor));
    if (!breakpoints->count)
        terminal_print(terminal, PLAIN, "no breakpoint is set\n");
}

void breakpoints_json(const Breakpoints *breakpoints, const Cursor *cursor, JsonWriter *json) {
    jw_array(json, "breakpoints");
    VEC_EACH (each, breakpoints) {
        jw_object(json, NULL);
        jw_int(json, "number", (int64_t)each->number);
        jw_string(json, "what", each->what);
        jw_int(json, "stops", (int64_t)each->stops.count);
        jw_int(json, "ahead", (int64_t)stops_ahead(each, cursor));
        jw_end_object(json);
    }
    jw_end_array(json);
}

void job_so_far_text(const Cursor *cursor, Name job, const Terminal *terminal) {
    const Names *names = cursor->cluster->names;
    EventList events = cursor_job_events(cursor, job);
    size_t first = events.count > LATEST_EVENTS ? events.count - LATEST_EVENTS : 0;
    terminal_print(terminal, BOLD, "%s%s is %s\n", JOB_ARG(names, job),
                   cursor_job_state(cursor, job, &events));
    if (first)
        terminal_print(terminal, DIM, "  %zu earlier event%s\n", first, plural(first));
    Text text = {0};
    for (size_t i = first; i < events.count; i++) {
        text_set_event(&text, names, events.items[i]);
        terminal_print(terminal, DIM, "  [%td] ", events.items[i] - cursor->events->items + 1);
        terminal_print(terminal, PLAIN, "%s\n", text_string(&text));
    }
    vec_free(&text);
    vec_free(&events);
}

void job_so_far_json(const Cursor *cursor, Name job, JsonWriter *json) {
    EventList events = cursor_job_events(cursor, job);
    jw_name(json, "job", cursor->cluster->names, job);
    jw_string(json, "state", cursor_job_state(cursor, job, &events));
    jw_array(json, "events");
    VEC_EACH (event, &events)
        write_event(cursor->cluster->names, NULL, *event, json);
    jw_end_array(json);
    vec_free(&events);
}

void listing_text(const CheckReport *check, const Listing *listing, const Terminal *terminal) {
    uint32_t source = listing->marked.source;
    terminal_print(terminal, CYAN, "%s\n", check->history->sources.items[source - 1].path);
    for (uint32_t line = listing->first; line <= listing->last; line++) {
        bool marked = line == listing->marked.line;
        terminal_print(terminal, marked ? BOLD : PLAIN, "%c %7u  %s", marked ? '>' : ' ', line,
                       quotes_text(check->quotes, (Ref){source, line}));
        terminal_print(terminal, PLAIN, "\n");
    }
}

void listing_json(const CheckReport *check, const Listing *listing, JsonWriter *json) {
    jw_int(json, "line", listing->marked.line);
    VEC(Ref) refs = {0};
    for (uint32_t line = listing->first; line <= listing->last; line++)
        vec_push(&refs, (Ref){listing->marked.source, line});
    evidence_json(check, "lines", refs.items, refs.count, json);
    vec_free(&refs);
}

void findings_ahead_text(const FindingsAhead *ahead, const Terminal *terminal) {
    size_t total = ahead->checked->findings.count, count = 0;
    Table table = {4};
    table_head(&table, "FINDING\tEVENT\tCHECK\tWHAT");
    for (size_t i = 0; i < total; i++) {
        const Finding *finding = &ahead->checked->findings.items[i];
        if (ahead->positions[i] < ahead->position || count++ >= FINDINGS_LISTED)
            continue;
        table_cell(&table, "#%zu", i + 1);
        table_cell(&table, "%zu", ahead->positions[i]);
        table_cell(&table, "%s%s", check_name(finding->check),
                   finding->proven ? "" : " (suspected)");
        table_cell(&table, "%s", finding->message);
    }
    if (count)
        table_print(&table, terminal, 0);
    vec_free(&table.cells);
    terminal_print(terminal, PLAIN, "%zu finding%s from here on, %zu before\n", count,
                   plural(count), total - count);
}

void findings_ahead_json(const FindingsAhead *ahead, JsonWriter *json) {
    jw_array(json, "findings");
    for (size_t i = 0; i < ahead->checked->findings.count; i++) {
        const Finding *finding = &ahead->checked->findings.items[i];
        if (ahead->positions[i] < ahead->position)
            continue;
        jw_object(json, NULL);
        jw_int(json, "id", (int64_t)i + 1);
        jw_int(json, "position", (int64_t)ahead->positions[i]);
        jw_string(json, "check", check_name(finding->check));
        jw_string(json, "confidence", finding_confidence(finding));
        jw_string(json, "message", finding->message);
        jw_end_object(json);
    }
    jw_end_array(json);
}
