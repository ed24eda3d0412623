#include "cli/session.h"

#include "parsers/input/reader.h"
#include "reports/terminal.h"

static bool read_year(const char *text, int *year, Error *error) {
    int64_t number;
    if (!slice_to_int(slice_of(text), &number) || number < 1970 || number > 9999)
        return FAIL(error, "--year takes a year such as 2026, not '%s'", text);
    *year = (int)number;
    return true;
}

static void retype(Session *session, const char *option, const char *word) {
    if (session->retyped.count)
        text_add_char(&session->retyped, ' ');
    if (option)
        text_printf(&session->retyped, "--%s ", option);
    text_add_shell_word(&session->retyped, word);
}

/* False only for a bad value. */
static bool read_load_option(Session *session, const GivenOption *given, Error *error) {
    LoadOptions *load = &session->load;
    bool ok = true;
    if (strcmp(given->name, "tz") == 0)
        vec_push(&load->zones, given->value);
    else if (strcmp(given->name, "format") == 0)
        vec_push(&load->formats, given->value);
    else if (strcmp(given->name, "columns") == 0)
        load->columns = given->value;
    else if (strcmp(given->name, "year") == 0)
        ok = read_year(given->value, &load->year, error);
    else if (strcmp(given->name, "policy") == 0)
        ok = policy_load(&session->judge.policy, given->value, error);
    else
        return true;
    retype(session, given->name, given->value);
    return ok;
}

bool session_configure(Session *session, const Invocation *invocation, Error *error) {
    *session = (Session){.judge = judge_defaults()};
    session->history.names = &session->names;
    session->load.policy = &session->judge.policy;
    session->load.strict = option_value(invocation, "strict");
    CheckSet only = 0, skipped = 0;
    VEC_EACH (given, &invocation->options) {
        CheckSet *set = strcmp(given->name, "only") == 0      ? &only
                        : strcmp(given->name, "skip") == 0    ? &skipped
                        : strcmp(given->name, "require") == 0 ? &session->judge.required
                                                              : NULL;
        if (set ? !check_set_parse(slice_of(given->value), set, error)
                : !read_load_option(session, given, error))
            return false;
    }
    session->judge.checks = (option_value(invocation, "only") ? only : ALL_CHECKS) & ~skipped;
    return session->judge.checks || FAIL(error, "--only and --skip leave no check to run");
}

static void print_warnings(const History *history) {
    Terminal terminal = terminal_on(stderr);
    VEC_EACH (warning, &history->warnings) {
        terminal_print(&terminal, YELLOW, "warning: ");
        terminal_print(&terminal, PLAIN, "%s\n", *warning);
    }
}

bool session_load(Session *session, char *const *paths, size_t count, Error *error) {
    if (count == 0)
        return FAIL(error, "no input was given\n  name a log, a folder, an archive or a case file, "
                           "or - for standard input");
    for (size_t i = 0; i < count; i++) {
        retype(session, NULL, paths[i]);
        if (!inputs_add(&session->inputs, paths[i], error))
            return false;
    }
    inputs_sort(&session->inputs, 0);
    text_string(&session->retyped);
    bool ok = history_load(&session->history, &session->inputs, &session->load, error);
    print_warnings(&session->history);
    return ok;
}

bool session_open(Session *session, const Invocation *invocation, Error *error) {
    return session_configure(session, invocation, error) &&
           session_load(session, invocation->arguments, invocation->argument_count, error);
}

void session_close(Session *session) {
    history_free(&session->history);
    inputs_free(&session->inputs);
    load_options_free(&session->load);
    names_free(&session->names);
    vec_free(&session->retyped);
}

int session_run(const Invocation *invocation, Error *error,
                int (*body)(Session *session, const Invocation *invocation, Error *error)) {
    Session session;
    int status =
        session_open(&session, invocation, error) ? body(&session, invocation, error) : EXIT_ERROR;
    session_close(&session);
    return status;
}

void session_quote(const Session *session, Quotes *quotes) {
    quotes_fetch(quotes, &session->inputs);
}

bool session_output(const Session *session, OutputFile *output, const char *path, Error *error) {
    if (inputs_include(&session->inputs, path))
        return FAIL(error, "%s is one of the inputs, and is left as it is\n  write to another path",
                    path);
    return output_file_open(output, path, error);
}
