/* The parts of the reconciler, for the files of this folder alone. */
#pragma once

#include "parsers/batch/batch.h"

typedef struct Entry {
    Claim claim;
    uint32_t poll;         /* index + 1, or 0 */
    uint32_t first_sample; /* its samples are consecutive */
    uint32_t sample_count;
} Entry;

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
    size_t first_entry, entry_count;
} Poll;

typedef struct Cover {
    uint32_t source;
    Time first, last;
} Cover;

typedef struct RunSample {
    const Sample *sample;
    const char *path;
} RunSample;

/* One run, as its claims show it. */
typedef struct Attempt {
    const Entry *const *entries; /* in order; the first gives the start */
    size_t entry_count;
    Stamp start;
    const Claim *started, *end, *placed, *asked, *stop, *doubted;
    const Entry *last_seen, *first_poll, *last_poll;
    Time seen, presumed;
    Time over_by; /* FOREVER if nothing bounds it */
    Duration limit;
    uint32_t number;
    uint8_t sharing;
    bool logged, moved;
} Attempt;

/* One use of a job id, from its submission to its end. */
typedef struct Life {
    Name job;
    const Claim *submitted, *asked, *end;
    Time submit_time;
    VEC(Attempt) attempts;
} Life;

struct Runs {
    Series *series;
    Reconciler *reconciler;
    Sharing unstated;
    VEC(Entry) entries;
    VEC(Sample) samples;
    VEC(Poll) polls;
    VEC(Cover) covers;
    Events events;
    VEC(Request *) requests;
    Map request_of_hash; /* index + 1 */
    bool claim_dropped;  /* the latest one, so its samples go too */
    RunsSummary summary;
    const Claim *contradiction; /* a start that the polls round it rule out */
    VEC(RunSample) run_samples;
    Life life;
    uint32_t last_number; /* of the current job id's runs */
};

static inline const char *runs_path(const Runs *runs, Ref ref) {
    return runs->reconciler->history->sources.items[ref.source - 1].path;
}

/* Emits `runs->life`. */
void life_emit(Runs *runs);
/* Emits a run's samples, and its suspensions. */
void attempt_emit_samples(Runs *runs, const Attempt *attempt, Stamp end);
void attempt_emit_suspensions(Runs *runs, const Attempt *attempt, Stamp end);
void attempt_emit_caveat(Runs *runs, const Attempt *attempt, const Caveat *caveat, Ref ref);
