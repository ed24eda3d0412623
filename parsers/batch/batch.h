/* Turns what a batch system's records claim about its jobs into events. It names no scheduler.
 *
 * Readers add claims, in any order and with any repeats; runs_emit groups them into runs and tells
 * each job's story once. A run is known by its start. Its end is the recorded one; failing that it
 * is put where the run was last seen, with the bound that later records give.
 * Memory follows the claims; the cost is that of sorting them. */
#pragma once

#include "core/base/text.h"
#include "parsers/parser.h"
#include "parsers/reconcile/run.h"

/* In the order in which claims of one moment are read. */
typedef enum ClaimKind {
    CLAIM_KNOWN,     /* the job existed at `at` */
    CLAIM_WAITING,   /* it was not running at `at` */
    CLAIM_RUNNING,   /* a run began at `start` */
    CLAIM_PLACED,    /* says more about the run that was going at `at` */
    CLAIM_SUSPENDED, /* at `at` */
    CLAIM_RESUMED,
    CLAIM_STOPPING, /* told to stop at `at`; a waiting job ends there */
    CLAIM_REQUEUED, /* the run ended at `at`, and the job waits again */
    CLAIM_ENDED,    /* the run ended at `at`, and the job too unless it starts again */
    CLAIM_GONE,     /* the job was over at `at`; its run may have ended sooner */
} ClaimKind;

typedef enum Sharing { SHARING_UNKNOWN, SHARING_FORBIDDEN, SHARING_ALLOWED } Sharing;

/* Why an overlap with a run may be innocent. It makes such findings suspected. */
typedef struct Caveat {
    const char *cause, *text;
} Caveat;

/* Begin with claim_of; whatever is left alone is unknown. */
typedef struct Claim {
    Name job;
    Name status;
    uint8_t kind, sharing;
    bool polled;     /* from a listing of the queue rather than a log */
    bool logged;     /* from a log that would also record this run's end */
    bool preempted;  /* with REQUEUED or ENDED */
    uint32_t number; /* of the run, where the scheduler counts them */
    Time submitted;
    Stamp start, at;
    Time seen;              /* the run was still going then */
    Duration seen_after;    /* the join adds this to `seen`, which may be a local time */
    Time presumed;          /* and probably then */
    Duration limit;         /* on its running time; 0 is none */
    const Request *request; /* from runs_request */
    const Caveat *caveat;
    Placement placement;
    Ref ref;                /* the line that shows `kind` */
    Ref job_ref, start_ref; /* where these have lines of their own */
} Claim;

typedef enum Metric { MEM_KB, VMEM_KB, GPU_MEM_KB, GPU_UTIL, CPU_S, WALLTIME_S } Metric;

typedef struct Runs Runs;

/* `unstated` is how the scheduler treats a job that does not say whether it shares its GPUs. */
Runs *runs_create(Series *series, Sharing unstated);
/* As Parser.join, but only with `may_take`. */
void runs_join(Runs *all, Runs *part, const Import *import);
void runs_destroy(Runs *runs);

static inline Claim claim_of(ClaimKind kind, Name job, Ref ref) {
    return (Claim){.job = job,
                   .kind = (uint8_t)kind,
                   .submitted = NO_TIME,
                   .start = NO_STAMP,
                   .at = NO_STAMP,
                   .seen = NO_TIME,
                   .presumed = NO_TIME,
                   .ref = ref};
}

/* A copy that lasts as long as the history. Equal requests share one. */
const Request *runs_request(Runs *runs, const Request *request);
/* A claim without any time is counted as malformed. */
void runs_claim(Runs *runs, const Claim *claim);
/* A reading for the latest claim's run; NAN is passed over. Without a time it is the run's closing
 * figure, which is used only if the run has no series. */
void runs_sample(Runs *runs, Metric metric, Stamp at, double value, double limit, Ref ref);

/* Begins a listing of the queue, to which the polled claims that follow belong. `at` may be
 * NO_STAMP: runs_end_poll then dates it by its content. */
void runs_begin_poll(Runs *runs, Stamp at, Ref ref);
/* Returns the claim that shows the latest moment in the listing, or NULL. */
const Claim *runs_end_poll(Runs *runs);
/* Gives the latest of the claim's times, to which `seen_after` may still have to be added. */
Time claim_latest(const Claim *claim);
/* Keeps an event that is about no run. Its detail belongs in the series' arena. */
void runs_keep_event(Runs *runs, const Event *event);
/* One file logs the ends of all runs from `first` to `last`. */
void runs_cover(Runs *runs, uint32_t source, Time first, Time last);

typedef struct RunsSummary {
    Time last_start;   /* NO_TIME if nothing ran */
    uint64_t named;    /* runs that name their GPUs */
    uint64_t unstated; /* those of them that do not say whether they share them */
} RunsSummary;

RunsSummary runs_emit(Runs *runs, Reconciler *reconciler);

/* Says which checks need what batch systems do not record. `scheduler` is its name, for people. */
void runs_state_limits(Reconciler *reconciler, const char *scheduler);
/* For sources that list a job only once it has finished. */
void runs_state_finished_only(Reconciler *reconciler, const char *what_to_collect);
