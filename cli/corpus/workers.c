/* A process for each case. It leaves its outcome and its standard error in files in memory. */
#include "cli/corpus/corpus.h"
#include "cli/progress.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Worker {
    pid_t pid;
    int result, complaints; /* descriptors */
    CaseOutcome *outcome;
} Worker;

typedef VEC(Worker) Workers;

/* Ends with its parent, and an external allocator ends with it. */
_Noreturn static void work(const Worker *worker, const Invocation *invocation, pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    FILE *result = fdopen(worker->result, "w");
    if (getppid() != parent || !result || dup2(worker->complaints, STDERR_FILENO) < 0)
        _exit(EXIT_ERROR);
    case_run(worker->outcome, invocation);
    outcome_pack(worker->outcome, result);
    exit(fclose(result) == 0 ? 0 : EXIT_ERROR);
}

static bool start(Workers *workers, CaseOutcome *outcome, const Invocation *invocation,
                  Error *error) {
    Worker worker = {-1, memfd_create("result", MFD_CLOEXEC),
                     memfd_create("complaints", MFD_CLOEXEC), outcome};
    pid_t parent = getpid();
    fflush(NULL);
    if (worker.result >= 0 && worker.complaints >= 0)
        worker.pid = fork();
    if (worker.pid == 0)
        work(&worker, invocation, parent);
    if (worker.pid > 0) {
        vec_push(workers, worker);
        return true;
    }
    error_set(error, "cannot start a process for %s: %s", outcome->folder, strerror(errno));
    if (worker.result >= 0)
        close(worker.result);
    if (worker.complaints >= 0)
        close(worker.complaints);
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
    take_text(&worker->outcome->warnings, worker->complaints);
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

bool corpus_run_cases(CorpusReport *report, const Invocation *invocation, size_t most,
                      void (*finished)(const CorpusReport *report, const CaseOutcome *outcome,
                                       const Invocation *invocation),
                      Error *error) {
    signal(SIGCHLD, SIG_DFL); /* if it is inherited as ignored, wait() tells nothing */
    CaseOutcome *cases = report->cases.items;
    size_t count = report->cases.count, started = 0, told = 0;
    bool *over = xcalloc(count + 1, sizeof *over), ok = true;
    Workers workers = {0};
    while (ok && told < count) {
        while (started < count && workers.count < most &&
               start(&workers, &cases[started], invocation, error))
            started++;
        if (!workers.count) /* with some running, a start that failed is tried again later */
            break;
        progress_count("cases", started - workers.count, count);
        const CaseOutcome *outcome = await_one(&workers);
        ok = outcome || FAIL(error, "cannot wait for the cases: %s", strerror(errno));
        progress_end();
        if (ok)
            over[outcome - cases] = true;
        while (over[told])
            finished(report, &cases[told++], invocation);
    }
    free(over);
    vec_free(&workers);
    return told == count;
}
