/* How a Batch stores its facts and matches them into runs. It is for this folder alone. */
#pragma once

#include "parsers/batch/batch.h"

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

typedef struct RunSample {
    const Sample *sample;
    const char *path;
} RunSample;

/* One run, as its facts show it. */
typedef struct MatchedRun {
    const StoredFact *const *facts; /* in order; the first gives the start */
    size_t fact_count;
    Stamp start;
    const JobFact *started, *end, *placed, *asked, *stop, *doubted;
    const StoredFact *last_seen, *first_poll, *last_poll;
    Time seen, presumed;
    Time over_by; /* FOREVER if nothing bounds it */
    Duration limit;
    uint32_t number;
    uint8_t sharing;
    bool logged, moved;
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

/* Emits `batch->job`. */
void matched_job_emit(Batch *batch);
/* Emits a run's samples, and its suspensions. */
void matched_run_emit_samples(Batch *batch, const MatchedRun *run, Stamp end);
void matched_run_emit_suspensions(Batch *batch, const MatchedRun *run, Stamp end);
void matched_run_emit_caveat(Batch *batch, const MatchedRun *run, const Caveat *caveat, Ref ref);
