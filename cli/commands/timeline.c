/* `timeline` lists the holds. */
#include "reports/timeline.h"
#include "cli/command.h"

static int run(Case *the_case, const Invocation *invocation, Error *error) {
    TimelineFilter filter = {option_value(invocation, "job"), option_value(invocation, "node"),
                             option_value(invocation, "gpu"), NO_TIME, FOREVER};
    if (!case_read(the_case, error) ||
        !option_time(invocation, "since", the_case, &filter.since, error) ||
        !option_time(invocation, "until", the_case, &filter.until, error))
        return EXIT_ERROR;
    /* A hold that began before --until may end at any time after it. */
    CaseScope scope = filter.job ? JOB_SCOPE(filter.job) : (CaseScope){filter.since, FOREVER};
    if (!case_events(the_case, scope, error))
        return EXIT_ERROR;
    Timeline timeline;
    EventSink sink = timeline_begin(&timeline, &the_case->names);
    snapshot_restore(&the_case->start, timeline.cluster);
    history_play(&the_case->history, sink);
    timeline_end(&timeline);
    PRINT_RESULT(invocation, stdout, timeline_json, timeline_text, &the_case->history, &timeline,
                 &filter);
    timeline_free(&timeline);
    return 0;
}

const Command command_timeline = {
    .name = "timeline",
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
    .run_on_case = run,
};
