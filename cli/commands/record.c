/* `record` polls a command into a file, until a limit or a signal. */
#include "case/record/poll_command.h"
#include "case/record/poll_file.h"
#include "cli/command.h"

#include <inttypes.h>

typedef struct Plan {
    Duration every, timeout, length;
    int64_t count;
} Plan;

static bool read_plan(const Invocation *invocation, Plan *plan, Error *error) {
    const char *count = option_value(invocation, "count");
    *plan = (Plan){.every = 30 * SECOND, .length = LATEST_TIME, .count = INT64_MAX};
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

typedef struct Recording {
    Poller poller;
    PollFile file;
    Text output;
    Terminal log;
    int64_t good, failed;
} Recording;

/* A poll that fails leaves no trace in the file, where it would read as an empty cluster. */
static bool poll_once(Recording *recording, Error *error) {
    const char *name = recording->poller.command[0];
    Time time = clock_now(CLOCK_REALTIME), began = steady_now();
    Error why;
    PollResult result = poller_run(&recording->poller, &recording->output, &why);
    if (result == POLL_GOOD) {
        recording->good++;
        return poll_file_append(&recording->file, time, steady_now() - began + 1,
                                text_slice(&recording->output), error);
    }
    if (result == POLL_CANNOT_START && !recording->good && !recording->failed)
        return FAIL(error,
                    "cannot run '%s': %s\n  the command is run without a shell, so give its "
                    "arguments as separate words",
                    name, why.message);
    if (recording->poller.stopped)
        return true;
    recording->failed++;
    print_warning("%s: this poll of %s is left out: %s", time_readable(time).text, name,
                  why.message);
    return true;
}

/* Polls keep to their beat: one that overruns makes the next wait for the following slot. */
static bool poll_on(Recording *recording, const Plan *plan, Error *error) {
    for (Time start = steady_now(); !recording->poller.stopped;) {
        if (!poll_once(recording, error))
            return false;
        Duration next = ((steady_now() - start) / plan->every + 1) * plan->every;
        if (recording->good + recording->failed == plan->count || next > plan->length)
            break;
        poller_sleep(&recording->poller, start + next);
    }
    if (recording->failed && !recording->good)
        return FAIL(error, "no poll succeeded, so nothing was recorded");
    terminal_print(&recording->log, PLAIN, "recorded %" PRId64 " poll%s; %" PRId64 " failed\n",
                   recording->good, plural((uint64_t)recording->good), recording->failed);
    return true;
}

static int run(const Invocation *invocation, Error *error) {
    Plan plan;
    Recording recording = {.log = terminal_on(stderr)};
    const char *path = option_value(invocation, "output");
    if (!read_plan(invocation, &plan, error) || !poll_file_open(&recording.file, path, error))
        return EXIT_ERROR;
    if (recording.file.dropped)
        terminal_print(&recording.log, PLAIN,
                       "%s: its last poll was cut short; those %" PRId64 " bytes are dropped\n",
                       path, recording.file.dropped);
    bool ok = poller_open(&recording.poller, invocation->arguments, plan.timeout, error) &&
              poll_on(&recording, &plan, error);
    if (ok && invocation->json) {
        JsonWriter json = jw_result(stdout);
        jw_int(&json, "recorded", recording.good);
        jw_int(&json, "failed", recording.failed);
        jw_end_result(&json);
    }
    poller_close(&recording.poller);
    poll_file_close(&recording.file);
    vec_free(&recording.output);
    return ok ? 0 : EXIT_ERROR;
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
