#include "core/base/task.h"

#include "core/base/slice.h"

#include <sched.h>

enum { MOST_THREADS = 16, WORTH_A_THREAD = 1 << 15 };

int thread_count(void) {
    const char *setting = getenv("LEASETRACE_THREADS");
    int64_t count;
    cpu_set_t allowed;
    if (!setting || !slice_to_int(slice_of(setting), &count))
        count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return (int)MAX(MIN(count, MOST_THREADS), 1);
}

static void *run(void *started) {
    Task *task = started;
    task->work(task->context);
    return NULL;
}

bool task_try_start(Task *task, void (*work)(void *context), void *context) {
    *task = (Task){.work = work, .context = context};
    task->on_thread = thread_count() > 1 && pthread_create(&task->thread, NULL, run, task) == 0;
    return task->on_thread;
}

void task_start(Task *task, void (*work)(void *context), void *context) {
    if (!task_try_start(task, work, context))
        work(context);
}

void task_wait(Task *task) {
    if (task->on_thread)
        pthread_join(task->thread, NULL);
    task->on_thread = false;
}

typedef struct Half {
    RangeWork *work;
    void *context;
    size_t end;
} Half;

static void do_first_half(void *context) {
    const Half *half = context;
    half->work(half->context, 0, half->end);
}

void task_in_halves(size_t count, RangeWork *work, void *context) {
    Half half = {work, context, count / 2};
    Task task = {0};
    bool shared = count >= WORTH_A_THREAD && task_try_start(&task, do_first_half, &half);
    work(context, shared ? half.end : 0, count);
    task_wait(&task);
}
