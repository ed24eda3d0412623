/* Times as a file writes them, and times with their bounds.
 *
 * A stamp may lack its zone or its year, and the other files may reveal them later. So a parser
 * keeps such a stamp as a written time: its face, which is what the clock showed, with marks in its
 * top bits that say what it lacks. clocks.h turns it into UTC when the facts are joined. Any other
 * Time, NO_TIME and 0 included, is a written time that lacks nothing.
 *
 * Written times of one kind may be compared for order. Do not compare a local one with an absolute
 * one, or add a duration to it, since the clocks may have changed in between. Keep both parts. */
#pragma once

#include "core/model/event.h"

/* A time with its uncertainty, as in Event. */
typedef struct Stamp {
    Time time;
    int32_t early, late;
} Stamp;
#define NO_STAMP ((Stamp){NO_TIME, 0, 0})

/* How much later than a stamp of whole seconds the true time can be. */
enum { REST_OF_SECOND = 999 };

static inline Stamp stamp_of_seconds(Time time) {
    return (Stamp){time, 0, REST_OF_SECOND};
}
static inline bool is_dated(Stamp stamp) {
    return stamp.time != NO_TIME;
}
static inline Event event_at(EventKind kind, Stamp stamp, Ref ref) {
    return (Event){.time = stamp.time,
                   .early = stamp.early,
                   .late = stamp.late,
                   .ref = ref,
                   .kind = (uint8_t)kind};
}

/* A time, and the line that gives it. All zero is unknown. */
typedef struct Moment {
    Time time;
    int32_t early, late; /* as in Event */
    Ref ref;
} Moment;

static inline bool known(Moment moment) {
    return moment.ref.source != 0;
}

static inline Moment moment_of(Stamp stamp, Ref ref) {
    return stamp.time == NO_TIME ? (Moment){0} : (Moment){stamp.time, stamp.early, stamp.late, ref};
}

static inline Event event_of(EventKind kind, Moment moment) {
    return event_at(kind, (Stamp){moment.time, moment.early, moment.late}, moment.ref);
}
static inline Stamp stamp_of(Moment moment) {
    return known(moment) ? (Stamp){moment.time, moment.early, moment.late} : NO_STAMP;
}

enum WrittenMark {
    WRITTEN_LOCAL = 1,      /* It has no zone. */
    WRITTEN_NO_YEAR = 2,    /* Its face counts leap years from the file's first such stamp. */
    WRITTEN_HEADS_LINE = 4, /* The order of the lines can settle its repeated hour. */
    WRITTEN_AFTER_LINE = 8, /* It is a lease's expiry, and its face a duration from the event. */
};
/* This is far above any real time. */
#define WRITTEN_MARK_UNIT ((Time)1 << 56)

static inline Time written_time(Time face, int marks) {
    return face + marks * WRITTEN_MARK_UNIT;
}
static inline int written_marks(Time written) {
    if (written < WRITTEN_MARK_UNIT / 2 || written == FOREVER)
        return 0;
    return (int)((written + WRITTEN_MARK_UNIT / 2) / WRITTEN_MARK_UNIT);
}
static inline Time written_face(Time written) {
    return written - written_marks(written) * WRITTEN_MARK_UNIT;
}

/* Gives the year that puts the stamp in the twelve months that end at `limit`. */
int year_before(Civil civil, Time limit);
