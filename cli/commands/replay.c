#include "cli/allocator_options.h"
#include "cli/anonymize_option.h"
#include "cli/judged_session.h"
#include "cli/progress.h"
#include "reports/native_log.h"
#include "reports/replay_report.h"

/* An allocator, a workload, and the second history that its inventory may come from. */
typedef struct Setup {
    ExternalAllocator allocator;
    Workload workload;
    Inputs inventory_inputs;
    History inventory;
    Anonymizer *anonymizer; /* for --emit; may be NULL */
} Setup;

static bool change_inventory(Setup *setup, Session *session, const Invocation *invocation,
                             Error *error) {
    const char *path = option_value(invocation, "inventory"),
               *kept = option_value(invocation, "keep-nodes");
    if (path) {
        LoadOptions options = session->load;
        options.formats.count = 0;
        if (!inputs_add(&setup->inventory_inputs, path, error) ||
            !history_load(&setup->inventory, &setup->inventory_inputs, &options, error))
            return false;
        workload_take_inventory(&setup->workload, &setup->inventory);
        if (setup->workload.inventory.count == 0)
            return FAIL(error, "%s: no node or GPU is declared in it", path);
    }
    double fraction;
    if (kept && (!slice_to_double(slice_of(kept), &fraction) || fraction <= 0 || fraction > 1))
        return FAIL(error,
                    "--keep-nodes takes a fraction above 0 and up to 1, such as 0.25, not '%s'",
                    kept);
    if (kept)
        workload_keep_nodes(&setup->workload, fraction);
    return true;
}

static bool replay_and_emit(Replay *replay, Session *session, const Setup *setup,
                            ReplayOptions *options, const char *path, Error *error) {
    progress_begin("replaying");
    if (!path)
        return replay_run_external(replay, &setup->workload, options, &setup->allocator, error);
    OutputFile output;
    if (!session_output(session, &output, path, error))
        return false;
    if (!output.temporary) /* the log may be on its way to the terminal */
        progress_end();
    NativeLog log = {output.stream, &session->names};
    options->tap = anonymizer_sink(setup->anonymizer, native_log_sink(&log));
    bool ok = replay_run_external(replay, &setup->workload, options, &setup->allocator, error);
    native_log_end(&log);
    options->tap = (EventSink){0};
    if (ok)
        return output_file_commit(&output, error);
    output_file_abandon(&output);
    return false;
}

static void print(const ReplayReport *report, const Invocation *invocation) {
    /* With `--emit -` the log has standard output to itself. */
    const char *emit = option_value(invocation, "emit");
    FILE *file = emit && strcmp(emit, "-") == 0 ? stderr : stdout;
    if (invocation->json) {
        JsonWriter json = jw_result(file);
        replay_json(report, &json);
        jw_end_result(&json);
    } else {
        Terminal terminal = terminal_on(file);
        replay_text(report, &terminal);
    }
}

/* The anonymizer has to know every name first, so for it the events are kept. */
static bool load(Session *session, const Invocation *invocation, CheckResult *recorded,
                 Setup *setup, Error *error) {
    if (!option_value(invocation, "anonymize"))
        return session_load_judged(session, invocation, recorded, &setup->workload, error);
    if (!option_value(invocation, "emit"))
        return FAIL(error, "--anonymize changes only the log that --emit writes; add --emit FILE");
    if (!session_load(session, invocation->arguments, invocation->argument_count, error))
        return false;
    check_history(&session->history, &session->checker, recorded);
    workload_extract(&setup->workload, &session->history);
    setup->anonymizer = anonymizer_create(&session->history);
    return true;
}

static int replay_session(Session *session, const Invocation *invocation, Error *error) {
    ReplayOptions options = {.checker = session->checker};
    Setup setup = {.inventory = {.names = &session->names}};
    if (!allocator_options_read(invocation, &setup.allocator, &options.defects, error))
        return EXIT_ERROR;
    CheckResult recorded;
    if (!load(session, invocation, &recorded, &setup, error))
        return EXIT_ERROR;
    Replay replay = {0};
    int status = EXIT_ERROR;
    if (change_inventory(&setup, session, invocation, error) &&
        replay_and_emit(&replay, session, &setup, &options, option_value(invocation, "emit"),
                        error)) {
        progress_end();
        print(&(ReplayReport){&setup.workload, &recorded, &replay, setup.allocator.command,
                              options.defects, session->retyped.items},
              invocation);
        status = (int)replay.verdict;
    }
    check_result_free(&recorded);
    replay_free(&replay);
    anonymizer_destroy(setup.anonymizer);
    workload_free(&setup.workload);
    history_free(&setup.inventory);
    inputs_free(&setup.inventory_inputs);
    return status;
}

static int run(const Invocation *invocation, Error *error) {
    return session_run_unloaded(invocation, error, replay_session);
}

const Command command_replay = {
    .name = "replay",
    .place = 60,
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
    .run = run,
};
