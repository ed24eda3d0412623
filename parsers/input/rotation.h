/* What the names of rotated logs say about their order. */
#pragma once

#include "parsers/input/input.h"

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

typedef enum Succession {
    SUCCESSION_UNKNOWN,
    SUCCESSION_DIRECT, /* by name, it is the next rotation after `previous` */
    SUCCESSION_HOLE,   /* records are missing between `previous` and it */
} Succession;

/* What reading one file showed. */
typedef struct FileRecord {
    uint32_t source;
    const char *path;
    Rotation name;
    Time first, last;              /* if it is a log, its earliest and latest stamp; or NO_TIME */
    size_t first_event, end_event; /* what it gave to rotations_log */
    const char *last_words;        /* how it ends, if that is not with a newline; or NULL */
    Succession succession;
    const struct FileRecord *previous;
} FileRecord;

/* In the order of rotation_compare, which is the order of reading. */
typedef VEC(FileRecord) FileRecords;

FileRecords rotations_arrange(const Inputs *inputs);
/* Says whether `newer`, which is read next, may be a later rotation of `older`. */
bool rotation_follows(const FileRecord *older, const FileRecord *newer);
/* `period` is the days from one dated rotation to the next, or 0 if that is unknown. */
Succession succession_by_name(const FileRecord *older, const FileRecord *newer, int64_t period);
