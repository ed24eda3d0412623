#include "core/base/task.h"

#include "core/base/slice.h"

#include <sched.h>

enum { MOST_THREADS = 16 };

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

typedef struct WorkList {
    ItemWork *work;
    void *context;
    size_t count;
    _Atomic size_t next_item, next_worker;
} WorkList;

static void work_through(WorkList *list, size_t worker) {
    for (size_t item; (item = list->next_item++) < list->count;)
        list->work(list->context, worker, item);
}

static void help(void *context) {
    WorkList *list = context;
    work_through(list, list->next_worker++);
}

void task_for_each(size_t count, size_t workers, ItemWork *work, void *context) {
    WorkList list = {work, context, count, 0, 1};
    Task helpers[MOST_THREADS] = {0};
    workers = MIN(workers, MOST_THREADS);
    for (size_t i = 1; i < workers; i++)
        task_try_start(&helpers[i], help, &list);
    work_through(&list, 0);
    for (size_t i = 1; i < workers; i++)
        task_wait(&helpers[i]);
}
