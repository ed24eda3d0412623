/* Polled output of Slurm's sstat, which has a row for each running step and no time of its own.
 * steps.c reads the rows; parser.c adds up each job's steps, poll by poll, into samples. */
#pragma once

#include "parsers/input/fields.h"
#include "parsers/parser.h"

typedef enum Figure {
    FIGURE_MEM,
    FIGURE_VMEM,
    FIGURE_GPU_MEM,
    FIGURE_GPU_UTIL,
    FIGURE_CPU,
    FIGURE_TASK_MEM, /* the most that any one task has had */
    FIGURE_COUNT
} Figure;

/* One step in one poll. */
typedef struct StepRow {
    Name job, step;
    Stamp at;
    Ref ref;
    /* Over all of its tasks. NAN is not given; INFINITY is unreadable, and spoils the job's sum. */
    double figures[FIGURE_COUNT];
} StepRow;

typedef struct Sstat {
    VEC(StepRow) rows;
} Sstat;

extern const Format FORMAT_SSTAT;
