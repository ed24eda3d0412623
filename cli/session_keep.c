/* SQLite writes on one thread, so a second works out each part while the one before is written. */
#include "cli/session_keep.h"

#include "case/store/case_lock.h"
#include "cli/case_inputs.h"
#include "cli/progress.h"
#include "core/base/task.h"
#include "reports/terminal.h"

#include <sys/stat.h>

typedef struct Derivation {
    Session *session;
    const CaseLock *lock; /* NULL for a database in memory */
    Timeline timeline;
    Snapshots snapshots;
    JobLives lives;
    PackedSnapshots packed;
    CaseSources given;
    CheckResult *checked;
    Quotes quotes;
    Task packing;
    bool gathered;
    Error error; /* why not */
} Derivation;

static void follow_cluster(void *context) {
    Derivation *derivation = context;
    Session *session = derivation->session;
    timeline_begin(&derivation->timeline, &session->names);
    snapshots_take(&derivation->snapshots, &session->history.events, derivation->timeline.cluster,
                   derivation->lock ? SNAPSHOT_SPACING : SIZE_MAX);
    timeline_end(&derivation->timeline);
}

static void pack(void *context) {
    Derivation *derivation = context;
    Session *session = derivation->session;
    derivation->gathered =
        case_sources_gather(&derivation->given, &session->inputs, &session->history,
                            derivation->lock, &derivation->error);
    snapshots_pack(&derivation->snapshots, &derivation->packed);
}

/* It then starts the packing, which reads the same inputs. */
static void checker(void *context) {
    Derivation *derivation = context;
    CheckOptions options = check_defaults();
    options.policy = derivation->session->checker.policy;
    check_history(&derivation->session->history, &options, derivation->checked);
    quotes_want_findings(&derivation->quotes, derivation->checked);
    session_quote(derivation->session, &derivation->quotes);
    task_start(&derivation->packing, pack, derivation);
}

static void flush(const Derivation *derivation) {
    if (derivation->lock)
        case_lock_flush(derivation->lock);
}

static void write_timeline_while_judging(Derivation *derivation, Database *database) {
    /* The judge may add names. While they are shared, their list stays as this copy has it. */
    Names names = derivation->session->names;
    derivation->session->names.shared = true;
    Task helper;
    task_start(&helper, checker, derivation);
    case_write_names(database, &names);
    case_write_timeline(database, &names, &derivation->timeline);
    flush(derivation);
    task_wait(&helper);
    derivation->session->names.shared = false;
}

static bool derive(Derivation *derivation, Database *database, Error *error) {
    Session *session = derivation->session;
    size_t name_count = session->names.count;
    Task helper;
    task_start(&helper, follow_cluster, derivation);
    case_write_begin(database);
    case_write_events(database, &session->history.events);
    flush(derivation);
    derivation->lives = job_lives(&session->history.events, name_count);
    task_wait(&helper);
    write_timeline_while_judging(derivation, database);
    case_write_findings(database, &session->names, derivation->checked, &derivation->quotes);
    case_write_jobs(database, &session->history, derivation->timeline.cluster, &derivation->lives,
                    derivation->checked);
    flush(derivation);
    task_wait(&derivation->packing);
    derivation->given.policy = session->policy_text;
    case_write_sources(database, &derivation->given, &session->history);
    case_write_snapshots(database, &derivation->snapshots, &derivation->packed);
    flush(derivation);
    case_write_job_index(database); /* it is small, so the disk can catch up meanwhile */
    if (!derivation->gathered)
        *error = derivation->error;
    return session_cases_good(session, error) && derivation->gathered;
}

static void derivation_free(Derivation *derivation) {
    timeline_free(&derivation->timeline);
    snapshots_free(&derivation->snapshots);
    vec_free(&derivation->lives);
    packed_snapshots_free(&derivation->packed);
    case_sources_free(&derivation->given);
    quotes_free(&derivation->quotes);
}

bool session_tabulate(Session *session, Database *database, Error *error) {
    CheckResult checked = {0};
    Derivation derivation = {session, .checked = &checked};
    database_open(database, NULL, "the tables in memory", true);
    progress_begin("filling the tables");
    bool ok = derive(&derivation, database, error);
    VEC_EACH (file, &session->cases)
        case_write_additions(database, *file);
    case_write_end(database);
    progress_end();
    derivation_free(&derivation);
    check_result_free(&checked);
    return ok && session_cases_good(session, error) && database_good(database, error);
}

static bool replace(Session *session, CaseLock *lock, CaseFile *earlier, Kept *kept, Error *error) {
    Derivation derivation = {session, lock, .checked = &kept->checked};
    Database database;
    database_open(&database, lock->new_path, lock->shown_path, true);
    progress_begin("writing the case file");
    bool ok = derive(&derivation, &database, error);
    if (earlier) {
        case_write_additions(&database, earlier);
        bool same = earlier->current && case_sources_match(&derivation.given, earlier);
        kept->outcome = same ? CASE_UNCHANGED : CASE_EXTENDED;
        VEC_EACH (stored, &earlier->sources)
            kept->lines_before += stored->source.lines;
    }
    case_write_end(&database);
    progress_end();
    ok = ok && session_cases_good(session, error) && database_good(&database, error);
    database_close(&database);
    flush(&derivation);
    derivation_free(&derivation);
    return ok && (kept->outcome == CASE_UNCHANGED || case_lock_commit(lock, error));
}

/* A case file may be kept in the folder of its logs. */
static void leave_out_own_files(Inputs *inputs, const CaseLock *lock) {
    size_t count = 0;
    VEC_EACH (input, &inputs->files)
        if (input_case(input) ||
            !(is_same_file(input->path, lock->path) || is_same_file(input->path, lock->new_path)))
            inputs->files.items[count++] = *input;
    inputs->files.count = count;
}

static bool keep(Session *session, const Invocation *invocation, CaseLock *lock, Kept *kept,
                 Error *error) {
    struct stat status;
    bool extends = stat(lock->path, &status) == 0 && status.st_size > 0;
    if (extends && !session_add_case(session, lock->shown_path, error))
        return false;
    if ((!extends || invocation->argument_count) &&
        !session_add_inputs(session, invocation->arguments, invocation->argument_count, error))
        return false;
    leave_out_own_files(&session->inputs, lock);
    session->keeping = true;
    if (!session_read(session, error) || !session_need_all(session, error))
        return false;
    /* From now on the case file is the way to these answers. */
    session->retyped.count = 0;
    text_add_shell_word(&session->retyped, lock->shown_path);
    text_string(&session->retyped);
    return replace(session, lock, extends ? session->cases.items[0] : NULL, kept, error);
}

static void say_waiting(const char *path) {
    Terminal terminal = terminal_on(stderr);
    terminal_print(&terminal, PLAIN, "waiting for another ingest into %s\n", path);
}

bool session_keep(Session *session, const Invocation *invocation, const char *path, Kept *kept,
                  Error *error) {
    *kept = (Kept){CASE_CREATED};
    CaseLock lock;
    bool ok = case_lock_take(&lock, path, say_waiting, error) &&
              keep(session, invocation, &lock, kept, error);
    case_lock_release(&lock);
    return ok;
}
