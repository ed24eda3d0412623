#include "reports/debug_report.h"

#include "core/model/event_keys.h"

enum { LATEST_EVENTS = 12, FINDINGS_IN_FULL = 3, FINDINGS_LISTED = 20 };

/* The uncertainty of a stamp is left to the JSON. */
static void spell_event(Text *text, const Names *names, const Event *event) {
    Event shown = *event;
    shown.early = shown.late = 0;
    text->count = 0;
    event_write_text(text, names, &shown);
}

static void print_event(const StopReport *report, const Event *event, const Terminal *terminal) {
    const History *history = report->check->history;
    Text text = {0};
    spell_event(&text, history->names, event);
    terminal_print(terminal, BOLD, "%s", text_string(&text));
    /* A native log's line would only say the same again. */
    bool repeats = strcmp(text.items, quotes_text(report->check->quotes, event->ref)) == 0;
    if (repeats)
        terminal_print(terminal, CYAN, "  (line %u)", event->ref.line);
    terminal_print(terminal, PLAIN, "\n");
    if (event->ref.source && (!repeats || history->sources.count > 1))
        evidence_text(history, report->check->quotes, event->ref, 2, terminal);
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
    jw_array(json, "evidence");
    if (event && event->ref.source)
        evidence_json(history, report->check->quotes, event->ref, json);
    jw_end_array(json);
    jw_array(json, "breakpoints");
    VEC_EACH (number, &report->breakpoints)
        jw_int(json, NULL, (int64_t)*number);
    jw_end_array(json);
    jw_array(json, "findings");
    VEC_EACH (finding, &report->findings)
        finding_json(report->check, *finding, json);
    jw_end_array(json);
}

typedef VEC(const Event *) EventList;

static EventList events_so_far(const Cursor *cursor, Name job) {
    EventList list = {0};
    Mentions mentions = snapshots_mentions(&cursor->snapshots, job);
    for (size_t i = mentions.first; i <= mentions.last && i < cursor->position; i++)
        if (cursor->events->items[i].job == job || cursor->events->items[i].by == job)
            vec_push(&list, &cursor->events->items[i]);
    return list;
}

/* The cluster may have dropped a job that is over, so that much is told from its events. */
static const char *job_state(const Cursor *cursor, Name id, const EventList *events) {
    const Job *job = cluster_job(cursor->cluster, id);
    if (job && (job->runs || job->state == JOB_WAITING))
        return job->runs ? "running" : "waiting";
    for (size_t i = events->count; i--;) {
        const Event *event = events->items[i];
        if (event->job == id && (event->kind == EVENT_END || event->kind == EVENT_ASSIGN))
            return event->kind == EVENT_END ? "ended" : "lost";
    }
    return "unseen";
}

void job_so_far_text(const Cursor *cursor, Name job, const Terminal *terminal) {
    const Names *names = cursor->cluster->names;
    EventList events = events_so_far(cursor, job);
    size_t first = events.count > LATEST_EVENTS ? events.count - LATEST_EVENTS : 0;
    terminal_print(terminal, BOLD, "job %s is %s", names_text(names, job),
                   job_state(cursor, job, &events));
    terminal_print(terminal, PLAIN, "\n");
    if (first)
        terminal_print(terminal, DIM, "  %zu earlier event%s\n", first, plural(first));
    Text text = {0};
    for (size_t i = first; i < events.count; i++) {
        spell_event(&text, names, events.items[i]);
        terminal_print(terminal, DIM, "  [%td] ", events.items[i] - cursor->events->items + 1);
        terminal_print(terminal, PLAIN, "%s\n", text_string(&text));
    }
    vec_free(&text);
    vec_free(&events);
}

void job_so_far_json(const Cursor *cursor, Name job, JsonWriter *json) {
    EventList events = events_so_far(cursor, job);
    jw_name(json, "job", cursor->cluster->names, job);
    jw_string(json, "state", job_state(cursor, job, &events));
    jw_array(json, "events");
    VEC_EACH (event, &events)
        write_event(cursor->cluster->names, NULL, *event, json);
    jw_end_array(json);
    vec_free(&events);
}

void listing_text(const CheckReport *check, const Listing *listing, const Terminal *terminal) {
    uint32_t source = listing->marked.source;
    terminal_print(terminal, CYAN, "%s", check->history->sources.items[source - 1].path);
    terminal_print(terminal, PLAIN, "\n");
    for (uint32_t line = listing->first; line <= listing->last; line++) {
        bool marked = line == listing->marked.line;
        terminal_print(terminal, marked ? BOLD : PLAIN, "%c %7u  %s", marked ? '>' : ' ', line,
                       quotes_text(check->quotes, (Ref){source, line}));
        terminal_print(terminal, PLAIN, "\n");
    }
}

void listing_json(const CheckReport *check, const Listing *listing, JsonWriter *json) {
    jw_int(json, "line", listing->marked.line);
    jw_array(json, "lines");
    for (uint32_t line = listing->first; line <= listing->last; line++)
        evidence_json(check->history, check->quotes, (Ref){listing->marked.source, line}, json);
    jw_end_array(json);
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
        jw_string(json, "confidence", finding->proven ? "proven" : "suspected");
        jw_string(json, "message", finding->message);
        jw_end_object(json);
    }
    jw_end_array(json);
}
