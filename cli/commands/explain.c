#include "cli/session.h"
#include "reports/explain_report.h"

static void print(Session *session, const Invocation *invocation, const Story *story,
                  const CheckResult *checked) {
    Quotes quotes = {0};
    CheckReport report = {&session->history, checked, &quotes, session->retyped.items,
                          option_value(invocation, "all")};
    explain_want(&report, story, &quotes);
    session_quote(session, &quotes);
    if (invocation->json) {
        JsonWriter json = jw_result(stdout);
        explain_json(&report, story, &json);
        jw_end_result(&json);
    } else {
        Terminal terminal = terminal_on(stdout);
        explain_text(&report, story, &terminal);
    }
    quotes_free(&quotes);
}

static int explain(Session *session, const Invocation *invocation, Error *error) {
    const char *id = option_value(invocation, "job");
    CheckResult checked = {0};
    if (!session_need_job_judged(session, id, &checked, error))
        return EXIT_ERROR;
    Name job = names_add_string(&session->names, id);
    Explainer *explainer = explainer_create(&session->names, &session->checker.policy,
                                            option_value(invocation, "all"));
    explainer_resume(explainer, &session->start);
    explainer_want(explainer, job);
    history_play(&session->history, explainer_sink(explainer));
    Stories stories;
    explainer_finish(explainer, &stories);
    const Story *story = stories_find(&stories, job);
    bool found = story && story->episodes.count;
    if (found)
        print(session, invocation, story, &checked);
    else
        error_set(error,
                  "the logs show no submission, start or end of a job '%s'\n"
                  "  see the ids with: leasetrace timeline %s",
                  id, session->retyped.items);
    stories_free(&stories);
    check_result_free(&checked);
    return found ? 0 : EXIT_ERROR;
}

static int run(const Invocation *invocation, Error *error) {
    return option_required(invocation, "job", error)
               ? session_run_on_part(invocation, error, explain)
               : EXIT_ERROR;
}

const Command command_explain = {
    .name = "explain",
    .place = 50,
    .synopsis = "--job JOB INPUT...",
    .summary = "Show why a job got its GPUs, was preempted, or waited",
    .examples = "leasetrace explain --job 28 /var/log/slurm\n"
                "leasetrace explain --job job-35 --all manager.log",
    .options = (const Option[]){{"job", "JOB", "the job's id"},
                                {"all", NULL, "list every GPU and every holder"},
                                {0}},
    .reads_logs = true,
    .run = run,
};
