/* A scheduler that frees a booking by force never learns when the run's processes ended. A list of
 * processes shows it: those that came with the run, and before any other, are the run's. */
#include "parsers/nvidia/nvidia.h"

/* A process that appears this soon after a start, on a GPU that the run has to itself, is its own.
 * A later one probably is. */
#define CAME_WITH_THE_RUN MINUTE

/* This is one process on one GPU, from its first row to its last. */
typedef struct Process {
    Name gpu;
    const Row *first, *last;
    Time next_poll; /* Its file has a later row at this time, or else it is FOREVER. */
} Process;

typedef VEC(Process) Processes;

static Time next_poll_after(const Rows *rows, const Row *last) {
    for (const Row *row = last; row < rows->items + rows->count; row++) {
        if (row->ref.source != last->ref.source)
            break;
        if (row->at.time > last->at.time + SECOND / 2)
            return row->at.time;
    }
    return FOREVER;
}

static Processes list_processes(const Rows *rows, const Devices *devices) {
    Processes processes = {0};
    Map index_of_process = {0};
    VEC_EACH (row, rows) {
        const Device *device = &devices->items[row->device];
        if (!row->process || device->assumed)
            continue;
        uint32_t *slot = map_slot(&index_of_process, map_key(row->device, row->process));
        if (!*slot) {
            vec_push(&processes, (Process){device->key, row});
            *slot = (uint32_t)processes.count;
        }
        processes.items[*slot - 1].last = row;
    }
    VEC_EACH (process, &processes)
        process->next_poll = next_poll_after(rows, process->last);
    map_free(&index_of_process);
    return processes;
}

static bool is_same_run(const Event *a, const Event *b) {
    return a->job == b->job && a->run == b->run;
}

/* It gives the earliest time at which another run may have begun on the GPU after this one. */
static Time next_start_on(Reconciler *reconciler, const Event *start, Name gpu) {
    Time next = FOREVER;
    VEC_EACH (event, &reconciler->pending)
        if (event->kind == EVENT_ASSIGN && !is_same_run(event, start) &&

            names_list_has(reconciler->names, event->gpu, gpu) &&
            event_latest(event) >= event_earliest(start))
            next = MIN(next, event_earliest(event));
    return next;
}

/* It gives the run's process that was seen last, or NULL. */
static const Process *last_process(Reconciler *reconciler, const Processes *processes,
                                   const Event *start, const Process *last) {
    Duration skew = reconciler->policy->clock_skew;
    NAME_EACH (gpu, names_list(reconciler->names, start->gpu)) {
        Time alone_until = next_start_on(reconciler, start, *gpu);
        VEC_EACH (process, processes) {
            Time first = process->first->at.time;
            if (process->gpu == *gpu && first >= start->time - skew && first + skew < alone_until &&
                (!last || process->last->at.time > last->last->at.time))
                last = process;
        }
    }
    return last;
}

static void settle_end(Reconciler *reconciler, const Processes *processes, Event *end) {
    const Process *last = NULL;
    Time started = NO_TIME;
    VEC_EACH (start, &reconciler->pending) {
        if (start->kind != EVENT_ASSIGN || !is_same_run(start, end) ||
            !event_detail(start)->booking || event_detail(start)->shares ||
            start->flags & EVENT_ADMIN_ACCESS)
            continue;
        last = last_process(reconciler, processes, start, last);
        started = start->time;
    }
    if (!last || last->last->at.time <= started)
        return;
    Time seen = last->last->at.time;
    bool is_gone = last->next_poll != FOREVER;
    end->time = is_gone ? seen : MAX(end->time, seen);
    end->early = slack_of(end->time - seen);
    end->late = is_gone ? slack_of(last->next_poll - seen) : UNKNOWN_SLACK;
    end->flags |= EVENT_OTHER_CLOCK;
    if (last->first->at.time > started + CAME_WITH_THE_RUN)
        end->flags |= EVENT_DOUBT;
    Detail *detail = event_new_detail(end, reconciler->arena);
    detail_cite(detail, last->first->ref);
    detail_cite(detail, end->ref);
    end->ref = last->last->ref;
}

void nvidia_settle_ends(const Rows *rows, const Devices *devices, Reconciler *reconciler) {
    Processes processes = list_processes(rows, devices);
    NameTable is_booked = {0};
    VEC_EACH (event, &reconciler->pending)
        if (event->kind == EVENT_BOOK && processes.count)
            name_table_set(&is_booked, event->job, 1);
    VEC_EACH (event, &reconciler->pending)
        if ((event->kind == EVENT_END || event->kind == EVENT_REQUEUE) &&
            event->late == UNKNOWN_SLACK && name_table_get(&is_booked, event->job))
            settle_end(reconciler, &processes, event);
    vec_free(&is_booked);
    vec_free(&processes);
}
