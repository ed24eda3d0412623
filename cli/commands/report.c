#include "cli/allocator_options.h"
#include "cli/anonymize_option.h"
#include "cli/progress.h"
#include "reports/incident/incident.h"

typedef struct Form {
    const char *name, *suffix;
    void (*write)(const Incident *incident, FILE *file);
} Form;

static const Form FORMS[] = {{"html", ".html", incident_html},
                             {"markdown", ".md", incident_markdown},
                             {"perfetto", ".json", incident_perfetto}};

static const Form *choose_form(const Invocation *invocation, Error *error) {
    const char *path = option_required(invocation, "output", error),
               *name = option_value(invocation, "as");
    if (!path)
        return NULL;
    for (const Form *form = FORMS; form < FORMS + COUNT_OF(FORMS); form++)
        if (name ? strcmp(name, form->name) == 0 : slice_ends(slice_of(path), form->suffix))
            return form;
    if (name)
        error_set(error, "--as takes html, markdown or perfetto, not '%s'", name);
    return name ? NULL : FORMS;
}

static void print_receipt(const Incident *incident, const Invocation *invocation,
                          const Form *form) {
    const char *path = option_value(invocation, "output");
    const CheckResult *checked = &incident->checked;
    if (strcmp(path, "-") == 0)
        return;
    if (invocation->json) {
        JsonWriter json = jw_result(stdout);
        jw_string(&json, "output", path);
        jw_string(&json, "as", form->name);
        jw_string(&json, "verdict", verdict_name(checked->verdict));
        jw_int(&json, "findings", (int64_t)checked->findings.count);
        jw_end_result(&json);
        return;
    }
    Terminal terminal = terminal_on(stdout);
    terminal_print(&terminal, PLAIN, "wrote %s: %s, %zu finding%s\n", path,
                   verdict_name(checked->verdict), checked->findings.count,
                   plural(checked->findings.count));
}

static bool write_report(const Incident *incident, const Session *session,
                         const Invocation *invocation, Error *error) {
    const Form *form = choose_form(invocation, error);
    OutputFile output;
    if (!form || !session_output(session, &output, option_value(invocation, "output"), error))
        return false;
    form->write(incident, output.stream);
    if (!output_file_commit(&output, error))
        return false;
    print_receipt(incident, invocation, form);
    return true;
}

/* Before the checks run, so that no finding is ever worded with a real name. */
static void hide_names(Anonymizer *anonymizer, Session *session, IncidentOptions *options) {
    anonymize_history(anonymizer, &session->history);
    options->anonymized = true;
    options->inputs = "LOGS";
    options->allocator = options->allocator ? "ALLOCATOR" : NULL;
}

static int report(Session *session, const Invocation *invocation, Error *error) {
    IncidentOptions options = {.replay = {.checker = session->checker},
                               .with_replay = !option_value(invocation, "no-replay"),
                               .title = option_value(invocation, "title"),
                               .inputs = session->retyped.items};
    DefectSet no_defects;
    if (!allocator_options_read(invocation, &options.external, &no_defects, error))
        return EXIT_ERROR;
    options.allocator = options.external.command;
    progress_begin("making the report");
    Anonymizer *anonymizer = anonymizer_if_asked(session, invocation);
    if (anonymizer)
        hide_names(anonymizer, session, &options);
    Incident incident;
    bool ok = incident_build(&incident, &session->history, &options, error);
    if (ok)
        session_quote(session, &incident.quotes);
    if (anonymizer)
        anonymize_quotes(anonymizer, &incident.quotes);
    anonymizer_destroy(anonymizer);
    progress_end();
    ok = ok && write_report(&incident, session, invocation, error);
    incident_free(&incident);
    return ok ? 0 : EXIT_ERROR;
}

static int run(const Invocation *invocation, Error *error) {
    if (option_value(invocation, "no-replay") && option_value(invocation, "allocator")) {
        error_set(error, "give --allocator or --no-replay, not both");
        return EXIT_ERROR;
    }
    return choose_form(invocation, error) ? session_run(invocation, error, report) : EXIT_ERROR;
}

const Command command_report = {
    .name = "report",
    .place = 110,
    .synopsis = "-o FILE [--as html|markdown|perfetto] [--anonymize] INPUT...",
    .summary = "Write the incident as one HTML page, a post-mortem draft or a trace",
    .examples = "leasetrace report -o incident.html logs/\n"
                "leasetrace report --as markdown -o post-mortem.md logs/\n"
                "leasetrace report --anonymize -o public.html case.db",
    .options = (const Option[]){{"output", "FILE", "where to write; - is standard output", 'o'},
                                {"as", "html|markdown|perfetto",
                                 "the form; by default .md is markdown and .json is perfetto"},
                                {"title", "TEXT", "the heading, in place of the gravest finding"},
                                {"no-replay", NULL, "leave the replay out"},
                                OPTION_ALLOCATOR,
                                OPTION_TIMEOUT,
                                OPTION_ANONYMIZE,
                                {0}},
    .reads_logs = true,
    .run = run,
};
