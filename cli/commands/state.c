/* `state` shows the cluster at one moment. */
#include "analysis/moment.h"
#include "cli/command.h"
#include "reports/state/report.h"

static int run(Case *the_case, const Invocation *invocation, Error *error) {
    Time at = NO_TIME;
    if (!case_read(the_case, error) || !option_time(invocation, "at", the_case, &at, error))
        return EXIT_ERROR;
    StateReport report = {.node = option_value(invocation, "node"),
                          .gpu = option_value(invocation, "gpu"),
                          .all = option_value(invocation, "all"),
                          .how_to_see_all = "use --all, --node or --gpu"};
    Cluster *cluster = cluster_at(the_case, at, &report.caveat, error);
    if (!cluster)
        return EXIT_ERROR;
    report.cluster = cluster;
    bool found = state_has_place(&report);
    if (found)
        PRINT_RESULT(invocation, stdout, state_json, state_text, &report);
    else
        error_set(error, "the logs have named no %s '%s' by %s\n  without --%s, state lists them",
                  report.gpu ? "GPU" : "node", report.gpu ? report.gpu : report.node,
                  time_readable(at).text, report.gpu ? "gpu" : "node");
    cluster_destroy(cluster);
    return found ? 0 : EXIT_ERROR;
}

const Command command_state = {
    .name = "state",
    .synopsis = "--at T [--node N] [--gpu G] INPUT...",
    .summary = "Show the holders, leases, health and queue at one moment",
    .examples = "leasetrace state --at '2026-03-01 10:30' case.db\n"
                "leasetrace state --at '05:26:10 Europe/Amsterdam' --node gpu01 logs/\n"
                "leasetrace state --at end-10m --json logs/",
    .options = (const Option[]){{"at", "T", "the moment, in UTC unless it or --tz gives a zone",
                                 .required = true},
                                {"node", "N", "only this node"},
                                {"gpu", "G", "only this GPU: its id, or NODE/ID"},
                                {"all", NULL, "show every row, however many"},
                                {0}},
    .reads_logs = true,
    .run_on_case = run,
};
