/* The queue has the waiting jobs, in the order in which to try them: by priority, then by
 * submission. Jobs with the same hard constraints form a shape. When a shape's first job cannot
 * start, none of its others can, so the shape sleeps until something that it could use is freed,
 * and is then tried only there. A decision so costs the number of shapes, not the length of the
 * queue. */
#pragma once

#include "core/allocator/chooser.h"
#include "core/base/heap.h"

/* All zero but `fit` is empty. */
typedef struct Queue {
    Fit *fit;
    Names shape_names; /* a shape's constraints, interned as bytes to number it */
    VEC(struct Shape) shapes;
    VEC(uint32_t) asleep;
    Heap awake;
    NameTable ticket_of_job; /* an entry with an older ticket is stale */
    uint32_t tickets, current;
    Scope freed; /* since the last round ended */
} Queue;

/* It adds the job, or moves it after its request changed. It leaves by no longer waiting. */
void queue_add(Queue *queue, const Job *job);
/* It tells that a GPU, or with NO_INDEX only room on the node, may have become available. */
void queue_offer(Queue *queue, uint32_t node, uint32_t gpu);
/* It returns the next job worth trying and where, or NULL, which ends the round. The caller either
 * starts the job or calls queue_refuse. */
const Job *queue_next(Queue *queue, const Scope **scope);
void queue_refuse(Queue *queue);
void queue_free(Queue *queue);
