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

/* Reads the events that the other parsers have emitted. */
void nvidia_match_gpus(Devices *devices, Reconciler *reconciler);
