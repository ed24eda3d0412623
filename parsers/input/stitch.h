/* Makes one record of the files that were read: in order, without repeats, and with a `gap` event
 * where some of it is missing. For the loader.
 *
 *     series_find_holes    what the files' names show
 *     pieces_of_file       each file's in-order events, as pieces that are in time order
 *     pieces_merge         all the pieces as one sequence, and the seams between them
 *     seams_find_holes     where the story does not carry over a seam
 *
 * A lone file in time order costs one look at each event's time. */
#pragma once

#include "parsers/input/format.h"
#include "parsers/input/rotation.h"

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
    size_t first_event, end_event; /* what it gave to load_emit_in_order */
    const char *last_words;        /* how it ends, if that is not with a newline; or NULL */
    Succession succession;
    const struct FileRecord *previous;
} FileRecord;

/* In the order of rotation_compare, which is the order of reading. */
typedef VEC(FileRecord) FileRecords;

FileRecords series_arrange(const Inputs *inputs);
/* What the names of two neighbours say, if `newer` may be a later rotation of `older`. */
bool series_follows(const FileRecord *older, const FileRecord *newer, Succession *succession);
/* Sets `succession`. */
void series_find_holes(FileRecords *files, History *history);
/* Marks the file before the hole as cut. For in-order events that waits for the merge, since a copy
 * may fill the hole. */
void series_report_hole(const FileRecord *newer, History *history);
/* After the families have finished: a gap for each hole in a log that no other source bridges. */
void series_emit_gaps(const FileRecords *files, Load *load);

typedef struct Piece {
    Event *events;
    size_t count;
    const FileRecord *file;
    bool begins_file;
} Piece;

typedef VEC(Piece) Pieces;

/* Reorders and restamps the file's events where they lie. */
void pieces_of_file(Load *load, const FileRecord *file, Pieces *pieces);
/* Equal for events that say the same, wherever they were read. */
uint64_t event_fingerprint(const Event *event);

/* Where one piece takes over from all those before it. */
typedef struct Seam {
    size_t index; /* of the first event after it */
    Time from;    /* the last record before it */
    Succession succession;
    const FileRecord *file; /* whose name shows the hole, or NULL */
    bool inferred;          /* a hole that only seams_find_holes saw */
} Seam;

typedef VEC(Seam) Seams;

void pieces_merge(Pieces *pieces, Events *merged, Seams *seams);
void seams_find_holes(Seams *seams, const Events *events, History *history);

/* All of the above but series_emit_gaps, on the events that the readers gave in order. */
void stitch_events(Load *load, FileRecords *files);
