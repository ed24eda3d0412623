/* Work on a second thread. With one processor, or LEASETRACE_THREADS=1, it runs on the caller's.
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

/* Calls `work` for each half of the numbers below `count`, on two threads if they are many. */
typedef void RangeWork(void *context, size_t first, size_t end);
void task_in_halves(size_t count, RangeWork *work, void *context);
