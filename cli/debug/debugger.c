/* The table of commands, and how a line finds its command. */
#include "cli/debug/debugger.h"

static bool quit(Debugger *debugger, const char *argument, Error *error) {
    debugger->done = true;
    return true;
}

static bool help(Debugger *debugger, const char *argument, Error *error) {
    Table table = {0};
    table_head(&table, "COMMAND\tOR\tDOES");
    for (const DebugCommand *command = DEBUG_COMMANDS; command->name; command++) {
        table_cell(&table, "%s %s", command->name, command->synopsis);
        table_cell(&table, "%s", command->alias);
        table_cell(&table, "%s", command->help);
    }
    Terminal terminal = debugger->as_json ? terminal_on(stderr) : debugger->terminal;
    table_print(&table, &terminal, 0);
    return true;
}

const DebugCommand DEBUG_COMMANDS[] = {
    {"step", "s", "[N]", "apply the next event, or N", debug_step, true},
    {"back", "rs", "[N]", "undo the last event, or N", debug_back, true},
    {"continue", "c", "", "go on to the next breakpoint", debug_continue, true},
    {"reverse-continue", "rc", "", "go back to the one before", debug_reverse_continue, true},
    {"goto", "g", "TIME|N|#N", "go to a time, event N or finding #N", debug_goto, true},
    {"where", "w", "", "show the event that was applied last", debug_where},
    {"break", "b", "WHAT", "stop at job J, gpu G, node N, event KIND or check [NAME]", debug_break},
    {"delete", "d", "[N]", "remove breakpoint N, or all", debug_delete},
    {"breakpoints", "info", "", "list the breakpoints", debug_breakpoints},
    {"print", "p", "[WHAT]", "show the cluster, or job J, gpu G, node N, queue or all",
     debug_print},
    {"list", "l", "[N]", "show the log around the event, N lines each way", debug_list},
    {"explain", "e", "[JOB]", "why the job, or the event's, got its GPUs or waited", debug_explain},
    {"findings", "f", "", "list the next findings", debug_findings},
    {"help", "h", "", "show this list", help},
    {"quit", "q", "", "leave", quit},
    {0},
};

/* Users of gdb, or of `leasetrace state`, will type these synonyms. */
static Slice usual_word(Slice word) {
    static const char *const synonyms[][2] = {
        {"next", "step"}, {"n", "step"},       {"reverse-step", "back"}, {"state", "print"},
        {"exit", "quit"}, {"run", "continue"}, {"source", "list"},       {"?", "help"}};
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (slice_is(word, synonyms[i][0]))
            return slice_of(synonyms[i][1]);
    return word;
}

const DebugCommand *debug_command(Slice word, Error *error) {
    char typed[64];
    word = usual_word(word);
    snprintf(typed, sizeof typed, "%.*s", SLICE_ARG(word));
    const DebugCommand *begun = NULL;
    const char *near = NULL;
    size_t beginnings = 0;
    for (const DebugCommand *command = DEBUG_COMMANDS; command->name; command++) {
        if (slice_is(word, command->name) || slice_is(word, command->alias))
            return command;
        if (slice_starts(slice_of(command->name), typed) && !beginnings++)
            begun = command;
        near = nearer_word(typed, command->name, near);
    }
    if (beginnings == 1)
        return begun;
    if (begun || near)
        error_set(error, "there is no command '%s'; did you mean '%s'?", typed,
                  begun ? begun->name : near);
    else
        error_set(error, "there is no command '%s'; help lists them", typed);
    return NULL;
}

bool debugger_execute(Debugger *debugger, const char *line, Error *error) {
    Slice rest = slice_of(line), word;
    if (!slice_take_word(&rest, &word) || word.data[0] == '#')
        return true;
    const DebugCommand *command = debug_command(word, error);
    if (!command)
        return false;
    Text argument = {0};
    text_add(&argument, slice_trim(rest));
    debugger->command = command->name;
    bool takes_it = *command->synopsis || !argument.count || command->run == help ||
                    command->run == debug_breakpoints;
    bool ok = takes_it ? command->run(debugger, text_string(&argument), error)
                       : FAIL(error, "%s takes no argument", command->name);
    vec_free(&argument);
    fflush(stdout);
    return ok && case_is_intact(debugger->the_case, error);
}

void debugger_open(Debugger *debugger, Case *the_case, const Invocation *invocation) {
    *debugger = (Debugger){the_case, .terminal = terminal_on(stdout), .as_json = invocation->json};
    cursor_open(&debugger->cursor, &the_case->history, SNAPSHOT_SPACING);

    VEC_EACH (finding, &debugger->the_case->checked.findings)
        vec_push(&debugger->finding_positions, finding_position(&debugger->cursor, finding));
    debugger->report = check_report_of(the_case, invocation, &debugger->quotes);
}

void debugger_close(Debugger *debugger) {
    VEC_EACH (breakpoint, &debugger->breakpoints)
        vec_free(&breakpoint->stops);
    vec_free(&debugger->breakpoints);
    vec_free(&debugger->finding_positions);
    quotes_free(&debugger->quotes);

    cursor_close(&debugger->cursor);
}

JsonWriter debugger_json(const Debugger *debugger) {
    JsonWriter json = {stdout};
    jw_object(&json, NULL);
    jw_int(&json, "schema", 1);
    jw_string(&json, "command", debugger->command);
    return json;
}

Slice debugger_subject(const char *argument, const char **rest) {
    Slice cursor = slice_of(argument), kind = SLICE("");
    slice_take_word(&cursor, &kind);
    *rest = argument + kind.length + strspn(argument + kind.length, " \t");
    return kind;
}

Name debugger_job(const Debugger *debugger, const char *id, Error *error) {
    Name job = names_find(&debugger->the_case->names, slice_of(id));
    if (snapshots_mentions(&debugger->cursor.snapshots, job).first != SIZE_MAX)
        return job;
    error_set(error, "the logs have no job '%s'", id);
    return NO_NAME;
}
