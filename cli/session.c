#include "cli/session.h"

#include "case/store/case_lock.h"
#include "reports/terminal.h"

#include <errno.h>

enum { LONGEST_POLICY = 1 << 20 };

static bool read_year(const char *text, int *year, Error *error) {
    int64_t number;
    if (!slice_to_int(slice_of(text), &number) || number < 1970 || number > 9999)
        return FAIL(error, "--year takes a year such as 2026, not '%s'", text);
    *year = (int)number;
    return true;
}

void session_retype(Session *session, const char *option, const char *word) {
    if (session->retyped.count)
        text_add_char(&session->retyped, ' ');
    if (option)
        text_printf(&session->retyped, "--%s ", option);
    text_add_shell_word(&session->retyped, word);
    text_string(&session->retyped);
}

/* The text is kept, since a case file stores it. */
static bool read_policy(Session *session, const char *path, Error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return FAIL(error, "%s: %s", path, strerror(errno));
    char *text = xmalloc(LONGEST_POLICY + 1);
    size_t length = fread(text, 1, LONGEST_POLICY + 1, file);
    session->checker.policy = POLICY_DEFAULT;
    session->policy_text = arena_string(&session->inputs.arena, text, length);
    bool ok = ferror(file) ? FAIL(error, "%s: %s", path, strerror(errno))
              : length > LONGEST_POLICY
                  ? FAIL(error, "%s: larger than %d MiB", path, LONGEST_POLICY >> 20)
                  : policy_parse(&session->checker.policy, path, (Slice){text, length}, error);
    fclose(file);
    free(text);
    return ok;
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
        ok = read_policy(session, given->value, error);
    else
        return true;
    session_retype(session, given->name, given->value);
    return ok;
}

bool session_configure(Session *session, const Invocation *invocation, Error *error) {
    *session = (Session){.checker = check_defaults(), .first_time = NO_TIME, .last_time = NO_TIME};
    session->history.names = &session->names;
    session->load.policy = &session->checker.policy;
    session->load.strict = option_value(invocation, "strict");
    CheckSet only = 0, skipped = 0;
    VEC_EACH (given, &invocation->options) {
        CheckSet *set = strcmp(given->name, "only") == 0      ? &only
                        : strcmp(given->name, "skip") == 0    ? &skipped
                        : strcmp(given->name, "require") == 0 ? &session->checker.required
                                                              : NULL;
        if (set ? !check_set_parse(slice_of(given->value), set, error)
                : !read_load_option(session, given, error))
            return false;
    }
    session->checker.checks = (option_value(invocation, "only") ? only : ALL_CHECKS) & ~skipped;
    return session->checker.checks || FAIL(error, "--only and --skip leave no check to run");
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
    snapshot_free(&session->start);
    VEC_EACH (file, &session->cases)
        case_file_close(*file);
    vec_free(&session->cases);
}

int session_finish(Session *session, int status, Error *error) {
    bool good = status == EXIT_ERROR || session_cases_good(session, error);
    session_close(session);
    return good ? status : EXIT_ERROR;
}

int session_run(const Invocation *invocation, Error *error,
                int (*body)(Session *session, const Invocation *invocation, Error *error)) {
    Session session;
    bool ok = session_open(&session, invocation, error);
    return session_finish(&session, ok ? body(&session, invocation, error) : EXIT_ERROR, error);
}

int session_run_unloaded(const Invocation *invocation, Error *error,
                         int (*body)(Session *session, const Invocation *invocation,
                                     Error *error)) {
    Session session;
    bool ok = session_configure(&session, invocation, error);
    return session_finish(&session, ok ? body(&session, invocation, error) : EXIT_ERROR, error);
}

int session_run_on_part(const Invocation *invocation, Error *error,
                        int (*body)(Session *session, const Invocation *invocation, Error *error)) {
    Session session;
    bool ok =
        session_configure(&session, invocation, error) &&
        session_add_inputs(&session, invocation->arguments, invocation->argument_count, error) &&
        session_read(&session, error);
    return session_finish(&session, ok ? body(&session, invocation, error) : EXIT_ERROR, error);
}

bool session_output(const Session *session, OutputFile *output, const char *path, Error *error) {
    bool is_input = inputs_include(&session->inputs, path);
    VEC_EACH (file, &session->cases)
        is_input = is_input || is_same_file((*file)->database.path, path);
    if (is_input)
        return FAIL(error, "%s is one of the inputs, and is left as it is\n  write to another path",
                    path);
    return output_file_open(output, path, error);
}
