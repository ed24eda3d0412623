/* What the names of rotated logs say about their order. */
#pragma once

#include "core/base/slice.h"

/* From the oldest kind to the newest. */
typedef enum RotationKind {
    ROTATION_DATED,    /* log-20260301, log.20260301T100000 */
    ROTATION_NUMBERED, /* log.2, or manager.2.log */
    ROTATION_OLD,      /* Log.old */
    ROTATION_CURRENT,
} RotationKind;

/* The files of one log have the same stem and extension. A suffix such as .gz is part of neither.
 */
typedef struct Rotation {
    Slice stem, extension;
    RotationKind kind;
    bool number_inside; /* before the extension, where it may as well be a job's id */
    int64_t number;     /* for a date, days since 1970; 0 for the current file */
} Rotation;

Rotation rotation_of(const char *path);
bool rotations_related(const Rotation *a, const Rotation *b);
/* By log, and within one log the oldest first. */
int rotation_compare(const Rotation *a, const Rotation *b);
