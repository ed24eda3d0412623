/* The debugger at a terminal. */
#include "cli/debug/debugger.h"
#include "cli/debug/line_editor.h"

static void offer_all(Completions *completions, const char *const *words) {
    for (; *words; words++)
        completions_offer(completions, *words);
}

static void offer_names(const Debugger *debugger, Slice subject, Completions *completions) {
    const Cluster *cluster = debugger->cursor.final;
    Names *names = cluster->names;
    if (slice_is(subject, "job"))
        VEC_EACH (job, &cluster->jobs)
            completions_offer(completions, names_text(names, (*job)->id));
    if (slice_is(subject, "gpu"))
        VEC_EACH (gpu, &cluster->gpus)
            completions_offer(completions, names_text(names, gpu->key));
    if (slice_is(subject, "node"))
        VEC_EACH (node, &cluster->nodes)
            completions_offer(completions, names_text(names, node->name));
    for (int check = 0; slice_is(subject, "check") && check < CHECK_COUNT; check++)
        completions_offer(completions, check_name(check));
    for (int kind = 0; slice_is(subject, "event") && kind < EVENT_KIND_COUNT; kind++)
        completions_offer(completions, event_kind_name(kind));
}

static void complete(void *debugger, Completions *completions) {
    Slice rest = completions->before, word, subject;
    if (!slice_take_word(&rest, &word)) {
        for (const DebugCommand *command = DEBUG_COMMANDS; command->name; command++)
            completions_offer(completions, command->name);
        return;
    }
    Error unknown;
    const DebugCommand *command = debug_command(word, &unknown);
    DebugAction *action = command ? command->run : NULL;
    if (slice_take_word(&rest, &subject))
        offer_names(debugger, slice_take_word(&rest, &word) ? SLICE("") : subject, completions);
    else if (action == debug_explain)
        offer_names(debugger, SLICE("job"), completions);
    else if (action == debug_break)
        offer_all(completions, (const char *[]){"job", "gpu", "node", "event", "check", NULL});
    else if (action == debug_print)
        offer_all(completions, (const char *[]){"job", "gpu", "node", "queue", "all", NULL});
    else if (action == debug_goto)
        offer_all(completions, (const char *[]){"start", "end", "finding", NULL});
}

static void greet(const Debugger *debugger) {
    const Case *the_case = debugger->the_case;
    size_t events = the_case->history.events.count,
           findings = debugger->the_case->checked.findings.count;
    terminal_print(&debugger->terminal, PLAIN, "%zu event%s", events, plural(events));
    if (events)
        terminal_print(&debugger->terminal, PLAIN, " from %s to %s",
                       time_readable(the_case->first_time).text,
                       time_readable(the_case->last_time).text);
    terminal_print(&debugger->terminal, PLAIN,
                   ", %zu finding%s\nTry: %s. `help` lists the commands, and Tab completes.\n",
                   findings, plural(findings), findings ? "break check, then continue" : "step");
}

static bool repeats(const char *line) {
    Slice rest = slice_of(line), word;
    Error unknown;
    const DebugCommand *command =
        slice_take_word(&rest, &word) ? debug_command(word, &unknown) : NULL;
    return command && command->repeats;
}

bool debugger_prompt(Debugger *debugger, Error *error) {
    LineEditor *editor = line_editor_open(complete, debugger);
    if (!editor)
        return FAIL(error, "cannot use this terminal; give the commands with --script");
    if (!debugger->as_json)
        greet(debugger);
    Terminal errors = terminal_on(stderr);
    Text last = {0};
    for (const char *line; !debugger->done && (line = line_editor_read(editor));) {
        if (slice_trim(slice_of(line)).length || !repeats(text_string(&last))) {
            last.count = 0;
            text_add_string(&last, line);
        }
        Error mistake;
        if (!debugger_execute(debugger, text_string(&last), &mistake))
            terminal_print_message(&errors, YELLOW, mistake.message);
    }
    vec_free(&last);
    line_editor_close(editor);
    return true;
}
