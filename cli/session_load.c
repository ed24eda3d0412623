/* From the inputs to the history: by parsing, or from the events that a case file has stored. */
#include "case/store/case_lock.h"
#include "cli/case_inputs.h"
#include "cli/progress.h"
#include "cli/session.h"
#include "parsers/input/reader.h"
#include "reports/terminal.h"

/* Without --policy, that of the first case file which has one holds. */
static bool adopt_policy(Session *session, const CaseFile *file, Error *error) {
    if (session->policy_text || !file->policy)
        return true;
    session->policy_text = file->policy;
    return policy_parse(&session->checker.policy, file->database.path, slice_of(file->policy),
                        error);
}

bool session_add_case(Session *session, const char *path, Error *error) {
    VEC_EACH (known, &session->cases)
        if (is_same_file((*known)->database.path, path))
            return true;
    CaseFile *file = case_file_open(path, error);
    if (file) {
        vec_push(&session->cases, file);
        case_inputs_add(&session->inputs, file);
    }
    return file && adopt_policy(session, file, error);
}

bool session_add_inputs(Session *session, char *const *paths, size_t count, Error *error) {
    if (count == 0)
        return FAIL(error, "no input was given\n  name a log, a folder, an archive or a case file, "
                           "or - for standard input");
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        session_retype(session, NULL, paths[i]);
        if (strcmp(paths[i], "-") != 0) /* whatever writes that may be using the terminal */
            progress_begin("finding the logs");
        ok = is_database(paths[i]) ? session_add_case(session, paths[i], error)
                                   : inputs_add(&session->inputs, paths[i], error);
        progress_end();
    }
    return ok;
}

bool session_cases_good(const Session *session, Error *error) {
    VEC_EACH (file, &session->cases)
        if (!case_file_good(*file, error))
            return false;
    return true;
}

static void warn(const char *subject, const char *text) {
    Terminal terminal = terminal_on(stderr);
    terminal_print(&terminal, YELLOW, "warning: ");
    terminal_print(&terminal, PLAIN, "%s%s\n", subject, text);
}

/* The options are for the logs that come with them; if none does, they are for the stored ones.
 * True if the inputs are not as some case file has them. */
static bool settle_inputs(Session *session) {
    bool has_logs = false, changed = session->cases.count != 1;
    VEC_EACH (input, &session->inputs.files)
        has_logs = has_logs || !input_case(input);
    VEC_EACH (input, &session->inputs.files)
        if (!has_logs || !input_case(input))
            changed |= input_take_options(input, input->path, &session->load);
    if (session->cases.count + has_logs > 1)
        case_inputs_merge(&session->inputs, &session->load);
    else if (has_logs)
        inputs_sort(&session->inputs, 0);
    return changed || has_logs;
}

static bool events_will_do(const Session *session, const CaseFile *file) {
    if (!file->current && !session->keeping)
        warn(file->database.path, " is from another release, so its logs are parsed again; "
                                  "`leasetrace ingest --db` on it spares that");
    bool same_policy =
        !session->policy_text || (file->policy && strcmp(file->policy, session->policy_text) == 0);
    return file->current && same_policy && !session->load.strict && !session->keeping;
}

static bool parse(Session *session, Error *error) {
    LoadOptions options = session->load;
    if (session->cases.count) { /* each input has its own by now */
        options.zones.count = 0;
        options.year = 0;
        options.columns = NULL;
    }
    progress_begin("reading");
    bool ok = history_load(&session->history, &session->inputs, &options, error);
    progress_end();
    const Events *events = &session->history.events;
    if (events->count) {
        session->first_time = events->items[0].time;
        session->last_time = events->items[events->count - 1].time;
    }
    return ok;
}

bool session_read(Session *session, Error *error) {
    bool ok;
    if (!settle_inputs(session) && events_will_do(session, session->cases.items[0])) {
        session->stored = session->cases.items[0];
        session->first_time = session->stored->first_time;
        session->last_time = session->stored->last_time;
        ok = case_file_sources(session->stored, &session->history);
    } else {
        ok = parse(session, error);
    }
    if (!session_cases_good(session, error))
        return false;
    VEC_EACH (warning, &session->history.warnings)
        warn("", *warning);
    return ok;
}

bool session_load(Session *session, char *const *paths, size_t count, Error *error) {
    return session_add_inputs(session, paths, count, error) && session_read(session, error) &&
           session_need_all(session, error);
}

bool session_need_all(Session *session, Error *error) {
    if (session->stored)
        case_file_events(session->stored, &session->history);
    return session_cases_good(session, error);
}

bool session_need_period(Session *session, Time since, Time until, Error *error) {
    if (since == NO_TIME && until == FOREVER)
        return session_need_all(session, error);
    if (session->stored)
        case_file_period(session->stored, since, until, &session->history, &session->start);
    return session_cases_good(session, error);
}

bool session_need_job(Session *session, const char *job, Error *error) {
    JobEntry entry;
    return session->stored && case_file_find_job(session->stored, job, &entry)
               ? session_need_period(session, entry.since, entry.until, error)
               : session_need_all(session, error);
}

bool session_need_job_judged(Session *session, const char *job, CheckResult *checked,
                             Error *error) {
    JobEntry entry;
    /* The stored findings are those of every check, and are numbered so. */
    if (session->stored && session->checker.checks == ALL_CHECKS &&
        case_file_find_job(session->stored, job, &entry)) {
        if (!case_file_findings(session->stored, entry.findings, &session->names, checked) ||
            !session_need_period(session, entry.since, entry.until, error))
            check_result_free(checked);
        return session_cases_good(session, error);
    }
    if (!session_need_all(session, error))
        return false;
    check_history(&session->history, &session->checker, checked);
    return true;
}

void session_quote(const Session *session, Quotes *quotes) {
    if (session->stored)
        case_quotes_fetch(quotes, session->stored);
    else
        quotes_fetch(quotes, &session->inputs);
}
