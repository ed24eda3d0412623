#include "cli/session_keep.h"
#include "reports/ingest_report.h"

static void print(const Session *session, const Kept *kept, const char *path, bool as_json) {
    static const char *const outcomes[] = {"created", "extended", "unchanged"};
    IngestReport report = {
        path,           outcomes[kept->outcome], kept->lines_before, &session->history,
        &kept->checked, session->retyped.items};
    if (as_json) {
        JsonWriter json = jw_result(stdout);
        ingest_json(&report, &json);
        jw_end_result(&json);
    } else {
        Terminal terminal = terminal_on(stdout);
        ingest_text(&report, &terminal);
    }
}

static int ingest(Session *session, const Invocation *invocation, Error *error) {
    const char *path = option_value(invocation, "db");
    Kept kept;
    bool ok = session_keep(session, invocation, path, &kept, error);
    if (ok)
        print(session, &kept, path, invocation->json);
    check_result_free(&kept.checked);
    return ok ? 0 : EXIT_ERROR;
}

static int run(const Invocation *invocation, Error *error) {
    return option_required(invocation, "db", error)
               ? session_run_unloaded(invocation, error, ingest)
               : EXIT_ERROR;
}

const Command command_ingest = {
    .name = "ingest",
    .place = 20,
    .synopsis = "--db FILE [OPTIONS] INPUT...",
    .summary = "Create or extend a case file, which every command takes in place of the logs",
    .examples = "leasetrace ingest --db case.db --tz Europe/Amsterdam /var/log/slurm\n"
                "sacct -a -D -P -o ALL | leasetrace ingest --db case.db -\n"
                "leasetrace check case.db",
    .options = (const Option[]){{"db", "FILE", "the case file"}, {0}},
    .reads_logs = true,
    .run = run,
};
