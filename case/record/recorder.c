#include "case/record/recorder.h"

/* A poll that fails leaves no trace in the file, where it would read as an empty cluster. */
static bool poll_once(Recorder *recorder, Error *error) {
    const char *name = recorder->poller.command[0];
    Time time = clock_now(CLOCK_REALTIME), began = steady_now();
    Error why;
    PollResult result = poller_run(&recorder->poller, &recorder->output, &why);
    if (result == POLL_GOOD) {
        recorder->good++;
        return poll_file_append(&recorder->file, time, steady_now() - began + 1,
                                text_slice(&recorder->output), error);
    }
    if (result == POLL_CANNOT_START && !recorder->good && !recorder->failed)
        return FAIL(error,
                    "cannot run '%s': %s\n  the command is run without a shell, so give its "
                    "arguments as separate words",
                    name, why.message);
    if (recorder->poller.stopped)
        return true;
    recorder->failed++;
    recorder->warn("%s: this poll of %s is left out: %s", time_readable(time).text, name,
                   why.message);
    return true;
}

/* Polls keep to their beat: one that overruns makes the next wait for the following slot. */
static bool poll_on(Recorder *recorder, const PollPlan *plan, Error *error) {
    for (Time start = steady_now(); !recorder->poller.stopped;) {
        if (!poll_once(recorder, error))
            return false;
        Duration next = ((steady_now() - start) / plan->every + 1) * plan->every;
        if (recorder->good + recorder->failed == plan->count || next > plan->length)
            break;
        poller_sleep(&recorder->poller, start + next);
    }
    if (recorder->failed && !recorder->good)
        return FAIL(error, "no poll succeeded, so nothing was recorded");
    return true;
}

bool recorder_run(Recorder *recorder, char *const *command, const PollPlan *plan, Error *error) {
    bool ok = poller_open(&recorder->poller, command, plan->timeout, error) &&
              poll_on(recorder, plan, error);
    poller_close(&recorder->poller);
    vec_free(&recorder->output);
    return ok;
}
