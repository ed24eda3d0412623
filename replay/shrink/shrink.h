/* Cuts an incident down to a small history that still has the fault, as a corpus case. */
#pragma once

#include "case/case.h"
#include "replay/engine/replay.h"

/* In the order in which they are tried. */
typedef enum ShrinkMethod { SHRUNK_BY_ALLOCATOR, SHRUNK_BY_DEFECTS, SHRUNK_BY_CUT } ShrinkMethod;

/* Set the first three fields; the rest start as zero. The events point into the original case. */
typedef struct Shrunk {
    const Case *original;   /* with all its events and findings */
    const Finding *finding; /* NULL where the fault is that a job never finishes */
    ReplayOptions options;  /* the user's allocator, or the defects that the user named */
    ShrinkMethod method;
    DefectSet defects; /* those that were enabled, with SHRUNK_BY_DEFECTS */
    bool reproduced;   /* if not, there are no events */
    Events events;
    uint64_t attempts;
    uint64_t failures; /* attempts on which the user's allocator broke down */
    Case written;      /* the events as they were read back, once shrunk_write_case_yaml has */
    bool has_policy;   /* the case has a policy.yaml */
    Workload workload;
    Arena arena;
} Shrunk;

/* Fails only if the user's allocator does. shrunk_free must follow either way. */
bool shrink(Shrunk *shrunk, Error *error);
/* The same for a replay of that workload that failed. It needs only `original` and `options` set,
 * and keeps the first proven finding or else a lost job. It leaves `reproduced` false if the replay
 * failed for another reason. */
bool shrink_failed_replay(Shrunk *shrunk, const Workload *workload, const Replay *replay,
                          Error *error);
/* Writes FOLDER/case.yaml, after the caller has written the events to `log`. What the case expects
 * comes from that file, so it is what any later reader will find. */
bool shrunk_write_case_yaml(Shrunk *shrunk, const char *folder, const char *log, Error *error);
/* Appends the method in words. */
void shrunk_describe_method(Text *text, const Shrunk *shrunk);
void shrunk_free(Shrunk *shrunk);

/* The rest is for this folder alone. */

/* It says whether a finding has the wanted one's check and cause, and is no less sure. */
bool shows_same_fault(const Names *names, const CheckResult *checked, const Finding *wanted);

/* Replays ever smaller parts of the workload, down to one from which no job and no GPU can be taken
 * without losing the fault. */
bool shrink_workload(Shrunk *shrunk, const ReplayOptions *options, Error *error);
/* Drops jobs and other events from the record itself, for as long as this very finding stays and no
 * new one appears. */
void shrink_record(Shrunk *shrunk);
