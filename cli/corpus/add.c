/* `corpus add`: makes a case that expects what some logs give today. It is put together in a hidden
 * folder beside its place, read again from there, and only then given its name. */
#include "cli/case_folder.h"
#include "cli/corpus/corpus.h"
#include "parsers/custom/catalog.h"
#include "replay/diagnose/diagnose.h"
#include "reports/corpus/case_yaml.h"
#include "reports/diagnose_report.h"

#include <errno.h>
#include <ftw.h>
#include <unistd.h>

typedef struct NewCase {
    Session *session; /* on the logs where they were */
    const Invocation *invocation;
    Text folder, draft, yaml;
    CheckResult checked;
    DefectSet defects;
    size_t logs;
    CaseOutcome replay; /* has a difference if the built-in allocator does not pass */
} NewCase;

static void add_setting(NewCase *made, const char *key, const char *value) {
    if (!value)
        return;
    text_printf(&made->yaml, "%s: ", key);
    yaml_add_quoted(&made->yaml, value);
    text_add_char(&made->yaml, '\n');
}

/* For an option that may be repeated; false if it was not given. */
static bool add_list_setting(NewCase *made, const char *key) {
    size_t count = 0;
    Text list = {0};
    VEC_EACH (given, &made->invocation->options)
        if (strcmp(given->name, key) == 0) {
            text_add_string(&list, count++ ? ", " : "");
            yaml_add_quoted(&list, given->value);
        }
    if (count)
        text_printf(&made->yaml, count > 1 ? "%s: [%s]\n" : "%s: %s\n", key, text_string(&list));
    vec_free(&list);
    return count;
}

static bool add_file_setting(NewCase *made, const char *key, const char *name, const char *text,
                             Error *error) {
    add_setting(made, key, text ? name : NULL);
    return !text || case_folder_write(made->draft.items, name, slice_of(text), error);
}

/* A year is guessed from a file's date, which a checkout does not keep, so it is written down. */
static bool write_settings(NewCase *made, Error *error) {
    const Session *session = made->session;
    const char *zone = NULL, *columns = session->load.columns, *format_text = NULL,
               *format = option_value(made->invocation, "format");
    int year = 0;
    VEC_EACH (input, &session->inputs.files) {
        zone = zone ? zone : input->zone;
        columns = columns ? columns : input->columns;
    }
    VEC_EACH (source, &session->history.sources) {
        year = source->year && (!year || source->year < year) ? source->year : year;
        format_text = format_text ? format_text : source->format_text;
    }
    if (!add_list_setting(made, "tz"))
        add_setting(made, "tz", zone);
    if (year)
        text_printf(&made->yaml, "year: %d\n", year);
    add_setting(made, "columns", columns);
    add_setting(made, "format", format && !format_text && !is_format_path(format) ? format : NULL);
    add_list_setting(made, "only");
    add_list_setting(made, "skip");
    add_list_setting(made, "require");
    return add_file_setting(made, "format", "format.yaml", format_text, error) &&
           add_file_setting(made, "policy", "policy.yaml", session->policy_text, error);
}

static bool are_alike(const CheckResult *a, const CheckResult *b) {
    bool alike = a->findings.count == b->findings.count && a->verdict == b->verdict &&
                 a->totals.runs == b->totals.runs;
    for (size_t i = 0; alike && i < a->findings.count; i++)
        alike = a->findings.items[i].key == b->findings.items[i].key;
    return alike;
}

static bool describe_copy(NewCase *made, Session *copy, Error *error) {
    CheckResult checked;
    check_history(&copy->history, &copy->checker, &checked);
    Diagnosis diagnosis;
    diagnose(&diagnosis, &copy->history, &checked, &copy->checker.policy);
    made->defects = diagnosis.defects;
    bool ok = are_alike(&made->checked, &checked)
                  ? case_replay(copy, made->invocation, &made->replay, error)
                  : FAIL(error, "the logs give other results once they are copied, so no case was "
                                "made\n  a case has one year and one format file, and a --tz GLOB "
                                "must not depend on where the logs lie");
    if (is_inconclusive(&checked))
        text_add_string(&made->yaml, "verdict: unknown\n");
    if (made->replay.differences.count)
        text_add_string(&made->yaml, "replay: false\n");
    case_yaml_add_results(&made->yaml, &copy->names, &checked, made->defects);
    diagnosis_free(&diagnosis);
    check_result_free(&checked);
    return ok;
}

static bool write_results(NewCase *made, Error *error) {
    Text settings = {0};
    text_printf(&settings, "%sexpect: []\n", text_string(&made->yaml));
    Case draft;
    Session copy = {0};
    bool ok = case_parse(&draft, made->draft.items, text_slice(&settings), error) &&
              case_session_open(&copy, &draft, &(Invocation){made->invocation->command}, error) &&
              describe_copy(made, &copy, error) &&
              case_folder_write(made->draft.items, "case.yaml", text_slice(&made->yaml), error);
    session_close(&copy);
    case_close(&draft);
    vec_free(&settings);
    return ok;
}

static void print_json(NewCase *made) {
    JsonWriter json = jw_result(stdout);
    jw_string(&json, "case", made->folder.items);
    jw_int(&json, "logs", (int64_t)made->logs);
    jw_int(&json, "left_out", (int64_t)(made->session->history.sources.count - made->logs));
    jw_string(&json, "verdict", verdict_name(made->checked.verdict));
    jw_int(&json, "findings", (int64_t)made->checked.findings.count);
    jw_defects(&json, "defects", made->defects);
    jw_bool(&json, "replay", !made->replay.differences.count);
    jw_end_result(&json);
}

static void print_text(NewCase *made) {
    Terminal terminal = terminal_on(stdout);
    size_t findings = made->checked.findings.count,
           left_out = made->session->history.sources.count - made->logs;
    Text words = {0};
    text_add_defects(&words, made->defects, ", ");
    terminal_print(&terminal, PLAIN, "wrote the case %s: %zu log%s, %zu expected finding%s%s%s\n",
                   made->folder.items, made->logs, plural(made->logs), findings, plural(findings),
                   made->defects ? ", from " : "", text_string(&words));
    if (left_out)
        terminal_print(&terminal, DIM, "left out %zu file%s that `leasetrace check` passes over\n",
                       left_out, plural(left_out));
    if (is_inconclusive(&made->checked))
        terminal_print(&terminal, YELLOW, "it expects the verdict unknown: %s\n",
                       made->checked.why_unknown);
    VEC_EACH (difference, &made->replay.differences) {
        const char *why = text_string(&difference->message);
        terminal_print(&terminal, YELLOW, "it has `replay: false`: %.*s\n", (int)strcspn(why, "\n"),
                       why);
    }
    words.count = 0;
    text_add_shell_word(&words, made->folder.items);
    terminal_print(&terminal, PLAIN, "next: read its case.yaml, then leasetrace corpus %s\n",
                   text_string(&words));
    vec_free(&words);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    return remove(path);
}

static void name_folders(NewCase *made) {
    Slice folder = slice_of(option_value(made->invocation, "output")), parent = SLICE(".");
    while (folder.length > 1 && slice_ends(folder, "/"))
        folder.length--;
    slice_cut_last(folder, '/', &parent, NULL);
    text_add(&made->folder, folder);
    text_add(&made->draft, parent);
    text_printf(&made->draft, "/.case.%ld.part", (long)getpid());
    text_string(&made->folder);
    text_string(&made->draft);
}

static int add(Session *session, const Invocation *invocation, Error *error) {
    NewCase made = {session, invocation};
    name_folders(&made);
    check_history(&session->history, &session->checker, &made.checked);
    bool ok = corpus_copy_logs(session, made.draft.items, &made.logs, error) &&
              write_settings(&made, error) && write_results(&made, error) &&
              (rename(made.draft.items, made.folder.items) == 0 ||
               FAIL(error, "cannot create %s: %s", made.folder.items, strerror(errno)));
    if (!ok)
        nftw(made.draft.items, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    else if (invocation->json)
        print_json(&made);
    else
        print_text(&made);
    outcome_free(&made.replay);
    check_result_free(&made.checked);
    vec_free(&made.folder);
    vec_free(&made.draft);
    vec_free(&made.yaml);
    return ok ? 0 : EXIT_ERROR;
}

int corpus_add(const Invocation *invocation, Error *error) {
    const char *folder = option_required(invocation, "output", error);
    return folder && case_folder_is_vacant(folder, error) ? session_run(invocation, error, add)
                                                          : EXIT_ERROR;
}
