/* The state and the commands of `debug`. */
#pragma once

#include "cli/command.h"
#include "reports/debug.h"

typedef struct Debugger {
    Case *the_case;
    Cursor cursor;

    VEC(size_t) finding_positions; /* by finding */
    Breakpoints breakpoints;
    size_t breakpoints_set; /* with those that were deleted */
    Quotes quotes;          /* kept from one command to the next, since fetching reads the log */
    CheckReport report;     /* of the above */
    Terminal terminal;
    bool as_json, done;
    const char *command; /* the name of the one that is running */
} Debugger;

/* The case has all its events and findings. */
void debugger_open(Debugger *debugger, Case *the_case, const Invocation *invocation);
void debugger_close(Debugger *debugger);
/* Runs one line. A blank one or a comment does nothing. */
bool debugger_execute(Debugger *debugger, const char *line, Error *error);
/* Reads commands from the terminal until `quit` or the end of input. */
bool debugger_prompt(Debugger *debugger, Error *error);

/* `argument` is the rest of the line, trimmed. */
typedef bool DebugAction(Debugger *debugger, const char *argument, Error *error);

typedef struct DebugCommand {
    const char *name, *alias;
    const char *synopsis, *help;
    DebugAction *run;
    bool repeats; /* at the prompt, on an empty line */
} DebugCommand;

extern const DebugCommand DEBUG_COMMANDS[]; /* ends with a zero entry */
/* By name, alias, or a beginning that only one has. NULL after setting the error. */
const DebugCommand *debug_command(Slice word, Error *error);

DebugAction debug_step, debug_back, debug_continue, debug_reverse_continue, debug_goto, debug_where,
    debug_break, debug_delete, debug_breakpoints, debug_print, debug_list, debug_explain,
    debug_findings;

/* Opens a command's one line of JSON; jw_end_result ends it. */
JsonWriter debugger_json(const Debugger *debugger);
/* As PRINT_RESULT, for a command of the debugger. */
#define DEBUGGER_PRINT(debugger, ...)                                                              \
    PRINT_EITHER((debugger)->as_json, debugger_json(debugger), (debugger)->terminal, __VA_ARGS__)
/* Splits "job 7" into its kind and the rest. */
Slice debugger_subject(const char *argument, const char **rest);
/* NO_NAME after setting the error, if no event names such a job. */
Name debugger_job(const Debugger *debugger, const char *id, Error *error);
/* Leaves `count` alone if the argument is empty. */
bool debugger_count(const Debugger *debugger, const char *argument, size_t *count, Error *error);
