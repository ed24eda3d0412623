/* `debug` takes commands for the debugger in cli/debug from a prompt or a script. */
#include "cli/debug/debugger.h"

#include <errno.h>
#include <unistd.h>

/* A script stops at its first mistake, since the commands after it would be in the wrong place. */
static bool run_lines(Debugger *debugger, FILE *script, const char *path, Error *error) {
    char *line = NULL;
    size_t size = 0;
    bool ok = true;
    for (size_t number = 1; ok && !debugger->done && getline(&line, &size, script) >= 0; number++) {
        Error mistake;
        ok = debugger_execute(debugger, line, &mistake) ||
             FAIL(error, "%s:%zu: %s", path, number, mistake.message);
    }
    ok = ok && (!ferror(script) || FAIL(error, "%s: %s", path, strerror(errno)));
    free(line);
    return ok;
}

static bool run_script(Debugger *debugger, const char *path, Error *error) {
    if (strcmp(path, "-") == 0)
        return run_lines(debugger, stdin, "standard input", error);
    FILE *script = fopen(path, "re");
    if (!script)
        return FAIL(error, "%s: %s", path, strerror(errno));
    bool ok = run_lines(debugger, script, path, error);
    fclose(script);
    return ok;
}

static bool is_scripted(const Invocation *invocation) {
    return option_value(invocation, "script") || option_value(invocation, "eval");
}

static bool commands_are_on_stdin(const Invocation *invocation) {
    VEC_EACH (given, &invocation->options)
        if (strcmp(given->name, "script") == 0 && strcmp(given->value, "-") == 0)
            return true;
    return !is_scripted(invocation);
}

static bool run_commands(Debugger *debugger, const Invocation *invocation, Error *error) {
    if (!is_scripted(invocation))
        return isatty(STDIN_FILENO) ? debugger_prompt(debugger, error)
                                    : run_script(debugger, "-", error);
    bool ok = true;
    VEC_EACH (given, &invocation->options) {
        if (!ok || debugger->done)
            break;
        if (setting_is(given, "script"))
            ok = run_script(debugger, given->value, error);
        else if (setting_is(given, "eval"))
            ok = debugger_execute(debugger, given->value, error);
    }
    return ok;
}

static int run(Case *the_case, const Invocation *invocation, Error *error) {
    if (!case_events_and_findings(the_case, error))
        return EXIT_ERROR;
    Debugger debugger;
    debugger_open(&debugger, the_case, invocation);
    bool ok = run_commands(&debugger, invocation, error);
    debugger_close(&debugger);
    return ok ? 0 : EXIT_ERROR;
}

static bool validate(const Invocation *invocation, Error *error) {
    for (size_t i = 0; i < invocation->argument_count; i++)
        if (strcmp(invocation->arguments[i], "-") == 0 && commands_are_on_stdin(invocation))
            return FAIL(
                error,
                "the log is on standard input, so give the commands with --script FILE or --eval");
    return true;
}

const Command command_debug = {
    .name = "debug",
    .synopsis = "[--script FILE] [--eval COMMAND]... INPUT...",
    .summary = "Step through the history, forwards and backwards",
    .examples = "leasetrace debug logs/\n"
                "leasetrace debug -e 'break check double-allocation' -e continue -e print case.db\n"
                "leasetrace debug --script steps.txt --json manager.log",
    .options =
        (const Option[]){{"script", "FILE", "run these commands, one a line, and leave", 'x'},
                         {"eval", "COMMAND", "run this one and leave; may be repeated", 'e'},
                         {0}},
    .reads_logs = true,
    .validate = validate,
    .run_on_case = run,
};
