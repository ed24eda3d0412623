/* What a command is. A file cli/commands/NAME.c that defines `const Command command_NAME` is found
 * by the build. */
#pragma once

#include "core/base/error.h"

#include <stdio.h>

enum { EXIT_ERROR = 2 };

typedef struct Option {
    const char *name;
    const char *argument; /* NULL for a flag */
    const char *help;
    char letter; /* or 0 */
} Option;

typedef struct GivenOption {
    const char *name, *value; /* a flag's value is "" */
} GivenOption;

typedef struct Invocation {
    const struct Command *command;
    VEC(GivenOption) options; /* in the order given */
    char **arguments;
    size_t argument_count;
    bool json;
} Invocation;

typedef struct Command {
    const char *name;
    int place;            /* in the list that --help prints */
    const char *synopsis; /* what follows the name */
    const char *summary;
    const char *examples;  /* one a line */
    const Option *options; /* ends with a zero entry; may be NULL */
    bool reads_logs;       /* takes the common options */
    /* Returns the exit status, and with EXIT_ERROR sets the error. */
    int (*run)(const Invocation *invocation, Error *error);
} Command;

extern const Command *const COMMANDS[]; /* ends with NULL */
extern const Option COMMON_OPTIONS[], HELP_OPTION[];

/* `argv[0]` is the command's name. */
bool invocation_parse(Invocation *invocation, const Command *command, int argc, char **argv,
                      Error *error);
/* The last value given, or NULL. */
const char *option_value(const Invocation *invocation, const char *name);
/* NULL after setting the error, if the option was not given. */
const char *option_required(const Invocation *invocation, const char *name, Error *error);

/* Of `candidate` and `best`, the one nearer to what was typed; NULL while neither is near. */
const char *nearer_word(const char *typed, const char *candidate, const char *best);
