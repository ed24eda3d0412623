/* nvidia-smi's CSV. parser.c reads its rows; match.c finds the scheduler's names for their GPUs. */
#pragma once

#include "parsers/input/fields.h"
#include "parsers/parser.h"

/* One GPU as one file names it. Each name may be absent. */
typedef struct Device {
    uint32_t source;
    Name host, index, uuid, bus;
    Name node, key; /* the scheduler's names, after nvidia_match_gpus; `node` may stay unknown */
    bool assumed;   /* nothing shows that the scheduler means this GPU by `key` */
} Device;

typedef VEC(Device) Devices;

typedef struct Row {
    Stamp at;
    Ref ref;
    uint32_t device;
    Name process; /* NO_NAME in a row about a whole GPU */
    double used_kb, total_kb, busy;
} Row;

typedef VEC(Row) Rows;

/* Reads the events that the other parsers have emitted. */
void nvidia_match_gpus(Devices *devices, Reconciler *reconciler);
/* Moves the ends that the scheduler never learned. `rows` are in the order of their files' lines.
 */
void nvidia_settle_ends(const Rows *rows, const Devices *devices, Reconciler *reconciler);
