/* `usage` draws one job's use of memory, GPUs and CPUs. */
#include "cli/command.h"
#include "reports/usage/report.h"

typedef enum Form { FORM_TEXT, FORM_SVG, FORM_CSV, FORM_JSON, FORM_COUNT } Form;

/* --as, else --json, else the ending of the output's name. */
static bool choose_form(const Invocation *invocation, Form *form, Error *error) {
    static const char *const names[FORM_COUNT] = {"text", "svg", "csv", "json"};
    const char *given = option_value(invocation, "as"), *path = option_value(invocation, "output");
    const char *ending = path && strrchr(path, '.') ? strrchr(path, '.') + 1 : "";
    const char *implied = invocation->json ? "json" : ending, *wanted = given ? given : implied;
    for (*form = 0; *form < FORM_COUNT; ++*form)
        if (strcasecmp(wanted, names[*form]) == 0)
            return true;
    *form = FORM_TEXT;
    return !given || FAIL(error, "--as takes text, svg, csv or json, not '%s'", given);
}

static void write_usage(const JobUsage *usage, const History *history, Form form, FILE *file) {
    if (form == FORM_JSON) {
        JsonWriter json = jw_result(file);
        usage_json(usage, history, &json);
        jw_end_result(&json);
    } else if (form == FORM_SVG) {
        Text svg = {0};
        usage_svg(usage, SVG_STANDALONE, &svg);
        fwrite(svg.items, 1, svg.count, file);
        vec_free(&svg);
    } else if (form == FORM_CSV) {
        usage_csv(usage, file);
    } else {
        Terminal terminal = terminal_on(file);
        usage_text(usage, &terminal);
    }
}

static int run(Case *the_case, const Invocation *invocation, Error *error) {
    const char *path = option_value(invocation, "output");
    Form form;
    Name job;
    OutputFile output;
    if (!choose_form(invocation, &form, error) || !case_events(the_case, WHOLE_CASE, error) ||
        !usage_find_job(&the_case->history, option_value(invocation, "job"), &job, error) ||
        !case_open_output(the_case, &output, path ? path : "-", error))
        return EXIT_ERROR;
    JobUsage usage;
    usage_collect(&usage, &the_case->history, &the_case->checker.policy, job,
                  option_value(invocation, "metric"));
    write_usage(&usage, &the_case->history, form, output.stream);
    usage_free(&usage);
    return output_file_close(&output, true, error) ? 0 : EXIT_ERROR;
}

const Command command_usage = {
    .name = "usage",
    .synopsis = "--job J [--metric LIST] [--as text|svg|csv|json] [-o FILE] INPUT...",
    .summary = "Draw a job's memory, GPU and CPU use over time",
    .examples = "leasetrace usage --job 702 qstat.poll\n"
                "leasetrace usage --job 702 --metric mem_kb -o memory.svg qstat.poll",
    .options =
        (const Option[]){
            {"job", "J", "the job; 702 will do for 702.server", .required = true},
            {"metric", "LIST", "only these, such as mem_kb, gpu_mem_kb, gpu_util or cpu_s"},
            {"as", "FORM", "text, svg, csv or json; otherwise by the output's ending"},
            {"output", "FILE", "write to this file", 'o'},
            {0}},
    .reads_logs = true,
    .run_on_case = run,
};
