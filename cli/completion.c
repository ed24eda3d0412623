/* Completion scripts for bash and zsh. */
#include "cli/help.h"
#include "core/base/text.h"
#include "core/model/finding.h"
#include "replay/engine/defects.h"

static bool takes_checks(const Option *option) {
    return strcmp(option->argument, "CHECKS") == 0;
}

static bool takes_path(const Option *option) {
    return strstr(option->argument, "FILE") || strstr(option->argument, "DIR") ||
           strstr(option->argument, "CMD");
}

/* The words that the option's value is one of, each after a blank; none if it is open. */
static const char *choices_of(const Option *option, Text *words) {
    words->count = 0;
    for (int check = 0; takes_checks(option) && check < CHECK_COUNT; check++)
        text_printf(words, " %s", check_name(check));
    for (int defect = 0; strcmp(option->name, "defect") == 0 && defect < DEFECT_COUNT; defect++)
        text_printf(words, " %s", DEFECT_INFO[defect].name);
    if (option->argument[0] >= 'a' && strchr(option->argument, '|'))
        for (Slice rest = slice_of(option->argument), word; slice_take_field(&rest, '|', &word);)
            text_printf(words, " %.*s", SLICE_ARG(word));
    return text_string(words);
}

static void print_bash_command(const Command *command, FILE *file) {
    Options options = options_of(command);
    Text words = {0};
    VEC_EACH (option, &options)
        if ((*option)->argument && *choices_of(*option, &words))
            fprintf(file, "    %s:--%s) words='%s' ;;\n", command->name, (*option)->name,
                    words.items + 1);
    fprintf(file, "    %s:*) options='", command->name);
    VEC_EACH (option, &options)
        fprintf(file, "%s--%s", option == options.items ? "" : " ", (*option)->name);
    fprintf(file, "'%s ;;\n", strcmp(command->name, "help") == 0 ? " words=$commands" : "");
    vec_free(&words);
    vec_free(&options);
}

void help_print_bash(FILE *file) {
    fputs("# shellcheck shell=bash\n"
          "# Made by `leasetrace help --as bash`.\n"
          "_leasetrace() {\n"
          "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
          "    local words='' options='' listed='' commands='",
          file);
    for (const Command *const *command = COMMANDS; *command; command++)
        fprintf(file, "%s%s", command == COMMANDS ? "" : " ", (*command)->name);
    fputs("'\n"
          "    # bash splits --name=value into three words.\n"
          "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
          "    [[ $word != = ]] || word=\n"
          "    case ${COMP_WORDS[1]}:$previous in\n",
          file);
    for (const Command *const *command = COMMANDS; *command; command++)
        print_bash_command(*command, file);
    fputs("    esac\n"
          "    ((COMP_CWORD > 1)) || words=$commands options='--help --version'\n"
          "    [[ $word != -* ]] || words=$options\n"
          "    [[ $word != *,* ]] || listed=${word%,*},\n"
          "    mapfile -t COMPREPLY < <(compgen -P \"$listed\" -W \"$words\" -- \"${word##*,}\")\n"
          "}\n"
          "complete -o default -F _leasetrace leasetrace\n",
          file);
}

/* For the inside of single quotes, with a backslash before each of `special`. */
static void print_zsh_text(const char *text, const char *special, FILE *file) {
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", file);
        else
            fprintf(file, "%s%c", strchr(special, *text) ? "\\" : "", *text);
}

static void print_zsh_value(const Option *option, FILE *file) {
    Text words = {0};
    fputc(':', file);
    print_zsh_text(option->argument, ":", file);
    if (*choices_of(option, &words))
        fprintf(file, takes_checks(option) ? ":_values -s , check %s" : ":(%s)", words.items + 1);
    else
        fputs(takes_path(option) ? ":_files" : ": ", file);
    vec_free(&words);
}

static void print_zsh_option(const Option *option, bool by_letter, FILE *file) {
    if (by_letter)
        fprintf(file, "        '*-%c%s[", option->letter, option->argument ? "+" : "");
    else
        fprintf(file, "        '*--%s%s[", option->name, option->argument ? "=" : "");
    print_zsh_text(option->help, "[]\\", file);
    fputc(']', file);
    if (option->argument)
        print_zsh_value(option, file);
    fputs("' \\\n", file);
}

static void print_zsh_command(const Command *command, FILE *file) {
    Options options = options_of(command);
    fprintf(file, "%s)\n    _arguments -S \\\n", command->name);
    VEC_EACH (option, &options) {
        print_zsh_option(*option, false, file);
        if ((*option)->letter)
            print_zsh_option(*option, true, file);
    }
    fprintf(file, "        '%s'\n    ;;\n",
            strcmp(command->name, "help") == 0 ? ":command:{_describe command commands}"
                                               : "*:input:_files");
    vec_free(&options);
}

void help_print_zsh(FILE *file) {
    fputs("#compdef leasetrace\n# Made by `leasetrace help --as zsh`.\nlocal -a commands=(\n",
          file);
    for (const Command *const *command = COMMANDS; *command; command++) {
        fprintf(file, "    '%s:", (*command)->name);
        print_zsh_text((*command)->summary, "", file);
        fputs("'\n", file);
    }
    fputs(")\n"
          "if ((CURRENT == 2)); then\n"
          "    _describe command commands\n"
          "    return\n"
          "fi\n"
          "shift words\n"
          "((CURRENT--))\n"
          "case $words[1] in\n",
          file);
    for (const Command *const *command = COMMANDS; *command; command++)
        print_zsh_command(*command, file);
    fputs("esac\n", file);
}
