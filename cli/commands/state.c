#include "cli/session.h"
#include "reports/state_report.h"

/* `next` is the first event after the moment, or NULL. */
static const char *caveat_for(Session *session, Time at, const Event *next) {
    History *history = &session->history;
    if (session->first_time == NO_TIME)
        return "the logs have no events";
    if (at < session->first_time)
        return history_printf(history, "this is before the logs begin, at %s",
                              time_readable(session->first_time).text);
    if (at > session->last_time)
        return history_printf(history, "the logs end at %s; what happened later is unknown",
                              time_readable(session->last_time).text);
    if (next && next->kind == EVENT_GAP)
        return history_printf(history, "records are missing until %s; this is the last state known",
                              time_readable(next->time).text);
    return NULL;
}

static void print(const StateReport *report, bool as_json) {
    if (as_json) {
        JsonWriter json = jw_result(stdout);
        state_json(report, &json);
        jw_end_result(&json);
    } else {
        Terminal terminal = terminal_on(stdout);
        state_text(report, &terminal);
    }
}

static int show(Session *session, const Invocation *invocation, Error *error) {
    Time at;
    if (!session_time(session, option_value(invocation, "at"), &at, error) ||
        !session_need_period(session, at, at, error))
        return EXIT_ERROR;
    Cluster *cluster = cluster_create(&session->names);
    snapshot_restore(&session->start, cluster);
    const Events *events = &session->history.events;
    size_t applied = 0;
    while (applied < events->count && events->items[applied].time <= at)
        cluster_apply(cluster, &events->items[applied++]);
    cluster->now = at;
    StateReport report = {
        cluster,
        option_value(invocation, "node"),
        option_value(invocation, "gpu"),
        caveat_for(session, at, applied < events->count ? &events->items[applied] : NULL),
        option_value(invocation, "all"),
        "use --all, --node or --gpu"};
    bool found = state_has_place(&report);
    if (found)
        print(&report, invocation->json);
    else
        error_set(error, "the logs have named no %s '%s' by %s\n  without --%s, state lists them",
                  report.gpu ? "GPU" : "node", report.gpu ? report.gpu : report.node,
                  time_readable(at).text, report.gpu ? "gpu" : "node");
    cluster_destroy(cluster);
    return found ? 0 : EXIT_ERROR;
}

static int run(const Invocation *invocation, Error *error) {
    return option_required(invocation, "at", error) ? session_run_on_part(invocation, error, show)
                                                    : EXIT_ERROR;
}

const Command command_state = {
    .name = "state",
    .place = 40,
    .synopsis = "--at T [--node N] [--gpu G] INPUT...",
    .summary = "Show the holders, leases, health and queue at one moment",
    .examples = "leasetrace state --at '2026-03-01 10:30' case.db\n"
                "leasetrace state --at '05:26:10 Europe/Amsterdam' --node gpu01 logs/\n"
                "leasetrace state --at end-10m --json logs/",
    .options = (const Option[]){{"at", "T", "the moment, in UTC unless it or --tz gives a zone"},
                                {"node", "N", "only this node"},
                                {"gpu", "G", "only this GPU: its id, or NODE/ID"},
                                {"all", NULL, "show every row, however many"},
                                {0}},
    .reads_logs = true,
    .run = run,
};
