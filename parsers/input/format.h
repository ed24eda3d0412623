/* What a parser is, and what the loader offers it.
 *
 * A family is one scheduler's formats, with one state. Its readers gather what each file claims;
 * `finish` reconciles those claims and emits neutral events. A folder parsers/NAME whose family.c
 * defines `const Parser parser_NAME` is found by the build.
 *
 * When the files reveal their zone or year, the whole load is run again with that knowledge, so a
 * parser converts each stamp as it reads it and keeps nothing outside its state. */
#pragma once

#include "core/base/lanes.h"
#include "core/base/page_warmer.h"
#include "parsers/input/load.h"
#include "parsers/input/reader.h"
#include "parsers/input/streaming.h"

typedef struct Load {
    History *history;
    Names *names;
    Arena *arena; /* the history's: for requests and details */
    const LoadOptions *options;
    const Policy *policy;
    Events emitted; /* by the family that is being finished */
    struct Clocks *clocks;
    Streaming streaming;
    PageWarmer events_warmer; /* for the history's, while files are read */
    bool failed;              /* under --strict; `error` says why */
    Error *error;
    struct Reading *reading; /* NULL once all files are read */
    struct Catalog *catalog; /* the format files in reach */
} Load;

enum { CACHED_HOUR_BITS = 8 };

typedef struct CachedHour {
    Lanes text; /* 2026-03-01T10: */
    Time start;
    int32_t late;
    bool even; /* the clocks do not change in it */
} CachedHour;

/* One file being read. */
typedef struct Reading {
    Load *load;
    const Input *input;
    const struct Format *format;
    Source *source;
    Ref ref;    /* the line that reading_line last gave */
    Slice rest; /* of the current block; at first, the head that `detect` saw */
    Reader *reader;
    Time last_stamp; /* of reading_log_time; NO_TIME at first */
    Time first_stamp;
    Slice line;           /* that reading_line last gave */
    uint32_t title_lines; /* see paste.h; those not yet passed over */
    bool after_rotation;  /* the file read just before is an older rotation, of this format */
    bool carries_on;      /* and by their names nothing is missing between the two */
    bool long_lines;      /* set by a parser that takes a whole document on one line, in pieces */
    Slice held;           /* of the block, after `rest` */
    CachedHour hours[1 << CACHED_HOUR_BITS]; /* for reading_plain_time */
} Reading;

typedef struct Format {
    const char *name;
    const char *summary; /* one line, for `leasetrace formats` */
    /* From 0 (no) to 100 (certain); the highest wins. `head` is the whole file or its first
     * 64 KiB to 1 MiB, and may begin with a shell prompt, a title or half a record. */
    int (*detect)(Slice head, const char *path);
    /* Returns false only through reading_refuse. */
    bool (*read)(void *state, Reading *reading);
} Format;

typedef struct Parser {
    const Format *const *formats; /* ends with NULL */
    void *(*create)(Load *load);  /* called before its first file; these three may be NULL */
    void (*finish)(void *state, Load *load);
    void (*destroy)(void *state);
    bool finishes_last; /* so that its `finish` can read the events of the others */
} Parser;

extern const Parser *const PARSERS[]; /* ends with NULL */

/* The next line, without its line end; valid until the next call. */
bool reading_line(Reading *reading, Slice *line);
/* What is left of the block, for a parser that splits it itself and adds its lines to `ref`. */
bool reading_block(Reading *reading, Slice *block);

/* Counts the current line as malformed, and shows the first few. A shell prompt, or a title above
 * the data, is not counted. */
PRINTF_LIKE(2) void reading_malformed(Reading *reading, const char *format, ...);
PRINTF_LIKE(3) void load_malformed(Load *load, Ref ref, const char *format, ...);
/* The file is of this format but cannot be used: say why, and on a second line what to collect. */
PRINTF_LIKE(2) bool reading_refuse(Reading *reading, const char *format, ...);

/* A time with its uncertainty, as in Event. */
typedef struct Stamp {
    Time time;
    int32_t early, late;
} Stamp;

#define NO_STAMP ((Stamp){NO_TIME, 0, 0})

/* A stamp anywhere in the file. It supplies the zone and year if they are lacking; in the repeated
 * hour of daylight saving the result spans both readings. `civil` must be valid. */
Stamp reading_time(Reading *reading, const Civil *civil);
/* A short cut to the same for a table's usual stamp, 2026-03-01T10:00:00. It may decline any. */
bool reading_plain_time(Reading *reading, Slice text, Stamp *stamp);
/* The stamp that heads a line of a log in time order; the order settles the repeated hour. */
Stamp reading_log_time(Reading *reading, const Civil *civil);
/* Gives the file this zone unless --tz gave it one. zone_load must know the name. */
void reading_default_zone(Reading *reading, const char *name);

static inline Stamp stamp_of_seconds(Time time) {
    return (Stamp){time, 0, 999};
}

static inline Event event_at(EventKind kind, Stamp stamp, Ref ref) {
    return (Event){.time = stamp.time,
                   .early = stamp.early,
                   .late = stamp.late,
                   .ref = ref,
                   .kind = (uint8_t)kind};
}

/* Says that the moment which `ref`'s file stamped `local` (as reading_time gave it) was truly
 * `utc`, to within a minute or two. It reveals the zone and year, or contradicts --tz. */
void load_clock_hint(Load *load, Ref ref, Time local, Time utc);

/* From `finish`, in any order: the loader sorts by time and kind. Give `run` on every event about a
 * run. Requests and details must be in `load->arena`. */
static inline void load_emit(Load *load, const Event *event) {
    vec_push(&load->emitted, *event);
}

/* Whether load_settle is of any use. */
static inline bool load_is_heard(const Load *load) {
    return load->streaming.listener;
}

/* From `finish`: a promise that only notes and coverage will still be emitted for times before this
 * one, so the checks can begin on the rest. It may remove those from `emitted`. A broken promise
 * costs a second load, not a wrong result. */
static inline void load_settle(Load *load, Time time) {
    streaming_settle(&load->streaming, load->history, &load->emitted, time);
}

/* From a reader whose lines are in the order in which things happened. */
static inline void load_emit_in_order(Load *load, const Event *event) {
    vec_push(&load->history->events, *event);
}

/* Emits a `coverage` event: `checks` is a list, `status` is "partial" or "not-checked". */
PRINTF_LIKE(5)
void load_limit(Load *load, const char *checks, const char *status, bool doubt, const char *format,
                ...);
