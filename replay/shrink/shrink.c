/* Chooses how to shrink, and describes the result as a corpus case. */
#include "replay/shrink/shrink.h"

#include "replay/corpus/case_yaml.h"
#include "replay/corpus/folder.h"
#include "replay/diagnose/diagnose.h"

static DefectSet defects_behind(const Case *original, const Finding *finding) {
    Diagnosis diagnosis;
    diagnose(&diagnosis, original);
    bool explained = diagnosis.causes.items[finding - original->checked.findings.items];
    diagnosis_free(&diagnosis);
    return explained ? diagnosis.defects : 0;
}

bool shrink(Shrunk *shrunk, Error *error) {
    ReplayOptions options = shrunk->options;
    workload_extract(&shrunk->workload, &shrunk->original->history);

    shrunk->method = SHRUNK_BY_ALLOCATOR;
    if (options.external.command && !shrink_workload(shrunk, &options, error))
        return false;
    if (shrunk->reproduced)
        return true;

    shrunk->method = SHRUNK_BY_DEFECTS;
    options.external.command = NULL;
    if (!options.defects)
        options.defects = defects_behind(shrunk->original, shrunk->finding);
    shrunk->defects = options.defects;
    if (options.defects && !shrink_workload(shrunk, &options, error))
        return false;
    if (shrunk->reproduced)
        return true;

    shrunk->method = SHRUNK_BY_CUT;
    shrink_record(shrunk);
    return true;
}

bool shrink_failed_replay(Shrunk *shrunk, const Workload *workload, const Replay *replay,
                          Error *error) {
    VEC_EACH (finding, &replay->checked.findings)
        if (finding->proven && !shrunk->finding)
            shrunk->finding = finding;
    if (!shrunk->finding && !replay_lost_a_job(replay))
        return true;
    shrunk->method = shrunk->options.external.command ? SHRUNK_BY_ALLOCATOR : SHRUNK_BY_DEFECTS;
    shrunk->defects = shrunk->options.defects;
    workload_copy(&shrunk->workload, workload);
    if (!shrunk->finding) /* A job counts as lost only if no failed GPU can be to blame. */
        workload_repair_at_end(&shrunk->workload);
    return shrink_workload(shrunk, &shrunk->options, error);
}

/* A cause that a scheduler's parser gave cannot come from a replay, so then any will do. */
static bool has_same_fault(const Names *names, const Finding *finding, Slice cause, CheckId check) {
    return finding->check == check && (!check_cause_bit(check, cause) ||
                                       slice_equal(names_slice(names, finding->cause), cause));
}

static bool is_shown_by_case(const Shrunk *shrunk) {
    const Case *written = &shrunk->written;
    Slice cause = names_slice(&shrunk->original->names, shrunk->finding->cause);
    VEC_EACH (finding, &written->checked.findings)
        if (has_same_fault(&written->names, finding, cause, shrunk->finding->check))
            return true;
    return false;
}

bool shows_same_fault(const Names *names, const CheckResult *checked, const Finding *wanted) {
    VEC_EACH (finding, &checked->findings)
        if (has_same_fault(names, finding, names_slice(names, wanted->cause), wanted->check) &&
            (finding->proven || !wanted->proven))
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

void shrunk_describe_method(Text *text, const Shrunk *shrunk) {
    static const char *const methods[] = {"replayed through the user's allocator", "replayed with ",
                                          "cut from the record"};
    text_add_string(text, methods[shrunk->method]);
    if (shrunk->method != SHRUNK_BY_DEFECTS)
        return;
    text_add_defects(text, shrunk->defects, ", ");
    text_add_string(text, shrunk->defects ? "" : "no defect");
}

/* The case must be judged by the same policy wherever it is run. */
static bool write_policy(Shrunk *shrunk, const char *folder, Text *case_yaml, Error *error) {
    Text text = {0}, defaults = {0};
    policy_write(&text, &shrunk->options.checker.policy);
    policy_write(&defaults, &POLICY_DEFAULT);
    bool ok = true;
    shrunk->has_policy = !slice_equal(text_slice(&text), text_slice(&defaults));
    if (shrunk->has_policy) {
        text_add_string(case_yaml, "policy: policy.yaml\n");
        ok = folder_write_file(folder, "policy.yaml", text_slice(&text), error);
    }
    vec_free(&text);
    vec_free(&defaults);
    return ok;
}

static void describe_origin(Text *yaml, const Shrunk *shrunk) {
    const Finding *finding = shrunk->finding;
    text_printf(yaml, "# Shrunk for %s: ",
                finding ? check_name(finding->check) : "a job that never finishes");
    shrunk_describe_method(yaml, shrunk);
    text_add_string(
        yaml, finding ? ".\n"
                      : ".\n# The log shows what the corrected allocator does with these jobs.\n");
}

bool shrunk_write_case_yaml(Shrunk *shrunk, const char *folder, const char *log, Error *error) {
    Case *written = &shrunk->written;
    char *path = (char *)log;
    if (!case_open(written, &(CaseOptions){shrunk->original->options.notifier}, &path, 1, error))
        return false;
    written->checker.policy = shrunk->options.checker.policy;
    if (!case_events_and_findings(written, error))
        return false;
    if (shrunk->finding && !is_shown_by_case(shrunk))
        return FAIL(error, "%s was written, but does not show the fault", log);
    Text yaml = {0};
    describe_origin(&yaml, shrunk);
    text_add_string(&yaml, "tz: UTC\n");
    bool ok = write_policy(shrunk, folder, &yaml, error);
    if (!replays_well(&written->history, &written->checker))
        text_add_string(&yaml, "replay: false\n");
    case_yaml_add_results(&yaml, &written->names, &written->checked, diagnose_defects(written));
    ok = ok && folder_write_file(folder, "case.yaml", text_slice(&yaml), error);
    vec_free(&yaml);
    return ok;
}

void shrunk_free(Shrunk *shrunk) {
    case_close(&shrunk->written);
    workload_free(&shrunk->workload);
    vec_free(&shrunk->events);
    arena_free(&shrunk->arena);
}
