/* How a Batch stores its facts and matches them into runs. It is for this folder alone. */
#pragma once

#include "parsers/batch/batch.h"

/* Two sources may stamp one start this far apart. */
#define SAME_START (5 * SECOND)

typedef struct StoredFact {
    JobFact fact;
    uint32_t poll;         /* index + 1, or 0 */
    uint32_t first_sample; /* its samples are consecutive */
    uint32_t sample_count;
} StoredFact;

typedef struct Sample {
    Stamp at;
    double value, limit;
    Ref ref;
    Metric metric;
} Sample;

/* Polls of one file are consecutive, in the order of its lines. */
typedef struct Poll {
    Stamp at;
    Ref ref;
    bool stamped;
    size_t first_fact, fact_count;
} Poll;

/* One file logs the ends of all runs in this period. */
typedef struct LogSpan {
    uint32_t source;
    Time first, last;
} LogSpan;

typedef struct ClusterName {
    Name name;
    Ref ref;
} ClusterName;

/* One way in which the records do not add up. */
typedef struct Imbalance {
    const char *what;
    Ref first;
    uint64_t count;
} Imbalance;

typedef struct RunSample {
    const Sample *sample;
    const char *path;
} RunSample;

/* One run, as its facts show it. */
typedef struct MatchedRun {
    const StoredFact *const *facts; /* in order; the first gives the start */
    size_t fact_count;
    Stamp start;
    const JobFact *started, *end, *placed, *asked, *stop;
    const StoredFact *last_seen, *first_poll, *last_poll;
    Time seen, presumed;
    Time over_by; /* FOREVER if nothing bounds it */
    Time exited;  /* This is the first exit on record, or FOREVER. A write-off is none. */
    Duration limit;
    uint32_t number;
    uint8_t sharing;
    bool logged;
} MatchedRun;

/* One use of a job id, from its submission to its end. */
typedef struct MatchedJob {
    Name id;
    const JobFact *submitted, *asked, *end;
    Time submit_time;
    VEC(MatchedRun) runs;
} MatchedJob;

static inline const char *batch_path(const Batch *batch, Ref ref) {
    return batch->reconciler->history->sources.items[ref.source - 1].path;
}

/* Claims about a run sort at its start, so they are together whatever else they say. */
Time fact_anchor(const JobFact *fact);
/* Sorts one job's facts for matching, and returns how many are left without the repeats. */
size_t batch_order_job(Batch *batch, StoredFact **facts, size_t count);
/* Fills `batch->course`, which the functions on a run below need. */
void batch_order_run(Batch *batch, const MatchedRun *run);

/* Emits `batch->job`. */
void matched_job_emit(Batch *batch);
/* In these, `end` is NO_STAMP for a run that is still going. */
void matched_run_emit_samples(Batch *batch, const MatchedRun *run, Stamp end);
void matched_run_emit_absences(Batch *batch, const MatchedRun *run, Stamp end);
/* Returns a fact that puts the run somewhere else, or NULL. That is `moved` below. */
const JobFact *matched_run_emit_leaves(Batch *batch, const MatchedRun *run, Stamp end);
void matched_run_emit_caveats(Batch *batch, const MatchedRun *run, const JobFact *moved);
/* Doubts the clashes that begin after the run was last seen. */
void matched_run_doubt_unseen_end(Batch *batch, const MatchedRun *run);
/* Doubts the current run's clashes that begin in the period, and returns the note's detail. */
Detail *batch_doubt_period(Batch *batch, const Caveat *caveat, Moment from, Time until);
/* Equal words must be the same pointer. */
void batch_count_imbalance(Batch *batch, const char *what, Ref ref);
void batch_count_unseen_start(Batch *batch, Ref end);
