/* The commands that show things as they are at the cursor. */
#include "cli/debug/debugger.h"
#include "reports/explain/report.h"
#include "reports/state/report.h"

enum { LINES_EACH_WAY = 5, MOST_LINES_EACH_WAY = 1000 };

static bool print_job(Debugger *debugger, const char *id, Error *error) {
    Name job = debugger_job(debugger, id, error);
    if (job)
        DEBUGGER_PRINT(debugger, job_so_far_json, job_so_far_text, &debugger->cursor, job);
    return job;
}

static void print_state(Debugger *debugger, const StateReport *report, bool only_queue) {
    if (!debugger->as_json && !debugger->cursor.position)
        terminal_print(&debugger->terminal, PLAIN, "nothing has happened yet\n");
    else if (only_queue)
        DEBUGGER_PRINT(debugger, state_queue_json, state_queue_text, report);
    else
        DEBUGGER_PRINT(debugger, state_json, state_text, report);
}

bool debug_print(Debugger *debugger, const char *argument, Error *error) {
    const char *name;
    Slice subject = debugger_subject(argument, &name);
    if (*name && slice_is(subject, "job"))
        return print_job(debugger, name, error);
    bool only_queue = strcmp(argument, "queue") == 0;
    StateReport report = {debugger->cursor.cluster,
                          .node = *name && slice_is(subject, "node") ? name : NULL,
                          .gpu = *name && slice_is(subject, "gpu") ? name : NULL,
                          .all = only_queue || strcmp(argument, "all") == 0,
                          .how_to_see_all = "try print all, print node N or print gpu G"};
    if (*argument && !report.node && !report.gpu && !report.all)
        return FAIL(error, "print takes job J, gpu G, node N, queue, all or nothing");
    if (!state_has_place(&report))
        return FAIL(error, "the logs have named no %s '%s' so far", report.gpu ? "GPU" : "node",
                    name);
    print_state(debugger, &report, only_queue);
    return true;
}

bool debug_list(Debugger *debugger, const char *argument, Error *error) {
    const Event *event = cursor_event(&debugger->cursor);
    size_t reach = LINES_EACH_WAY;
    if (!debugger_count(debugger, argument, &reach, error))
        return false;
    if (!event || !event->ref.source || !event->ref.line)
        return FAIL(error, event ? "no one line is behind this event" : "no event yet: try step");
    reach = MIN(reach, MOST_LINES_EACH_WAY);
    Ref ref = event->ref;
    uint64_t lines = debugger->the_case->history.sources.items[ref.source - 1].lines;
    Listing listing = {ref, (uint32_t)(ref.line - MIN(reach, ref.line - 1)),
                       (uint32_t)MIN(MIN(ref.line + reach, MAX(lines, ref.line)), UINT32_MAX - 1)};
    quotes_free(&debugger->quotes);
    for (uint32_t line = listing.first; line <= listing.last; line++)
        quotes_want(&debugger->quotes, (Ref){ref.source, line});
    case_quote(debugger->the_case, &debugger->quotes);
    DEBUGGER_PRINT(debugger, listing_json, listing_text, &debugger->report, &listing);
    return true;
}

bool debug_explain(Debugger *debugger, const char *argument, Error *error) {
    Case *the_case = debugger->the_case;
    const Event *event = cursor_event(&debugger->cursor);
    const char *id;
    if (!slice_is(debugger_subject(argument, &id), "job") || !*id)
        id = *argument || !event ? argument : names_text(&the_case->names, event->job);
    if (!*id)
        return FAIL(error, "this event names no job: try explain JOB");
    Name job = debugger_job(debugger, id, error);
    if (!job)
        return false;
    Explanations explanations = explain_jobs(the_case, (NameList){&job, 1}, false);
    explanations_add_reasons(&explanations, the_case);
    const Explanation *explanation = explanations_find(&explanations, job);
    quotes_free(&debugger->quotes);
    explain_want(&debugger->report, explanation, &debugger->quotes);
    case_quote(the_case, &debugger->quotes);
    DEBUGGER_PRINT(debugger, explain_json, explain_text, &debugger->report, explanation);
    explanations_free(&explanations);
    return true;
}

bool debug_findings(Debugger *debugger, const char *argument, Error *error) {
    const CheckResult *checked = &debugger->the_case->checked;
    FindingsAhead ahead = {checked, debugger->finding_positions.items, debugger->cursor.position};
    DEBUGGER_PRINT(debugger, findings_ahead_json, findings_ahead_text, &ahead);
    return true;
}
