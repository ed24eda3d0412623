/* Turns a Site's claims into events: first the clocks and the nodes, then each job in turn, and
 * last what needs all of the jobs. Memory follows the claims, and so does the cost. */
#pragma once

#include "parsers/reconcile/run.h"
#include "parsers/slurm/values.h"

/* Two sources that put a fact this close together mean the same fact. */
#define SAME_MOMENT (2 * SECOND)

static inline bool is_near(Time a, Time b) {
    return llabs(a - b) <= SAME_MOMENT;
}

/* Chains through Site.marks and Site.records, by job. Entries are an index plus 1. */
typedef struct JobIndex {
    VEC(Name) jobs; /* in order of id */
    NameTable first_mark, first_record;
    uint32_t *next_mark, *next_record;
} JobIndex;

#define MARKS_EACH(mark, work, job)                                                                \
    for (Mark *mark = mark_numbered(work, name_table_get(&(work)->index.first_mark, job)); mark;   \
         mark = mark_numbered(work, (work)->index.next_mark[mark - (work)->site->marks.items]))

#define RECORDS_EACH(record, work, job)                                                            \
    for (Record *record = record_numbered(work, name_table_get(&(work)->index.first_record, job)); \
         record; record = record_numbered(                                                         \
                     work, (work)->index.next_record[record - (work)->site->records.items]))

/* A run on a watched node. NO_GPU stands for any of its GPUs. */
typedef struct Visit {
    NodeId node;
    int32_t index;
    Time start, end; /* `end` is the latest that it can be */
} Visit;

/* A run that no source shows to have ended, on one of its nodes or GPUs. */
typedef struct OpenRun {
    Name job;
    uint32_t number;
    NodeId node;
    int32_t index;
    Moment seen;
} OpenRun;

/* One node of a run that left its nodes at different times. */
typedef struct Straggler {
    size_t end; /* the run's last event, in Reconciler.emitted */
    NodeId node;
    Moment left; /* unknown if the node does not say */
} Straggler;

/* The nodes that some constraints leave. */
typedef struct Places {
    Name partition, features, pinned, excluded;
    Name list;   /* NO_NAME if that is all of them, or none */
    bool unsure; /* some constraint could not be evaluated */
} Places;

typedef struct Work {
    Site *site;
    Reconciler *reconciler;
    Names *names;
    JobIndex index;
    Duration kill_wait;
    VEC(NodeId) node_order; /* by name */
    VEC(Visit) visits;
    VEC(OpenRun) open_runs;
    VEC(Straggler) stragglers;
    VEC(Places) places;
    Map places_of_hash;

    Map type_of_gpu;
    Name statuses[PHASE_LOST + 1];
    Moment last_seen;     /* of any run that is still open */
    uint64_t blind_stops; /* GPU runs that were stopped, with no word on when they were gone */
    uint64_t runs;
    Text text;
} Work;

static inline Mark *mark_numbered(const Work *work, uint32_t entry) {
    return entry ? &work->site->marks.items[entry - 1] : NULL;
}

static inline Record *record_numbered(const Work *work, uint32_t entry) {
    return entry ? &work->site->records.items[entry - 1] : NULL;
}

static inline SlurmNode *node_at(const Work *work, NodeId id) {
    return &work->site->nodes.items[id];
}

/* What results call the node. */
static inline Name host_name(const Work *work, NodeId id) {
    return node_at(work, node_at(work, id)->host)->name;
}

/* reconcile.c */
void slurm_reconcile(void *facts, Reconciler *reconciler);
/* Emits a note, and returns it until the next event. `checks` may be NULL. */
PRINTF_LIKE(5)
Event *slurm_note(Work *work, Moment at, const char *checks, const char *cause, const char *format,
                  ...);
/* Of an event that slurm_note gave. */
Detail *slurm_note_detail(Event *note);

/* job_index.c */
void slurm_index_jobs(Work *work);
void slurm_index_free(JobIndex *index);

/* node_logs.c: finds out whose log each slurmd log is. */
void slurm_name_node_logs(Work *work);
/* clocks.c */
void slurm_compare_clocks(void *facts, Reconciler *reconciler);
/* Brings every source to the controller's clock. */
void slurm_align_clocks(Work *work);

/* inventory.c */
void slurm_inventory_prepare(Work *work);
SlurmGpu *slurm_gpu(Work *work, NodeId id, int32_t index);
/* The same, but a GPU that two node names offer is one, and has its `key`. */
SlurmGpu *slurm_physical_gpu(Work *work, NodeId id, int32_t index);
/* inventory_events.c */
void slurm_inventory_emit(Work *work);

/* outages.c */
void slurm_outages_prepare(Work *work);
/* The first time in [from, until] that the node was set DOWN, or NULL. */
const Outage *slurm_down_between(const Work *work, NodeId id, Time from, Time until);
/* These three need `visits` in order of node and start. */
void slurm_outages_emit(Work *work);
void slurm_leaks_emit(Work *work);
void slurm_settle_stragglers(Work *work);
/* The node's first visit that starts after `time`, or NULL. */
const Visit *slurm_visit_after(const Work *work, NodeId node, Time time);

/* places.c */
Places slurm_places(Work *work, Name partition, Name features, Name pinned, Name excluded);
const Partition *slurm_partition(const Site *site, Name name);
