/* One line of lsb.acct or lsb.events. logs.c splits it, and records.c reads what it says. */
#pragma once

#include "parsers/lsf/lsf.h"

/* Fields count from 0 here, and from 1 in LSF's manual. */
enum { TYPE, VERSION, EVENT_TIME, JOB_ID };

typedef struct Submission {
    Time time;
    Request request;
    Ref ref;
} Submission;

typedef struct Log {
    Batch *lsf;
    Reading *reading;
    VEC(Slice) fields;
    Stamp time;
    VEC(Submission) submissions;
    Map submission_of_job; /* index + 1, by the id without an array index */
} Log;

static inline Slice field(const Log *log, size_t index) {
    return index < log->fields.count ? log->fields.items[index] : SLICE("");
}

void lsf_read_record(Log *log);
