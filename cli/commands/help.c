/* `help` prints help, the man page or a completion script. */
#include "cli/help.h"

static const struct Form {
    const char *name;
    void (*print)(FILE *file);
} FORMS[] = {{"man", help_print_manual}, {"bash", help_print_bash}, {"zsh", help_print_zsh}};

static bool print_form(const char *name, Error *error) {
    for (size_t i = 0; i < COUNT_OF(FORMS); i++)
        if (strcmp(FORMS[i].name, name) == 0) {
            FORMS[i].print(stdout);
            return true;
        }
    return FAIL(error, "--as takes man, bash or zsh, not '%s'", name);
}

static int run(const Invocation *invocation, Error *error) {
    const char *form = option_value(invocation, "as");
    if (form && invocation->argument_count) {
        error_set(error, "--as covers every command, so it takes no '%s'",
                  invocation->arguments[0]);
        return EXIT_ERROR;
    }
    if (form)
        return print_form(form, error) ? 0 : EXIT_ERROR;
    if (!invocation->argument_count) {
        help_print(stdout);
        return 0;
    }
    const Command *command = command_find(invocation->arguments[0], error);
    if (command)
        help_print_command(command, stdout);
    return command ? 0 : EXIT_ERROR;
}

const Command command_help = {
    .name = "help",
    .synopsis = "[COMMAND] | --as man|bash|zsh",
    .summary = "Describe a command, or print the man page or a shell's completion",
    .examples = "leasetrace help replay\n"
                "leasetrace help --as man | man -l -\n"
                "source <(leasetrace help --as bash)",
    .options =
        (const Option[]){{"as", "man|bash|zsh", "print the man page, or a completion script"}, {0}},
    .run = run,
};
