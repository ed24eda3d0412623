/* A field of the cluster that depends on events which a snapshot leaves out needs a row here. */
#include "core/model/snapshot_marks.h"

typedef enum MarkType { MARK_BOOL, MARK_BYTE, MARK_32, MARK_64, MARK_NAME, MARK_REF } MarkType;

typedef struct Mark {
    const char *name;
    MarkType type;
    size_t place;
} Mark;

#define MARK(owner, field, type)                                                                   \
    { #owner "." #field, MARK_##type, offsetof(owner, field) }

static const Mark CLUSTER_MARKS[] = {
    MARK(Cluster, now, 64),
    MARK(Cluster, submissions, 32),
    MARK(Cluster, has_leases, BOOL),
    MARK(Cluster, incomplete, BOOL),
    MARK(Cluster, resumed_at, 64),
    MARK(Cluster, totals.jobs, 64),
    MARK(Cluster, totals.runs, 64),
    MARK(Cluster, totals.finished, 64),
    MARK(Cluster, totals.preemptions, 64),
    MARK(Cluster, totals.waits, 64),
    MARK(Cluster, totals.waited, 64),
    MARK(Cluster, totals.gpu_time_lost, 64),
    MARK(Cluster, totals.longest_wait, 64),
    {0},
};

static const Mark NODE_MARKS[] = {
    MARK(Node, free_since, 64),
    MARK(Node, declared_ref, REF),
    MARK(Node, unnamed_min, 64),
    MARK(Node, unnamed_max, 64),
    {0},
};

static const Mark GPU_MARKS[] = {
    MARK(Gpu, declared, BOOL),
    MARK(Gpu, seen_in_use, BOOL),
    MARK(Gpu, free_since, 64),
    MARK(Gpu, declared_ref, REF),
    MARK(Gpu, freed_ref, REF),
    MARK(Gpu, lease.present, BOOL),
    MARK(Gpu, lease.job, NAME),
    MARK(Gpu, lease.since, 64),
    MARK(Gpu, lease.expires, 64),
    MARK(Gpu, lease.ref, REF),
    MARK(Gpu, lease.job_stopped_at, 64),
    MARK(Gpu, lease.job_stopped_late, 32),
    MARK(Gpu, lease.job_stop_in_doubt, BOOL),
    MARK(Gpu, lease.job_stopped_ref, REF),
    MARK(Gpu, lease.stopped_run, 32),
    {0},
};

static const Mark JOB_MARKS[] = {
    MARK(Job, order, 32),        MARK(Job, last_run, 32),    MARK(Job, state, BYTE),
    MARK(Job, preempting, BOOL), MARK(Job, has_run, BOOL),   MARK(Job, since, 64),
    MARK(Job, since_ref, REF),   MARK(Job, submit_ref, REF), {0},
};

static const Mark RUN_MARKS[] = {
    MARK(Run, serial, 32),      MARK(Run, by_preemption, BOOL),
    MARK(Run, stopping, BOOL),  MARK(Run, preempted, BOOL),
    MARK(Run, suspended, BOOL), MARK(Run, preemptor, NAME),
    MARK(Run, start.run, 32),   {0},
};

static const Mark HOLD_MARKS[] = {
    MARK(Hold, leased_at, 64),
    MARK(Hold, renewed_at, 64),
    MARK(Hold, lease_expires, 64),
    MARK(Hold, lease_ref, REF),
    MARK(Hold, lease_lost_at, 64),
    MARK(Hold, lease_lost_ref, REF),
    MARK(Hold, released_by_owner, BOOL),
    MARK(Hold, foreign_lease, NAME),
    MARK(Hold, foreign_lease_ref, REF),
    MARK(Hold, start.run, 32),
    {0},
};

static const Mark STAY_MARKS[] = {
    MARK(NodeAllocation, unnamed_min, 32), MARK(NodeAllocation, unnamed_max, 32), {0}};

typedef void Visit(void *context, void *field, MarkType type);

static void visit_marks(void *owner, const Mark *marks, Visit *visit, void *context) {
    for (const Mark *mark = marks; mark->name; mark++)
        visit(context, (char *)owner + mark->place, mark->type);
}

static void visit_cluster(Cluster *cluster, Job *const *jobs, size_t job_count, Visit *visit,
                          void *context) {
    visit_marks(cluster, CLUSTER_MARKS, visit, context);
    VEC_EACH (node, &cluster->nodes)
        visit_marks(node, NODE_MARKS, visit, context);
    VEC_EACH (gpu, &cluster->gpus)
        visit_marks(gpu, GPU_MARKS, visit, context);
    for (size_t i = 0; i < job_count; i++)
        visit_marks(jobs[i], JOB_MARKS, visit, context);
    LIST_EACH (run, cluster->live_runs, next_live) {
        visit_marks(run, RUN_MARKS, visit, context);
        LIST_EACH (hold, run->holds, next_in_run)
            visit_marks(hold, HOLD_MARKS, visit, context);
        LIST_EACH (allocation, run->allocations, next_in_run)
            visit_marks(allocation, STAY_MARKS, visit, context);
    }
}

static void save(void *context, void *field, MarkType type) {
    Snapshot *snapshot = context;
    int64_t wide;
    if (type == MARK_NAME) {
        vec_push(&snapshot->names, *(Name *)field);
    } else if (type == MARK_REF) {
        vec_push(&snapshot->refs, *(Ref *)field);
    } else if (type == MARK_64) {
        memcpy(&wide, field, sizeof wide); /* it may be a double */
        vec_push(&snapshot->numbers, wide);
    } else {
        vec_push(&snapshot->numbers, type == MARK_32 ? *(uint32_t *)field : *(uint8_t *)field);
    }
}

void snapshot_save_marks(Snapshot *snapshot, Cluster *cluster, Job *const *jobs, size_t job_count) {
    visit_cluster(cluster, jobs, job_count, save, snapshot);
}

typedef struct Restoring {
    const Snapshot *snapshot;
    size_t numbers, names, refs; /* how many were asked for */
} Restoring;

static void restore_number(void *field, MarkType type, int64_t number) {
    if (type == MARK_64)
        memcpy(field, &number, sizeof number);
    else if (type == MARK_32)
        *(uint32_t *)field = (uint32_t)number;
    else
        *(uint8_t *)field = type == MARK_BOOL ? number != 0 : (uint8_t)number;
}

static void restore(void *context, void *field, MarkType type) {
    Restoring *at = context;
    const Snapshot *snapshot = at->snapshot;
    if (type == MARK_NAME) {
        if (at->names++ < snapshot->names.count)
            *(Name *)field = snapshot->names.items[at->names - 1];
    } else if (type == MARK_REF) {
        if (at->refs++ < snapshot->refs.count)
            *(Ref *)field = snapshot->refs.items[at->refs - 1];
    } else if (at->numbers++ < snapshot->numbers.count) {
        restore_number(field, type, snapshot->numbers.items[at->numbers - 1]);
    }
}

bool snapshot_restore_marks(const Snapshot *snapshot, Cluster *cluster) {
    Restoring at = {snapshot};
    visit_cluster(cluster, cluster->jobs.items, cluster->jobs.count, restore, &at);
    VEC_EACH (job, &cluster->jobs)
        if ((*job)->state > JOB_ENDED)
            return false;
    return at.numbers == snapshot->numbers.count && at.names == snapshot->names.count &&
           at.refs == snapshot->refs.count;
}

void snapshot_describe(Text *text) {
    static const Mark *const tables[] = {CLUSTER_MARKS, NODE_MARKS, GPU_MARKS, JOB_MARKS,
                                         RUN_MARKS,     HOLD_MARKS, STAY_MARKS};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const Mark *mark = tables[i]; mark->name; mark++)
            text_printf(text, " %s", mark->name);
}
