/* `replay` runs the recorded jobs through an allocator, and exits with the verdict. */
#include "cli/progress.h"
#include "cli/replay_options.h"
#include "reports/native_log.h"
#include "reports/replay/report.h"

static bool validate(const Invocation *invocation, Error *error) {
    if (option_value(invocation, "anonymize") && !option_value(invocation, "emit"))
        return FAIL(error, "--anonymize changes only the log that --emit writes; add --emit FILE");
    return true;
}

static bool load(Case *the_case, const Invocation *invocation, Workload *workload, Error *error) {
    /* The anonymizer has to know every name first, so for it the events are kept. */
    if (option_value(invocation, "anonymize") && !case_events(the_case, WHOLE_CASE, error))
        return false;
    Listener extraction = workload_begin(workload, &the_case->names);
    bool ok = case_findings(the_case, WHOLE_CASE, &extraction, error);
    workload_end(&extraction);
    return ok;
}

static bool change_inventory(const Case *the_case, const Invocation *invocation, Workload *workload,
                             Error *error) {
    const char *path = option_value(invocation, "inventory"),
               *kept = option_value(invocation, "keep-nodes");
    if (path && !workload_load_inventory(workload, path, the_case->load, error))
        return false;
    if (!kept)
        return true;
    double fraction;
    if (!slice_to_double(slice_of(kept), &fraction) || fraction <= 0 || fraction > 1)
        return FAIL(error,
                    "--keep-nodes takes a fraction above 0 and up to 1, such as 0.25, not '%s'",
                    kept);
    workload_keep_nodes(workload, fraction);
    return true;
}

static bool replay_and_emit(Replay *replay, const Case *the_case, const Invocation *invocation,
                            const Workload *workload, ReplayOptions options, Error *error) {
    const char *path = option_value(invocation, "emit");
    progress_begin("replaying");
    if (!path)
        return replay_run(replay, workload, &options, error);
    OutputFile output;
    if (!case_open_output(the_case, &output, path, error))
        return false;
    if (!output.temporary) /* The log may be on its way to the terminal. */
        progress_end();
    NativeLog log;
    options.tap = native_log_begin(&log, output.stream, &the_case->history,
                                   option_value(invocation, "anonymize"));
    bool ok = replay_run(replay, workload, &options, error);
    native_log_end(&log);
    return output_file_close(&output, ok, error);
}

static int run(Case *the_case, const Invocation *invocation, Error *error) {
    ReplayOptions options = {.checker = the_case->checker};
    if (!option_value(invocation, "policy")) /* A case file's policy applies only to the record. */
        options.checker.policy = POLICY_DEFAULT;
    Workload workload = {0};
    Replay replay = {0};
    bool ok = replay_options_read(invocation, &options, error) &&
              load(the_case, invocation, &workload, error) &&
              change_inventory(the_case, invocation, &workload, error) &&
              replay_and_emit(&replay, the_case, invocation, &workload, options, error);
    progress_end();
    if (ok) {
        ReplayReport report = {&workload,       &the_case->checked,
                               &replay,         options.external.command,
                               options.defects, invocation->inputs.items};
        /* With `--emit -` the log has standard output to itself. */
        FILE *file = option_is_stdout(invocation, "emit") ? stderr : stdout;
        PRINT_RESULT(invocation, file, replay_json, replay_text, &report);
    }
    int status = ok ? (int)replay.verdict : EXIT_ERROR;
    replay_free(&replay);
    workload_free(&workload);
    return status;
}

const Command command_replay = {
    .name = "replay",
    .synopsis = "[--allocator CMD] [--defect NAME]... [--emit FILE [--anonymize]] INPUT...",
    .summary = "Run the recorded jobs through the corrected allocator, or yours",
    .examples = "leasetrace replay logs/\n"
                "leasetrace replay --allocator 'python3 allocator.py' manager.log\n"
                "leasetrace replay --defect lease-not-written --emit faulty.log manager.log\n"
                "leasetrace replay --inventory nodes.csv --keep-nodes 0.01 pods.csv",
    .options = (const Option[]){OPTION_ALLOCATOR,
                                OPTION_TIMEOUT,
                                OPTION_DEFECT,
                                {"emit", "FILE", "write the replayed history as a native log"},
                                OPTION_ANONYMIZE,
                                {"inventory", "FILE", "take the nodes and GPUs from this file"},
                                {"keep-nodes", "FRACTION",
                                 "keep this part of each kind of node, to force contention"},
                                {0}},
    .reads_logs = true,
    .validate = validate,
    .run_on_case = run,
};
