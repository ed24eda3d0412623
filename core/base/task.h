/* Work on other threads. With one processor, or LEASETRACE_THREADS=1, it runs on the caller's.
 * Results must be the same either way. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct Task {
    void (*work)(void *context);
    void *context;
    pthread_t thread;
    bool on_thread;
} Task;

/* At least 1. */
int thread_count(void);

/* False, with nothing done, if there is no thread to be had. */
bool task_try_start(Task *task, void (*work)(void *context), void *context);
/* Starts the work, or failing that does it before returning. */
void task_start(Task *task, void (*work)(void *context), void *context);
/* Follows either. */
void task_wait(Task *task);

/* Calls `work` for each number below `count`, lowest first, on whichever of `workers` threads is
 * free. The caller's thread is worker 0. */
typedef void ItemWork(void *context, size_t worker, size_t item);
void task_for_each(size_t count, size_t workers, ItemWork *work, void *context);
