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

void shrunk_describe_method(Text *text, const Shrunk *shrunk) {
    static const char *const methods[] = {"replayed through the user's allocator", "replayed with ",
                                          "cut from the record"};
    text_add_string(text, methods[shrunk->method]);
    if (shrunk->method == SHRUNK_BY_DEFECTS)
        text_add_defects(text, shrunk->defects, ", ");
}

bool shrunk_write_case_yaml(Shrunk *shrunk, const char *folder, const char *log, Error *error) {
    Case *written = &shrunk->written;
    char *path = (char *)log;
    if (!case_open(written, &(CaseOptions){shrunk->original->options.notifier}, &path, 1, error))
        return false;
    written->checker.policy = shrunk->original->checker.policy;
    if (!case_events_and_findings(written, error))
        return false;
    if (!has_check(&written->checked, shrunk->finding->check))
        return FAIL(error, "%s was written, but does not show the fault", log);
    Text yaml = {0};
    text_printf(&yaml, "# Shrunk for %s: ", check_name(shrunk->finding->check));
    shrunk_describe_method(&yaml, shrunk);
    text_add_string(&yaml, ".\ntz: UTC\n");
    if (!replays_well(&written->history, &written->checker))
        text_add_string(&yaml, "replay: false\n");
    case_yaml_add_results(&yaml, &written->names, &written->checked, diagnose_defects(written));
    bool ok = folder_write_file(folder, "case.yaml", text_slice(&yaml), error);
    vec_free(&yaml);
    return ok;
}

void shrunk_free(Shrunk *shrunk) {
    case_close(&shrunk->written);
    workload_free(&shrunk->workload);
    vec_free(&shrunk->events);
    arena_free(&shrunk->arena);
}
