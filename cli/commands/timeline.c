#include "cli/session.h"
#include "reports/timeline_report.h"

static int show(Session *session, const Invocation *invocation, Error *error) {
    TimelineFilter filter = {option_value(invocation, "job"), option_value(invocation, "node"),
                             option_value(invocation, "gpu"), NO_TIME, FOREVER};
    const char *since = option_value(invocation, "since"),
               *until = option_value(invocation, "until");
    if ((since && !session_time(session, since, &filter.since, error)) ||
        (until && !session_time(session, until, &filter.until, error)))
        return EXIT_ERROR;
    /* A hold that began before --until may end at any time after it. */
    if (filter.job ? !session_need_job(session, filter.job, error)
                   : !session_need_period(session, filter.since, FOREVER, error))
        return EXIT_ERROR;
    Timeline timeline;
    EventSink sink = timeline_begin(&timeline, &session->names);
    snapshot_restore(&session->start, timeline.cluster);
    history_play(&session->history, sink);
    timeline_end(&timeline);
    if (invocation->json) {
        JsonWriter json = jw_result(stdout);
        timeline_json(&session->history, &timeline, &filter, &json);
        jw_end_result(&json);
    } else {
        Terminal terminal = terminal_on(stdout);
        timeline_text(&session->history, &timeline, &filter, &terminal);
    }
    timeline_free(&timeline);
    return 0;
}

static int run(const Invocation *invocation, Error *error) {
    return session_run_on_part(invocation, error, show);
}

const Command command_timeline = {
    .name = "timeline",
    .place = 30,
    .synopsis = "[--job J] [--node N] [--gpu G] [--since T] [--until T] INPUT...",
    .summary = "Show who held which GPU, and when",
    .examples = "leasetrace timeline --node gpu01 --gpu 0 logs/\n"
                "leasetrace timeline --since 05:25 --until 05:30 --json case.db",
    .options = (const Option[]){{"job", "J", "only this job"},
                                {"node", "N", "only this node"},
                                {"gpu", "G", "only this GPU: its id, or NODE/ID"},
                                {"since", "T", "only what reaches past this time"},
                                {"until", "T", "only what began before this time"},
                                {0}},
    .reads_logs = true,
    .run = run,
};
