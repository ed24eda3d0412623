#include "case/record/poll_command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <unistd.h>

enum { MAX_OUTPUT = 512 << 20, BLOCK = 64 << 10 };

bool poller_open(Poller *poller, char *const *command, Duration timeout, Error *error) {
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t heard;
    sigemptyset(&heard);
    sigaddset(&heard, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    /* A signal that nohup or a shell set to be ignored stays ignored. */
    struct sigaction action;
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        if (sigaction(stops[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&heard, stops[i]);
    *poller =
        (Poller){command, timeout, .signals = signalfd(-1, &heard, SFD_NONBLOCK | SFD_CLOEXEC)};
    /* With these blocked, a file-size limit or a closed pipe is a failed write like any other. */
    sigaddset(&heard, SIGXFSZ);
    sigaddset(&heard, SIGPIPE);
    sigprocmask(SIG_BLOCK, &heard, &poller->former_mask);
    return poller->signals >= 0 || FAIL(error, "cannot wait for signals: %s", strerror(errno));
}

void poller_close(Poller *poller) {
    close(poller->signals);
}

/* Until the time, a signal, or something to read from `pipe`, which may be -1. */
static void await(Poller *poller, int pipe, Time until) {
    struct pollfd waited[] = {{poller->signals, POLLIN}, {pipe, POLLIN}};
    Duration left = until - steady_now();
    poll(waited, COUNT_OF(waited), (int)MIN(MAX(left, 0), HOUR));
    for (struct signalfd_siginfo signal; read(poller->signals, &signal, sizeof signal) > 0;)
        poller->stopped = poller->stopped || signal.ssi_signo != SIGCHLD;
}

void poller_sleep(Poller *poller, Time until) {
    do
        await(poller, -1, until);
    while (!poller->stopped && steady_now() < until);
}

/* It gets a process group of its own, so that a hung wrapper goes with its children. */
static int spawn(Poller *poller, int output) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &poller->former_mask);
    pid_t child = 0;
    int failure =
        posix_spawnp(&child, poller->command[0], &files, &attributes, poller->command, environ);
    poller->child = failure ? 0 : child;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

static bool reap(Poller *poller, int *status) {
    if (poller->child && waitpid(poller->child, status, WNOHANG) != 0)
        poller->child = 0;
    return !poller->child;
}

/* Takes what the pipe holds now, which is at most its capacity. False once it is closed. */
static bool drain(int pipe, Text *output) {
    size_t room = (size_t)MAX(fcntl(pipe, F_GETPIPE_SZ), BLOCK);
    vec_reserve(output, output->count + room);
    ssize_t got = read(pipe, output->items + output->count, room);
    output->count += got > 0 ? (size_t)got : 0;
    return got != 0;
}

/* The end is the command's exit and not the pipe's, which a daemon that it started may keep open.
 */
static bool gather(Poller *poller, int pipe, Text *output, int *status, Error *why) {
    Time deadline = steady_now() + poller->timeout;
    for (bool open = true;;) {
        bool exited = reap(poller, status);
        open = open && drain(pipe, output);
        if (exited)
            return true;
        if (output->count > MAX_OUTPUT)
            return FAIL(why, "it printed more than %d MiB", MAX_OUTPUT >> 20);
        if (poller->stopped || steady_now() >= deadline)
            return FAIL(why, "it did not finish in %s", duration_readable(poller->timeout).text);
        await(poller, open ? pipe : -1, deadline);
    }
}

/* A process that is stuck in a driver outlasts SIGKILL, so the wait for it is short. */
static void kill_child(Poller *poller) {
    int status;
    kill(-poller->child, SIGKILL);
    for (Time until = steady_now() + SECOND; !reap(poller, &status) && steady_now() < until;)
        await(poller, -1, until);
}

static bool check_exit(int status, Error *why) {
    if (WIFSIGNALED(status))
        return FAIL(why, "it was ended by signal %d", WTERMSIG(status));
    return WEXITSTATUS(status) == 0 || FAIL(why, "it exited with status %d", WEXITSTATUS(status));
}

PollResult poller_run(Poller *poller, Text *output, Error *why) {
    int ends[2], status = 0;
    output->count = 0;
    if (!reap(poller, &status)) {
        error_set(why, "its last run, process %d, was killed and has still not gone",
                  poller->child);
        return POLL_FAILED;
    }
    if (pipe2(ends, O_CLOEXEC) != 0) {
        error_set(why, "%s", strerror(errno));
        return POLL_CANNOT_START;
    }
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    int failure = spawn(poller, ends[1]);
    close(ends[1]);
    if (failure) {
        error_set(why, "%s", strerror(failure));
        close(ends[0]);
        return POLL_CANNOT_START;
    }
    bool good = gather(poller, ends[0], output, &status, why) && check_exit(status, why);
    if (poller->child)
        kill_child(poller);
    close(ends[0]);
    return good ? POLL_GOOD : POLL_FAILED;
}
