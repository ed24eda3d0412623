#include "replay/shrink/shrink.h"
#include "cli/allocator_options.h"
#include "cli/anonymize_option.h"
#include "cli/case_folder.h"
#include "cli/progress.h"
#include "replay/diagnose/diagnose.h"
#include "reports/native_log.h"
#include "reports/shrink_report.h"

typedef struct Task {
    Session *session;
    CheckResult checked;
    const Finding *finding;
    Workload workload;
    Shrunk shrunk;
    ShrinkReport report;
} Task;

static DefectSet defects_behind(const Task *task) {
    const Session *session = task->session;
    Diagnosis diagnosis;
    diagnose(&diagnosis, &session->history, &task->checked, &session->checker.policy);
    bool explained = diagnosis.causes.items[task->finding - task->checked.findings.items];
    diagnosis_free(&diagnosis);
    return explained ? diagnosis.defects : 0;
}

static bool search(Task *task, const Invocation *invocation, Error *error) {
    const Session *session = task->session;
    ShrinkReport *report = &task->report;
    ReplayOptions options = {.checker = session->checker};
    ExternalAllocator theirs, ours = {0};
    if (!allocator_options_read(invocation, &theirs, &options.defects, error))
        return false;
    workload_extract(&task->workload, &session->history);
    report->allocator = theirs.command;
    report->method = SHRUNK_BY_ALLOCATOR;
    if (theirs.command &&
        !shrink_workload(&task->shrunk, &task->workload, task->finding, &options, &theirs, error))
        return false;
    if (task->shrunk.reproduced)
        return true;
    report->method = SHRUNK_BY_DEFECTS;
    report->defects_given = options.defects;
    report->defects = options.defects = options.defects ? options.defects : defects_behind(task);
    if (options.defects &&
        !shrink_workload(&task->shrunk, &task->workload, task->finding, &options, &ours, error))
        return false;
    if (task->shrunk.reproduced)
        return true;
    report->method = SHRUNK_BY_CUT;
    shrink_record(&task->shrunk, &session->history, &task->checked, task->finding,
                  &session->checker);
    return true;
}

static bool write_log(const Task *task, const Invocation *invocation, Error *error) {
    OutputFile output;
    if (!case_folder_make_way(task->report.log, error) ||
        !session_output(task->session, &output, task->report.log, error))
        return false;
    NativeLog log = {output.stream, &task->session->names};
    Anonymizer *anonymizer = anonymizer_if_asked(task->session, invocation);
    EventSink sink = anonymizer_sink(anonymizer, native_log_sink(&log));
    VEC_EACH (event, &task->shrunk.events)
        sink.accept(sink.context, event);
    native_log_end(&log);
    anonymizer_destroy(anonymizer);
    return output_file_commit(&output, error);
}

static bool write_case_yaml(const ShrinkReport *report, Error *error) {
    Text text = {0};
    shrink_case_yaml(report, &text);
    bool ok = case_folder_write(report->folder, "case.yaml", text_slice(&text), error);
    vec_free(&text);
    return ok;
}

static void print(const ShrinkReport *report, const Invocation *invocation) {
    if (invocation->json) {
        JsonWriter json = jw_result(stdout);
        shrink_json(report, &json);
        jw_end_result(&json);
    } else {
        Terminal terminal = terminal_on(stdout);
        shrink_text(report, &terminal);
    }
}

static bool has_check(const CheckResult *checked, CheckId check) {
    VEC_EACH (finding, &checked->findings)
        if (finding->check == check)
            return true;
    return false;
}

/* A cut may leave no job, or one that fits nowhere. */
static bool replays_well(const History *history, const CheckOptions *checker) {
    Workload workload;
    workload_extract(&workload, history);
    Replay replay;
    Error ignored;
    bool passes = replay_run(&replay, &workload, &(ReplayOptions){.checker = *checker}, &ignored) &&
                  replay.verdict == VERDICT_CLEAN;
    replay_free(&replay);
    workload_free(&workload);
    return passes;
}

/* What the case expects comes from the written log, so it is what any later reader will find. */
static bool describe_case(Task *task, const Invocation *invocation, Error *error) {
    ShrinkReport report = task->report;
    Names names = {0};
    History history = {.names = &names};
    Inputs inputs = {0};
    CheckOptions checker = {task->session->checker.policy, ALL_CHECKS};
    CheckResult after = {0};
    Diagnosis diagnosis = {0};
    bool ok = inputs_add(&inputs, report.log, error) &&
              history_load(&history, &inputs, &(LoadOptions){.policy = &checker.policy}, error);
    if (ok) {
        check_history(&history, &checker, &after);
        diagnose(&diagnosis, &history, &after, &checker.policy);
        report.names = &names;
        report.after = &after;
        report.diagnosed = diagnosis.defects;
        report.replays = replays_well(&history, &checker);
        ok = has_check(&after, report.check)
                 ? write_case_yaml(&report, error)
                 : FAIL(error, "%s was written, but does not show the fault", report.log);
    }
    if (ok)
        print(&report, invocation);
    diagnosis_free(&diagnosis);
    check_result_free(&after);
    history_free(&history);
    inputs_free(&inputs);
    names_free(&names);
    return ok;
}

static int shrink(Session *session, const Invocation *invocation, Error *error) {
    const char *id = option_value(invocation, "finding"),
               *folder = option_value(invocation, "output");
    Task task = {session};
    progress_begin("shrinking");
    check_history(&session->history, &session->checker, &task.checked);
    task.finding = check_result_find(&task.checked, id);
    Text log = {0};
    text_printf(&log, "%s%slogs/shrunk.log", folder, slice_ends(slice_of(folder), "/") ? "" : "/");
    bool ok = task.finding ? search(&task, invocation, error)
                           : FAIL(error,
                                  "there is no finding '%s' among the %zu in these logs\n"
                                  "  see their ids with: leasetrace check --all %s",
                                  id, task.checked.findings.count, session->retyped.items);
    progress_end();
    if (ok) {
        task.report.check = task.finding->check;
        task.report.attempts = task.shrunk.attempts;
        task.report.failures = task.shrunk.failures;
        task.report.before = &task.checked;
        task.report.folder = folder;
        task.report.log = text_string(&log);
        ok = write_log(&task, invocation, error) && describe_case(&task, invocation, error);
    }
    vec_free(&log);
    shrunk_free(&task.shrunk);
    workload_free(&task.workload);
    check_result_free(&task.checked);
    return ok ? 0 : EXIT_ERROR;
}

static int run(const Invocation *invocation, Error *error) {
    bool ready = option_required(invocation, "finding", error) &&
                 option_required(invocation, "output", error) &&
                 case_folder_is_vacant(option_value(invocation, "output"), error);
    return ready ? session_run(invocation, error, shrink) : EXIT_ERROR;
}

const Command command_shrink = {
    .name = "shrink",
    .place = 80,
    .synopsis = "--finding ID|KEY -o DIR [--allocator CMD] [--anonymize] INPUT...",
    .summary = "Cut an incident down to a small test case",
    .examples = "leasetrace shrink --finding 6 -o case manager.log\n"
                "leasetrace shrink --finding 6 -o case --allocator ./allocator.py manager.log",
    .options = (const Option[]){{"finding", "ID|KEY", "the finding, as check lists it"},
                                {"output", "DIR", "a new folder for the case", 'o'},
                                OPTION_ALLOCATOR,
                                OPTION_TIMEOUT,
                                OPTION_DEFECT,
                                OPTION_ANONYMIZE,
                                {0}},
    .reads_logs = true,
    .run = run,
};
