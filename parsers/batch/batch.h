/* Turns what a batch system's records show of its jobs into events. It names no scheduler.
 *
 * Readers add facts, in any order and with any repeats; batch_emit matches them into runs and emits
 * each job once. A run is known by its start. Its end is the recorded one; failing that it
 * is put where the run was last seen, with the bound that later records give.
 * Memory follows the facts; the cost is that of sorting them. */
#pragma once

#include "parsers/batch/hosts.h"
#include "parsers/parser.h"
#include "parsers/reconcile/run.h"

/* In the order in which facts of one moment are read. */
typedef enum FactKind {
    FACT_KNOWN,     /* the job existed at `at` */
    FACT_WAITING,   /* it was not running at `at` */
    FACT_RUNNING,   /* a run began at `start` */
    FACT_PLACED,    /* says more about the run that was going at `at` */
    FACT_REMARK,    /* only its caveat counts, and only if a run was going at `at` */
    FACT_RESIZING,  /* the run gave something back at `at`; a RESIZED should follow */
    FACT_RESIZED,   /* from `at` on, the run has only `placement` */
    FACT_RELEASED,  /* the run gave back `slots` at `at` */
    FACT_SUSPENDED, /* at `at` */
    FACT_RESUMED,
    FACT_STOPPING, /* ordered to stop at `at`; a waiting job ends there */
    FACT_REQUEUED, /* the run ended at `at`, and the job waits again */
    FACT_ENDED,    /* the run ended at `at`, and the job too unless it starts again */
    FACT_GONE,     /* the job was over at `at`; its run may have ended sooner */
} FactKind;

typedef enum Sharing { SHARING_UNKNOWN, SHARING_FORBIDDEN, SHARING_ALLOWED } Sharing;

/* The part of a run that a caveat is about. */
typedef enum CaveatScope {
    WHOLE_RUN,
    FROM_THEN,           /* from its fact's `at` on */
    UNLESS_START_LOGGED, /* all of it, unless a log has the start and so the later changes too */
} CaveatScope;

/* Why an overlap with a run may be innocent. It makes such findings suspected. */
typedef struct Caveat {
    const char *cause, *text;
    CaveatScope scope;
    const char *checks;    /* NULL is every kind of clash. */
    const char *imbalance; /* If set, the coverage is lowered too, with these words. */
} Caveat;

extern const Caveat UNKNOWN_RECORD;

#define UNKNOWN_DURATION ((Duration)-1)

/* Begin with fact_of; whatever is left alone is unknown. */
typedef struct JobFact {
    Name job;
    Name status;
    uint8_t kind, sharing;
    bool polled;         /* from a listing of the queue rather than a log */
    bool logged;         /* from a log that would also record this run's end */
    bool preempted;      /* with REQUEUED or ENDED */
    bool written_off;    /* with those: the scheduler gave the run up, and did not see it exit */
    bool ran;            /* with ENDED or GONE: the job had run, whether or not `start` is known */
    bool restarts;       /* with RUNNING: from a checkpoint, where the run before was */
    bool was_suspended;  /* with RESUMED: this record is written only after a suspension */
    bool keeps_gpus;     /* with SUSPENDED */
    bool counts_by_host; /* `placement` has what was allocated on each host, not what was asked */
    Name slots;          /* a list of NODE:SLOTS, where the scheduler gives them back one by one */
    uint32_t number;     /* of the run, where the scheduler counts them */
    Time submitted;
    Stamp start, at;        /* `at` is when `kind` happened */
    Time seen;              /* the run was still going then */
    Duration seen_after;    /* the join adds this to `seen`, which may be a local time */
    Time presumed;          /* and probably then */
    Duration wall_time;     /* it had run for this long, not counting suspensions */
    Duration limit;         /* on its running time; 0 is none */
    const Request *request; /* from batch_request */
    const Caveat *caveat;
    Placement placement;
    Ref ref;                /* the line that shows `kind` */
    Ref job_ref, start_ref; /* where these have lines of their own */
} JobFact;

typedef enum Metric { MEM_KB, VMEM_KB, GPU_MEM_KB, GPU_UTIL, CPU_S, WALLTIME_S } Metric;

/* The facts of one series or, after the join, of all. */
typedef struct Batch {
    Names *names;
    Series *series;
    /* These two are scratch space for hosts_add and gpu_list_add. Empty them before each run. */
    Hosts hosts;
    Text gpus;

    /* Readers may set these, for their own parser's `reconcile` to state the coverage by. */
    bool has_jobs;
    bool has_live_jobs; /* Some source lists jobs before they finish. */
    bool has_listing;   /* Some source is the listing that can name GPUs. */
    bool counts_gpus;   /* Some run has GPUs that its record does not name. */

    /* batch_emit sets these. */
    Time last_start;        /* It is NO_TIME if nothing ran. */
    uint64_t named_runs;    /* They name their GPUs. */
    uint64_t unnamed_runs;  /* They may have GPUs, and no source names them. */
    uint64_t unstated_runs; /* They name their GPUs, but do not say whether they share them. */

    /* The rest is for this folder alone. */
    VEC(struct StoredFact) facts;
    VEC(struct Sample) samples;
    VEC(struct Poll) polls;
    VEC(struct LogSpan) log_spans;
    VEC(struct ClusterName) clusters;
    VEC(Ref) empty_files;
    VEC(struct Imbalance) imbalances;
    Events events;
    VEC(Request *) requests;
    Map request_of_hash; /* index + 1 */
    bool fact_dropped;   /* The latest fact was malformed, so its samples go too. */
    Reconciler *reconciler;
    Sharing unstated;
    const JobFact *contradiction; /* The polls round this start rule it out. */
    VEC(struct RunSample) run_samples;
    VEC(const struct StoredFact *) course; /* These are the current run's facts, in time order. */
    size_t facts_before_file;
    uint32_t file_with_unknown; /* Its first record of an unknown type has been named. */
    struct MatchedJob *job;     /* This one is being emitted. */
    uint32_t last_number;       /* The current job id's latest run has this number. */
} Batch;

/* These are a Parser's functions, for a state that is a Batch. The join needs `may_take`. */
void *batch_create(Names *names, Series *series);
void batch_join(void *all_facts, void *facts, const Import *import);
void batch_destroy(void *state);

static inline JobFact fact_of(FactKind kind, Name job, Ref ref) {
    return (JobFact){.job = job,
                     .kind = (uint8_t)kind,
                     .submitted = NO_TIME,
                     .start = NO_STAMP,
                     .at = NO_STAMP,
                     .seen = NO_TIME,
                     .presumed = NO_TIME,
                     .wall_time = UNKNOWN_DURATION,
                     .ref = ref};
}

/* A copy that lasts as long as the history. Equal requests share one. */
const Request *batch_request(Batch *batch, const Request *request);
/* A fact without any time is counted as malformed. */
void batch_add_fact(Batch *batch, const JobFact *fact);
/* A reading for the latest fact's run; NAN is skipped. Without a time it is the run's closing
 * figure, which is used only if the run has no series. */
void batch_add_sample(Batch *batch, Metric metric, Stamp at, double value, double limit, Ref ref);

/* Begins a listing of the queue, to which the polled facts that follow belong. `at` may be
 * NO_STAMP: batch_end_poll then dates it by its content. */
void batch_begin_poll(Batch *batch, Stamp at, Ref ref);
/* Returns the fact that shows the latest moment in the listing, or NULL. */
const JobFact *batch_end_poll(Batch *batch);
/* Gives the latest of the fact's times, to which `seen_after` may still have to be added. */
Time fact_latest(const JobFact *fact);
/* Keeps an event that is about no run. Its detail belongs in the series' arena. */
void batch_add_event(Batch *batch, const Event *event);
/* One file logs the ends of all runs from `first` to `last`. */
void batch_add_log_span(Batch *batch, uint32_t source, Time first, Time last);

/* Names the first record of an unknown type in each file. Add a FACT_REMARK for its job too. */
void batch_warn_of_unknown(Batch *batch, Slice type, Ref ref);
/* The line names its cluster. Two names are refused. */
void batch_name_cluster(Batch *batch, Slice cluster, Ref ref);
/* Ends a log, which lowers the coverage if it gave no fact. */
void batch_end_log(Batch *batch, const Reading *reading);

/* Is for job ids of the form NUMBER.SERVER, before batch_emit. It may refuse the inputs. */
void batch_tell_servers_apart(Batch *batch, Reconciler *reconciler);
/* `unstated` is how the scheduler treats a job that does not say whether it shares its GPUs. */
void batch_emit(Batch *batch, Reconciler *reconciler, Sharing unstated);

/* Reports where the records do not add up. A check's reasons are printed in order, so this
 * comes after any advice that matters more. */
void batch_emit_balance(Batch *batch);
/* Says what the checks that need the nodes' sizes lack. `inventory` is what gives the nodes' sizes,
 * or NULL if the parser has read them. */
void batch_emit_size_advice(const Batch *batch, const char *inventory);
/* Says whether a native log gives the size of any node. */
bool batch_has_native_sizes(const Reconciler *reconciler);
/* Marks the preemption and preference checks as not checked. It also emits a gap at the start,
 * since no GPU is known to be free there. `scheduler` is its name, for people. */
void batch_emit_coverage(Reconciler *reconciler, const char *scheduler);
/* For sources that list a job only once it has finished. */
void batch_emit_finished_only(Reconciler *reconciler, const char *what_to_collect);
