/* The man page: packaging/leasetrace.1.in, with the commands and options filled in. */
#include "cli/help.h"
#include "core/base/slice.h"

static const unsigned char TEMPLATE[] = {
#include "generated/manual.inc"
};

/* Written so that what is copied from the page can be pasted into a shell. */
static void print_roff(Slice text, FILE *file) {
    static const char *const escapes[] = {
        ['-'] = "\\-", ['\\'] = "\\e", ['\''] = "\\(aq", ['`'] = "\\(ga"};
    fputs("\\&", file);
    for (size_t i = 0; i < text.length; i++) {
        char c = text.data[i];
        if ((uint8_t)c < COUNT_OF(escapes) && escapes[(uint8_t)c])
            fputs(escapes[(uint8_t)c], file);
        else
            fputc(c, file);
    }
}

static void print_options(const Option *options, FILE *file) {
    for (const Option *option = options; option && option->name; option++) {
        fputs(".TP\n\\fB", file);
        if (option->letter)
            fprintf(file, "\\-%c, ", option->letter);
        fputs("\\-\\-", file);
        print_roff(slice_of(option->name), file);
        if (option->argument) {
            fputs(" \\fI", file);
            print_roff(slice_of(option->argument), file);
        }
        fputs("\\fR\n", file);
        print_roff(slice_of(option->help), file);
        fputc('\n', file);
    }
}

static void print_command(const Command *command, FILE *file) {
    fprintf(file, ".SS %s\n.B leasetrace %s\n", command->name, command->name);
    print_roff(slice_of(command->synopsis), file);
    fputs("\n.PP\n", file);
    print_roff(slice_of(command->summary), file);
    fputs(command->reads_logs ? ".\nIt takes the common options.\n" : ".\n", file);
    print_options(command->options, file);
    fputs(".PP\nExamples:\n.RS 2\n.EX\n", file);
    for (Slice rest = slice_of(command->examples), line; slice_take_field(&rest, '\n', &line);) {
        print_roff(line, file);
        fputc('\n', file);
    }
    fputs(".EE\n.RE\n", file);
}

void help_print_manual(FILE *file) {
    Slice rest = {(const char *)TEMPLATE, sizeof TEMPLATE};
    fputs(".TH LEASETRACE 1 \"\" \"leasetrace " LEASETRACE_VERSION "\" \"User Commands\"\n", file);
    for (Slice line; slice_take_field(&rest, '\n', &line);)
        if (slice_is(line, "@COMMANDS@")) {
            for (const Command *const *command = COMMANDS; *command; command++)
                print_command(*command, file);
        } else if (slice_is(line, "@COMMON_OPTIONS@")) {
            print_options(COMMON_OPTIONS, file);
        } else {
            fwrite(line.data, 1, line.length, file);
            fputc('\n', file);
        }
}
