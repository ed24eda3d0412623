/* --help, and suggestions for mistyped words. */
#include "cli/help.h"

#include "core/base/slice.h"

enum { LONGEST_WORD = 31, SHORTEST_BEGINNING = 3 };

const Command *command_find(const char *name, Error *error) {
    const char *near = NULL;
    for (const Command *const *command = COMMANDS; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        near = nearer_word(name, (*command)->name, near);
    }
    if (near)
        error_set(error, "there is no command '%s'; did you mean '%s'?", name, near);
    else if (name[0] == '-' && name[1])
        error_set(error,
                  "the command comes before %s\n  usage: leasetrace COMMAND [OPTIONS] INPUT...",
                  name);
    else
        error_set(error,
                  "there is no command '%s'\n  to check logs: leasetrace check LOGS; for the list: "
                  "leasetrace --help",
                  name);
    return NULL;
}

void help_print(FILE *file) {
    fputs("leasetrace: a forensic and replay debugger for GPU schedulers\n\n"
          "usage: leasetrace COMMAND [OPTIONS] INPUT...\n"
          "An INPUT is a log, a folder, an archive, - for standard input, or a case file.\n\n",
          file);
    for (const Command *const *command = COMMANDS; *command; command++)
        fprintf(file, "  %-10s %s\n", (*command)->name, (*command)->summary);
    fputs("\nStart with `leasetrace check LOGS`. `leasetrace COMMAND --help` gives options and "
          "examples.\n"
          "Exit status: 0 clean or pass, 1 faulty or fail, 2 error, 3 unknown.\n",
          file);
}

static void print_options(const char *title, const Option *options, FILE *file) {
    if (options)
        fprintf(file, "\n%s:\n", title);
    for (const Option *option = options; option && option->name; option++) {
        int width = option->letter ? fprintf(file, "  -%c, ", option->letter) : fprintf(file, "  ");
        width += fprintf(file, "--%s %s", option->name, option->argument ? option->argument : "");
        fprintf(file, "%*s %s\n", MAX(26 - width, 0), "", option->help);
    }
}

void help_print_command(const Command *command, FILE *file) {
    fprintf(file, "usage: leasetrace %s %s\n\n%s\n", command->name, command->synopsis,
            command->summary);
    print_options("options", command->options, file);
    print_options("common options", command->reads_logs ? COMMON_OPTIONS : NULL, file);
    fputs("\nexamples:\n", file);
    for (Slice rest = slice_of(command->examples), line; slice_take_field(&rest, '\n', &line);)
        fprintf(file, "  %.*s\n", (int)line.length, line.data);
}

static size_t edit_distance(const char *typed, const char *word) {
    size_t length = MIN(strlen(word), LONGEST_WORD), row[LONGEST_WORD + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; typed[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (typed[i] != word[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

const char *nearer_word(const char *typed, const char *candidate, const char *best) {
    size_t distance = edit_distance(typed, candidate);
    bool begins_it =
        strlen(typed) >= SHORTEST_BEGINNING && slice_starts(slice_of(candidate), typed);
    bool near = begins_it || (distance <= 2 && distance < strlen(typed));
    return near && (!best || distance < edit_distance(typed, best)) ? candidate : best;
}
