#include "cli/command.h"
#include "cli/progress.h"
#include "reports/terminal.h"

#include <errno.h>

#define ENTRY(name) extern const Command command_##name;
#include "generated/commands.def"
#undef ENTRY

#define ENTRY(name) &command_##name,
const Command *const COMMANDS[] = {
#include "generated/commands.def"
    NULL};
#undef ENTRY

static const Command *find_command(const char *name, Error *error) {
    const char *near = NULL;
    for (const Command *const *command = COMMANDS; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        near = nearer_word(name, (*command)->name, near);
    }
    if (near)
        error_set(error, "there is no command '%s'; did you mean '%s'?", name, near);
    else
        error_set(error,
                  "there is no command '%s'\n  to check logs: leasetrace check LOGS; for the list: "
                  "leasetrace --help",
                  name);
    return NULL;
}

static int run_command(int argc, char **argv, bool help, Error *error) {
    const Command *command = find_command(argv[0], error);
    if (!command)
        return EXIT_ERROR;
    Invocation invocation;
    int status = invocation_parse(&invocation, command, argc, argv, error) ? 0 : EXIT_ERROR;
    if (status == 0 && (help || option_value(&invocation, "help")))
        help_print_command(command, stdout);
    else if (status == 0)
        status = command->run(&invocation, error);
    vec_free(&invocation.options);
    return status;
}

static int dispatch(int argc, char **argv, Error *error) {
    if (argc < 2) {
        help_print(stderr);
        return EXIT_ERROR;
    }
    bool help = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
                strcmp(argv[1], "help") == 0;
    if (help && argc == 2)
        help_print(stdout);
    else if (strcmp(argv[1], "--version") == 0)
        puts("leasetrace " LEASETRACE_VERSION);
    else
        return run_command(argc - 1 - help, argv + 1 + help, help, error);
    return 0;
}

int main(int argc, char **argv) {
    Error error = {""};
    int status = dispatch(argc, argv, &error);
    progress_end();
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE && status != EXIT_ERROR) {
        error_set(&error, "cannot write the result: %s", strerror(errno));
        status = EXIT_ERROR;
    }
    if (status == EXIT_ERROR && *error.message) {
        Terminal terminal = terminal_on(stderr);
        terminal_print(&terminal, RED, "leasetrace: ");
        terminal_print(&terminal, PLAIN, "%s\n", error.message);
    }
    return status;
}
