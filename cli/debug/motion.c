/* The commands that move through the history, and the breakpoints that stop them. */
#include "analysis/typed_time.h"
#include "cli/debug/debugger.h"

enum { QUOTED_EACH_WAY = 500 };

static bool is_quoted(const Debugger *debugger, Ref ref) {
    return !ref.source || *quotes_text(&debugger->quotes, ref);
}

/* Fetching may read a whole log, so it takes the lines of the events nearby too. */
static void quote_stop(Debugger *debugger, const StopReport *report) {
    const Cursor *cursor = &debugger->cursor;
    if (!cursor->position ||
        (!report->findings.count && is_quoted(debugger, cursor_event(cursor)->ref)))
        return;
    quotes_free(&debugger->quotes);
    size_t end = MIN(cursor->position + QUOTED_EACH_WAY, cursor->events->count);
    for (size_t i = cursor->position - MIN(cursor->position, QUOTED_EACH_WAY); i < end; i++)
        quotes_want(&debugger->quotes, cursor->events->items[i].ref);
    VEC_EACH (finding, &report->findings)
        for (size_t i = 0; i < (*finding)->evidence_count; i++)
            quotes_want(&debugger->quotes, (*finding)->evidence[i]);
    case_quote(debugger->the_case, &debugger->quotes);
}

static bool stops_at(const Breakpoint *breakpoint, size_t position) {
    size_t passed = stops_up_to(&breakpoint->stops, position);
    return passed && breakpoint->stops.items[passed - 1] == position;
}

static bool arrive(Debugger *debugger, size_t position, bool by_breakpoint) {
    cursor_move(&debugger->cursor, position);
    position = debugger->cursor.position;
    StopReport report = {&debugger->report, &debugger->cursor};
    for (size_t i = 0; i < debugger->finding_positions.count; i++)
        if (debugger->finding_positions.items[i] == position)
            vec_push(&report.findings, &debugger->the_case->checked.findings.items[i]);
    VEC_EACH (breakpoint, &debugger->breakpoints)
        if (by_breakpoint && stops_at(breakpoint, position))
            vec_push(&report.breakpoints, breakpoint->number);
    quote_stop(debugger, &report);
    DEBUGGER_PRINT(debugger, stop_json, stop_text, &report);
    vec_free(&report.findings);
    vec_free(&report.breakpoints);
    return true;
}

bool debugger_count(const Debugger *debugger, const char *argument, size_t *count, Error *error) {
    int64_t number;
    if (!*argument)
        return true;
    if (!slice_to_int(slice_of(argument), &number) || number < 0)
        return FAIL(error, "%s takes a number, not '%s'", debugger->command, argument);
    *count = (size_t)MIN(number, INT32_MAX);
    return true;
}

bool debug_step(Debugger *debugger, const char *argument, Error *error) {
    size_t count = 1;
    return debugger_count(debugger, argument, &count, error) &&
           arrive(debugger, debugger->cursor.position + count, false);
}

bool debug_back(Debugger *debugger, const char *argument, Error *error) {
    size_t count = 1, position = debugger->cursor.position;
    return debugger_count(debugger, argument, &count, error) &&
           arrive(debugger, position - MIN(count, position), false);
}

bool debug_where(Debugger *debugger, const char *argument, Error *error) {
    return arrive(debugger, debugger->cursor.position, false);
}

bool debug_continue(Debugger *debugger, const char *argument, Error *error) {
    size_t next = breakpoints_next(&debugger->breakpoints, debugger->cursor.position);
    return arrive(debugger, next, next != SIZE_MAX);
}

bool debug_reverse_continue(Debugger *debugger, const char *argument, Error *error) {
    return arrive(debugger, breakpoints_previous(&debugger->breakpoints, debugger->cursor.position),
                  true);
}

static bool goto_finding(Debugger *debugger, const char *id, Error *error) {
    const CheckResult *checked = &debugger->the_case->checked;
    const Finding *finding = check_result_find(checked, id);
    if (!finding)
        return FAIL(error, "there is no finding %s; there are %zu", id, checked->findings.count);
    return arrive(debugger, debugger->finding_positions.items[finding - checked->findings.items],
                  false);
}

bool debug_goto(Debugger *debugger, const char *argument, Error *error) {
    const Cursor *cursor = &debugger->cursor;
    const char *rest;
    if (slice_is(debugger_subject(argument, &rest), "finding") || *argument == '#')
        return goto_finding(debugger, *argument == '#' ? argument : rest, error);
    if (strcmp(argument, "start") == 0)
        return arrive(debugger, 0, false);
    int64_t number;
    if (is_digit(*argument) && slice_to_int(slice_of(argument), &number) && number < SMALLEST_EPOCH)
        return arrive(debugger, (size_t)number, false);
    Time time, now = cursor->position ? cursor_event(cursor)->time : NO_TIME;
    if (!typed_time_parse(debugger->the_case, argument, now, &time, error))
        return false;
    size_t position = cursor_position_at(cursor, time);
    /* Otherwise a stride shorter than a silence in the log would never cross it. */
    bool stuck = *argument == '+' && position == cursor->position;
    return arrive(debugger, position + stuck, false);
}

static bool find_stops(Debugger *debugger, const char *argument, Stops *stops, Error *error) {
    const Cursor *cursor = &debugger->cursor;
    const char *name;
    Slice subject = debugger_subject(argument, &name);
    bool is_node = slice_is(subject, "node");
    CheckSet checks = 0;
    EventKind kind;
    if (slice_is(subject, "check")) {
        if (!check_set_parse(slice_of(*name ? name : "all"), &checks, error))
            return false;
        *stops = stops_of_checks(cursor, &debugger->the_case->checked, checks);
    } else if (*name && slice_is(subject, "job")) {
        *stops = stops_of_job(cursor, debugger_job(debugger, name, error));
        return stops->count;
    } else if (*name && (is_node || slice_is(subject, "gpu"))) {
        *stops = stops_of_place(cursor, is_node ? name : NULL, is_node ? NULL : name);
        return stops->count ||
               FAIL(error, "the logs have no %s '%s'", is_node ? "node" : "GPU", name);
    } else if (*name && slice_is(subject, "event")) {
        if (!event_kind_parse(slice_of(name), &kind))
            return FAIL(error, "there is no event '%s'; try assign, preempt or restart", name);
        *stops = stops_of_kind(cursor, kind);
    } else {
        return FAIL(error, "break takes job J, gpu G, node N, event KIND or check [NAME]");
    }
    return true;
}

bool debug_break(Debugger *debugger, const char *argument, Error *error) {
    Stops stops = {0};
    if (!find_stops(debugger, argument, &stops, error))
        return false;
    const char *what = history_printf(&debugger->the_case->history, "%s", argument);
    vec_push(&debugger->breakpoints, (Breakpoint){++debugger->breakpoints_set, what, stops});
    Breakpoints added = {&debugger->breakpoints.items[debugger->breakpoints.count - 1], 1};
    DEBUGGER_PRINT(debugger, breakpoints_json, breakpoints_text, &added, &debugger->cursor);
    return true;
}

bool debug_breakpoints(Debugger *debugger, const char *argument, Error *error) {
    DEBUGGER_PRINT(debugger, breakpoints_json, breakpoints_text, &debugger->breakpoints,
                   &debugger->cursor);
    return true;
}

bool debug_delete(Debugger *debugger, const char *argument, Error *error) {
    size_t number = 0, kept = 0, count = debugger->breakpoints.count;
    if (!debugger_count(debugger, argument, &number, error))
        return false;
    VEC_EACH (breakpoint, &debugger->breakpoints)
        if (*argument && breakpoint->number != number)
            debugger->breakpoints.items[kept++] = *breakpoint;
        else
            vec_free(&breakpoint->stops);
    debugger->breakpoints.count = kept;
    if (*argument && kept == count)
        return FAIL(error, "there is no breakpoint %s", argument);
    return debug_breakpoints(debugger, "", error);
}
