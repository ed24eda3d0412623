/* `record` polls a command into a file, until a limit or a signal. */
#include "case/record/recorder.h"
#include "cli/command.h"

#include <inttypes.h>

static bool read_plan(const Invocation *invocation, PollPlan *plan, Error *error) {
    const char *count = option_value(invocation, "count");
    *plan = (PollPlan){.every = 30 * SECOND, .length = LATEST_TIME, .count = INT64_MAX};
    if (!option_duration(invocation, "every", &plan->every, error) ||
        !option_duration(invocation, "for", &plan->length, error))
        return false;
    if (count && (!slice_to_int(slice_of(count), &plan->count) || plan->count < 1))
        return FAIL(error, "--count takes a number from 1, not '%s'", count);
    if (invocation->argument_count == 0)
        return FAIL(error, "record needs a command after --\n  as in: leasetrace record -o "
                           "qstat.poll -- qstat -f");
    plan->timeout = MAX(plan->every, 10 * SECOND);
    return option_duration(invocation, "timeout", &plan->timeout, error);
}

static int run(const Invocation *invocation, Error *error) {
    PollPlan plan;
    Recorder recorder = {.warn = print_warning};
    Terminal log = terminal_on(stderr);
    const char *path = option_value(invocation, "output");
    if (!read_plan(invocation, &plan, error) || !poll_file_open(&recorder.file, path, error))
        return EXIT_ERROR;
    if (recorder.file.dropped)
        terminal_print(&log, PLAIN,
                       "%s: its last poll was cut short; those %" PRId64 " bytes are dropped\n",
                       path, recorder.file.dropped);
    bool ok = recorder_run(&recorder, invocation->arguments, &plan, error);
    poll_file_close(&recorder.file);
    if (!ok)
        return EXIT_ERROR;
    terminal_print(&log, PLAIN, "recorded %" PRId64 " poll%s; %" PRId64 " failed\n", recorder.good,
                   plural((uint64_t)recorder.good), recorder.failed);
    if (invocation->json) {
        JsonWriter json = jw_result(stdout);
        jw_int(&json, "recorded", recorder.good);
        jw_int(&json, "failed", recorder.failed);
        jw_end_result(&json);
    }
    return 0;
}

const Command command_record = {
    .name = "record",
    .synopsis = "[--every 30s] -o FILE -- COMMAND...",
    .summary = "Poll a scheduler's command into a file that the other commands read",
    .examples = "leasetrace record --every 30s -o qstat.poll -- qstat -f\n"
                "leasetrace record --every 1m --for 12h -o jobs.poll -- scontrol -d show job",
    .options =
        (const Option[]){{"every", "SPAN", "the time between polls; 30s unless given"},
                         {"output", "FILE", "append to this file", 'o', .required = true},
                         {"timeout", "SPAN",
                          "kill a poll after this long; else --every, or 10s if that is more"},
                         {"count", "N", "stop after this many polls"},
                         {"for", "SPAN", "stop after this long"},
                         {"json", NULL, "at the end, print the counts of polls as JSON"},
                         {0}},
    .run = run,
};
