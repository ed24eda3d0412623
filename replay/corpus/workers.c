/* Runs each case in a process, which leaves its outcome and its standard error in files in memory.
 */
#include "replay/corpus/corpus.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Worker {
    pid_t pid;
    int result, errors; /* descriptors */
    CaseOutcome *outcome;
} Worker;

typedef VEC(Worker) Workers;

/* Ends with its parent, and an external allocator ends with it. */
_Noreturn static void work(const Worker *worker, const Corpus *corpus, pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    FILE *result = fdopen(worker->result, "w");
    if (getppid() != parent || !result || dup2(worker->errors, STDERR_FILENO) < 0)
        _exit(EXIT_FAILURE);
    corpus_run_case(corpus, worker->outcome);
    outcome_pack(worker->outcome, result);
    exit(fclose(result) == 0 ? 0 : EXIT_FAILURE);
}

static bool start(Workers *workers, CaseOutcome *outcome, const Corpus *corpus, Error *error) {
    Worker worker = {-1, memfd_create("result", MFD_CLOEXEC), memfd_create("errors", MFD_CLOEXEC),
                     outcome};
    pid_t parent = getpid();
    fflush(NULL);
    if (worker.result >= 0 && worker.errors >= 0)
        worker.pid = fork();
    if (worker.pid == 0)
        work(&worker, corpus, parent);
    if (worker.pid > 0) {
        vec_push(workers, worker);
        return true;
    }
    error_set(error, "cannot start a process for %s: %s", outcome->folder, strerror(errno));
    if (worker.result >= 0)
        close(worker.result);
    if (worker.errors >= 0)
        close(worker.errors);
    return false;
}

static void take_text(Text *text, int descriptor) {
    char block[8192];
    for (ssize_t got; (got = pread(descriptor, block, sizeof block, (off_t)text->count)) > 0;)
        text_add(text, (Slice){block, (size_t)got});
    close(descriptor);
}

static void collect(const Worker *worker, int status) {
    Text packed = {0};
    take_text(&packed, worker->result);
    take_text(&worker->outcome->warnings, worker->errors);
    outcome_unpack(worker->outcome, text_slice(&packed));
    vec_free(&packed);
    if (status == 0)
        return;
    Text *message = outcome_add(worker->outcome, DIFFERENCE_ERROR, CASE_ERROR, 0);
    if (WIFSIGNALED(status))
        text_printf(message, "its process was ended by a signal: %s", strsignal(WTERMSIG(status)));
    else
        text_printf(message, "its process exited with %d", WEXITSTATUS(status));
}

/* Waits for a worker to end, and returns its outcome; NULL with errno set if that fails. */
static CaseOutcome *await_one(Workers *workers) {
    int status;
    for (pid_t pid; (pid = wait(&status)) > 0 || errno == EINTR;)
        VEC_EACH (worker, workers)
            if (worker->pid == pid) {
                CaseOutcome *outcome = worker->outcome;
                collect(worker, status);
                *worker = workers->items[--workers->count];
                return outcome;
            }
    return NULL;
}

bool corpus_run(Corpus *corpus, CaseFinished *finished, void *context, Error *error) {
    signal(SIGCHLD, SIG_DFL); /* If it were inherited as ignored, wait() would give no status. */
    CaseOutcome *cases = corpus->cases.items;
    size_t count = corpus->cases.count, started = 0, reported = 0;
    bool *over = xcalloc(count + 1, sizeof *over), ok = true;
    Workers workers = {0};
    while (ok && reported < count) {
        while (started < count && workers.count < corpus->workers &&
               start(&workers, &cases[started], corpus, error))
            started++;
        if (!workers.count) /* with some running, a start that failed is tried again later */
            break;
        corpus->options.notifier->count_work("cases", started - workers.count, count);
        const CaseOutcome *outcome = await_one(&workers);
        ok = outcome || FAIL(error, "cannot wait for the cases: %s", strerror(errno));
        corpus->options.notifier->end_work();
        if (ok)
            over[outcome - cases] = true;
        while (over[reported])
            finished(context, &cases[reported++]);
    }
    free(over);
    vec_free(&workers);
    return reported == count;
}

size_t corpus_count(const Corpus *corpus, CaseStatus status) {
    size_t count = 0;
    VEC_EACH (outcome, &corpus->cases)
        count += outcome_status(outcome) == status;
    return count;
}

CaseStatus corpus_status(const Corpus *corpus) {
    CaseStatus worst = CASE_PASS;
    VEC_EACH (outcome, &corpus->cases)
        worst = MAX(worst, outcome_status(outcome));
    return worst == CASE_UPDATED ? CASE_PASS : worst;
}
