/* Runs one case: its findings, its defects and its replay. */
#include "cli/allocator_options.h"
#include "cli/case_folder.h"
#include "cli/corpus/corpus.h"
#include "replay/diagnose/diagnose.h"

static bool case_sets(const Case *the_case, const char *name) {
    VEC_EACH (setting, &the_case->settings)
        if (strcmp(setting->name, name) == 0)
            return true;
    return false;
}

bool case_session_open(Session *session, Case *the_case, const Invocation *invocation,
                       Error *error) {
    char *logs = (char *)the_case->logs;
    Invocation merged = {invocation->command, .arguments = &logs, .argument_count = 1};
    VEC_EACH (given, &invocation->options)
        if (!case_sets(the_case, given->name))
            vec_push(&merged.options, *given);
    VEC_EACH (setting, &the_case->settings)
        vec_push(&merged.options, (GivenOption){setting->name, setting->value});
    bool ok = session_open(session, &merged, error);
    vec_free(&merged.options);
    return ok;
}

static void add_replay_command(Text *text, const Session *session, const Invocation *invocation) {
    text_add_string(text, "leasetrace replay ");
    VEC_EACH (given, &invocation->options)
        if (strcmp(given->name, "allocator") == 0 || strcmp(given->name, "defect") == 0) {
            text_printf(text, "--%s ", given->name);
            text_add_shell_word(text, given->value);
            text_add_char(text, ' ');
        }
    text_add(text, text_slice(&session->retyped));
}

bool case_replay(Session *session, const Invocation *invocation, CaseOutcome *outcome,
                 Error *error) {
    ReplayOptions options = {.checker = session->checker};
    options.checker.required = 0; /* that is asked of the record */
    ExternalAllocator allocator;
    if (!allocator_options_read(invocation, &allocator, &options.defects, error))
        return false;
    Workload workload;
    workload_extract(&workload, &session->history);
    Replay replay = {0};
    Text next = {0};
    add_replay_command(&next, session, invocation);
    bool ok = replay_run_external(&replay, &workload, &options, &allocator, error);
    if (ok)
        outcome_add_replay(outcome, &replay, &session->names, text_string(&next));
    vec_free(&next);
    replay_free(&replay);
    workload_free(&workload);
    return ok;
}

static bool update(CaseOutcome *outcome, Case *the_case, const CaseResults *results, Error *error) {
    Text before = {0}, after = {0};
    bool ok = case_folder_read(the_case->yaml.path, &before, error) &&
              case_update(&after, text_slice(&before), the_case, results, error) &&
              case_folder_write(the_case->folder, "case.yaml", text_slice(&after), error);
    VEC_EACH (difference, &outcome->differences)
        difference->status = ok ? CASE_UPDATED : difference->status;
    vec_free(&before);
    vec_free(&after);
    return ok;
}

static bool compare(Session *session, Case *the_case, CaseOutcome *outcome, bool updating,
                    Error *error) {
    CheckResult checked;
    check_history(&session->history, &session->checker, &checked);
    Diagnosis diagnosis = {0};
    if (the_case->has_defects)
        diagnose(&diagnosis, &session->history, &checked, &session->checker.policy);
    CaseResults results = {case_match(the_case, &session->names, &checked), diagnosis.defects};
    Quotes quotes = {0};
    outcome_want(&results, &quotes);
    session_quote(session, &quotes);
    outcome_add_results(outcome, the_case, &results,
                        &(CheckReport){&session->history, &checked, &quotes});
    bool ok =
        !updating || !outcome->differences.count || update(outcome, the_case, &results, error);
    quotes_free(&quotes);
    matching_free(&results.matching);
    diagnosis_free(&diagnosis);
    check_result_free(&checked);
    return ok;
}

void case_run(CaseOutcome *outcome, const Invocation *invocation) {
    Case the_case;
    Session session = {0};
    Error error;
    bool ok = case_open(&the_case, outcome->folder, &error) &&
              case_session_open(&session, &the_case, invocation, &error) &&
              compare(&session, &the_case, outcome, option_value(invocation, "update"), &error) &&
              (!the_case.replayed || case_replay(&session, invocation, outcome, &error));
    if (!ok)
        text_add_string(outcome_add(outcome, DIFFERENCE_ERROR, CASE_ERROR, 0), error.message);
    session_close(&session);
    case_close(&the_case);
}
