/* The corrected allocator is a queue, a lease table and the chooser. It has no clock and does no
 * I/O. Tell it each node, gpu, health, submit and end; after the last event of an instant, and at
 * the time that it asks for, let it decide. It answers with assign, lease, release and preempt
 * events. */
#pragma once

#include "core/allocator/chooser.h"

typedef struct Allocator Allocator;

/* `arena` takes the details of the events that it gives to `out`. */
Allocator *allocator_create(Names *names, Arena *arena, const Policy *policy, const Steps *steps,
                            EventSink out);
void allocator_destroy(Allocator *allocator);

void allocator_tell(Allocator *allocator, const Event *event);
/* It returns when it next has to decide even if nothing happens, or FOREVER. */
Time allocator_decide(Allocator *allocator, Time now);
