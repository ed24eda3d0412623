/* `ingest` creates or extends a case file. */
#include "reports/ingest.h"
#include "cli/command.h"

static int run(Case *the_case, const Invocation *invocation, Error *error) {
    KeepResult kept;
    if (!case_keep(the_case, &kept, error))
        return EXIT_ERROR;
    IngestReport report = {the_case, kept, invocation->inputs.items};
    PRINT_RESULT(invocation, stdout, ingest_json, ingest_text, &report);
    return 0;
}

const Command command_ingest = {
    .name = "ingest",
    .synopsis = "--db FILE [OPTIONS] INPUT...",
    .summary = "Create or extend a case file, which every command takes in place of the logs",
    .examples = "leasetrace ingest --db case.db --tz Europe/Amsterdam /var/log/slurm\n"
                "sacct -a -D -P -o ALL | leasetrace ingest --db case.db -\n"
                "leasetrace check case.db",
    .options = (const Option[]){{"db", "FILE", "the case file", .required = true}, {0}},
    .reads_logs = true,
    .run_on_case = run,
};
