/* Makes one sequence of the events that logs gave in order: without repeats, and with a `gap` event
 * where some of it is missing. It is for the loader.
 *
 *     rotations_find_holes    what the files' names show
 *     segments_of_file        each file's events, as segments that are in time order
 *     segments_merge          all the segments as one sequence, and the boundaries between them
 *     boundaries_find_holes   where the jobs do not carry over a boundary
 *
 * A lone file in time order costs one look at each event's time. */
#pragma once

#include "parsers/input/rotation.h"
#include "parsers/reconcile/reconciler.h"

/* Sets `succession`. */
void rotations_find_holes(FileRecords *files, History *history);
/* Marks the file before the hole as cut. For in-order events that waits for the merge, since a copy
 * may fill the hole. */
void rotations_report_hole(const FileRecord *newer, History *history);
/* Once the parsers have reconciled, emits a gap for each hole in a log that no other source
 * bridges. */
void rotations_emit_gaps(const FileRecords *files, Reconciler *reconciler);

typedef struct Segment {
    Event *events;
    size_t count;
    const FileRecord *file;
    bool begins_file;
} Segment;

typedef VEC(Segment) Segments;

/* Reorders and restamps the file's events where they lie. */
void segments_of_file(Reconciler *reconciler, const FileRecord *file, Segments *segments);
/* Equal for events that say the same, wherever they were read. */
uint64_t event_fingerprint(const Event *event);

/* Where one segment takes over from all those before it. */
typedef struct FileBoundary {
    size_t index; /* of the first event after it */
    Time from;    /* the last record before it */
    Succession succession;
    const FileRecord *file; /* whose name shows the hole, or NULL */
    bool inferred;          /* a hole that only boundaries_find_holes saw */
} FileBoundary;

typedef VEC(FileBoundary) FileBoundaries;

void segments_merge(Segments *segments, Events *merged, FileBoundaries *boundaries);
void boundaries_find_holes(FileBoundaries *boundaries, const Events *events, History *history);

/* Does all of the above but rotations_emit_gaps, on the reconciler's `logged`. */
void logs_merge(Reconciler *reconciler, FileRecords *files);
