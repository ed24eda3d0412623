/* Everything that describes the commands. It is all made from their table, so it cannot drift. */
#pragma once

#include "cli/command.h"

/* NULL after setting the error, with a suggestion if there is one. */
const Command *command_find(const char *name, Error *error);

void help_print(FILE *file);
void help_print_command(const Command *command, FILE *file);
void help_print_manual(FILE *file);
void help_print_bash(FILE *file);
void help_print_zsh(FILE *file);
