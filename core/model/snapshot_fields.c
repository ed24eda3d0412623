/* A field of the cluster that depends on events which a snapshot leaves out needs a row here. */
#include "core/model/snapshot_fields.h"

typedef enum FieldType {
    FIELD_BOOL,
    FIELD_BYTE,
    FIELD_32,
    FIELD_64,
    FIELD_NAME,
    FIELD_REF
} FieldType;

typedef struct SavedField {
    const char *name;
    FieldType type;
    size_t place;
} SavedField;

#define FIELD(owner, field, type)                                                                  \
    { #owner "." #field, FIELD_##type, offsetof(owner, field) }

static const SavedField CLUSTER_FIELDS[] = {
    FIELD(Cluster, now, 64),
    FIELD(Cluster, submissions, 32),
    FIELD(Cluster, has_leases, BOOL),
    FIELD(Cluster, has_share_leases, BOOL),
    FIELD(Cluster, has_bookings, BOOL),
    FIELD(Cluster, incomplete, BOOL),
    FIELD(Cluster, resumed_at, 64),
    FIELD(Cluster, totals.jobs, 64),
    FIELD(Cluster, totals.runs, 64),
    FIELD(Cluster, totals.finished, 64),
    FIELD(Cluster, totals.preemptions, 64),
    FIELD(Cluster, totals.waits, 64),
    FIELD(Cluster, totals.waited, 64),
    FIELD(Cluster, totals.gpu_time_lost, 64),
    FIELD(Cluster, totals.longest_wait, 64),
    {0},
};

static const SavedField NODE_FIELDS[] = {
    FIELD(Node, free_since, 64),
    FIELD(Node, unbooked_at, 64),
    FIELD(Node, declared_ref, REF),
    FIELD(Node, unnamed_min, 64),
    FIELD(Node, unnamed_max, 64),
    FIELD(Node, grown_at, 64),
    {0},
};

static const SavedField GPU_FIELDS[] = {
    FIELD(Gpu, declared, BOOL),
    FIELD(Gpu, seen_in_use, BOOL),
    FIELD(Gpu, free_since, 64),
    FIELD(Gpu, declared_ref, REF),
    FIELD(Gpu, freed_ref, REF),
    FIELD(Gpu, listed_at, 64),
    {0},
};

static const SavedField LEASE_FIELDS[] = {
    FIELD(Lease, present, BOOL),
    FIELD(Lease, is_share, BOOL),
    FIELD(Lease, job, NAME),
    FIELD(Lease, since, 64),
    FIELD(Lease, expires, 64),
    FIELD(Lease, ref, REF),
    FIELD(Lease, job_stopped_at, 64),
    FIELD(Lease, job_stopped_late, 32),
    FIELD(Lease, job_stop_in_doubt, BOOL),
    FIELD(Lease, job_stopped_ref, REF),
    FIELD(Lease, stopped_run, 32),
    {0},
};

static const SavedField JOB_FIELDS[] = {
    FIELD(Job, order, 32),        FIELD(Job, last_run, 32),    FIELD(Job, state, BYTE),
    FIELD(Job, preempting, BOOL), FIELD(Job, has_run, BOOL),   FIELD(Job, since, 64),
    FIELD(Job, since_ref, REF),   FIELD(Job, submit_ref, REF), {0},
};

static const SavedField RUN_FIELDS[] = {
    FIELD(Run, serial, 32),      FIELD(Run, by_preemption, BOOL),
    FIELD(Run, stopping, BOOL),  FIELD(Run, preempted, BOOL),
    FIELD(Run, suspended, BOOL), FIELD(Run, preemptor, NAME),
    FIELD(Run, start.run, 32),   {0},
};

static const SavedField HOLD_FIELDS[] = {
    FIELD(Hold, own_lease, BOOL),     FIELD(Hold, leased_at, 64),
    FIELD(Hold, renewed_at, 64),      FIELD(Hold, lease_expires, 64),
    FIELD(Hold, lease_ref, REF),      FIELD(Hold, lease_lost_at, 64),
    FIELD(Hold, lease_lost_ref, REF), FIELD(Hold, released_by_owner, BOOL),
    FIELD(Hold, foreign_lease, NAME), FIELD(Hold, foreign_lease_ref, REF),
    FIELD(Hold, start.run, 32),       {0},
};

static const SavedField ALLOCATION_FIELDS[] = {
    FIELD(NodeAllocation, unnamed_min, 32), FIELD(NodeAllocation, unnamed_max, 32), {0}};

typedef void Visit(void *context, void *field, FieldType type);

static void visit_fields(void *owner, const SavedField *fields, Visit *visit, void *context) {
    for (const SavedField *field = fields; field->name; field++)
        visit(context, (char *)owner + field->place, field->type);
}

/* Restoring the number of the other leases makes room for them. */
static void visit_gpu(Gpu *gpu, Visit *visit, void *context) {
    visit_fields(gpu, GPU_FIELDS, visit, context);
    visit_fields(&gpu->lease, LEASE_FIELDS, visit, context);
    uint32_t others = (uint32_t)gpu->other_leases.count;
    visit(context, &others, FIELD_32);
    vec_extend(&gpu->other_leases, MIN(others, MOST_OTHER_LEASES));
    VEC_EACH (lease, &gpu->other_leases)
        visit_fields(lease, LEASE_FIELDS, visit, context);
}

static void visit_cluster(Cluster *cluster, Job *const *jobs, size_t job_count, Visit *visit,
                          void *context) {
    visit_fields(cluster, CLUSTER_FIELDS, visit, context);
    VEC_EACH (node, &cluster->nodes)
        visit_fields(node, NODE_FIELDS, visit, context);
    VEC_EACH (gpu, &cluster->gpus)
        visit_gpu(gpu, visit, context);
    for (size_t i = 0; i < job_count; i++)
        visit_fields(jobs[i], JOB_FIELDS, visit, context);
    LIST_EACH (run, cluster->live_runs, next_live) {
        visit_fields(run, RUN_FIELDS, visit, context);
        LIST_EACH (hold, run->holds, next_in_run)
            visit_fields(hold, HOLD_FIELDS, visit, context);
        LIST_EACH (allocation, run->allocations, next_in_run)
            visit_fields(allocation, ALLOCATION_FIELDS, visit, context);
    }
}

static void save(void *context, void *field, FieldType type) {
    Snapshot *snapshot = context;
    int64_t wide;
    if (type == FIELD_NAME) {
        vec_push(&snapshot->names, *(Name *)field);
    } else if (type == FIELD_REF) {
        vec_push(&snapshot->refs, *(Ref *)field);
    } else if (type == FIELD_64) {
        memcpy(&wide, field, sizeof wide); /* it may be a double */
        vec_push(&snapshot->numbers, wide);
    } else {
        vec_push(&snapshot->numbers, type == FIELD_32 ? *(uint32_t *)field : *(uint8_t *)field);
    }
}

void snapshot_save_fields(Snapshot *snapshot, Cluster *cluster, Job *const *jobs,
                          size_t job_count) {
    visit_cluster(cluster, jobs, job_count, save, snapshot);
}

typedef struct RestoreCursor {
    const Snapshot *snapshot;
    size_t numbers, names, refs; /* how many were asked for */
} RestoreCursor;

static void restore_number(void *field, FieldType type, int64_t number) {
    if (type == FIELD_64)
        memcpy(field, &number, sizeof number);
    else if (type == FIELD_32)
        *(uint32_t *)field = (uint32_t)number;
    else
        *(uint8_t *)field = type == FIELD_BOOL ? number != 0 : (uint8_t)number;
}

static void restore(void *context, void *field, FieldType type) {
    RestoreCursor *at = context;
    const Snapshot *snapshot = at->snapshot;
    if (type == FIELD_NAME) {
        if (at->names++ < snapshot->names.count)
            *(Name *)field = snapshot->names.items[at->names - 1];
    } else if (type == FIELD_REF) {
        if (at->refs++ < snapshot->refs.count)
            *(Ref *)field = snapshot->refs.items[at->refs - 1];
    } else if (at->numbers++ < snapshot->numbers.count) {
        restore_number(field, type, snapshot->numbers.items[at->numbers - 1]);
    }
}

bool snapshot_restore_fields(const Snapshot *snapshot, Cluster *cluster) {
    RestoreCursor at = {snapshot};
    visit_cluster(cluster, cluster->jobs.items, cluster->jobs.count, restore, &at);
    VEC_EACH (job, &cluster->jobs)
        if ((*job)->state > JOB_ENDED)
            return false;
    return at.numbers == snapshot->numbers.count && at.names == snapshot->names.count &&
           at.refs == snapshot->refs.count;
}

void snapshot_describe(Text *text) {
    static const SavedField *const tables[] = {CLUSTER_FIELDS, NODE_FIELDS,      GPU_FIELDS,
                                               LEASE_FIELDS,   JOB_FIELDS,       RUN_FIELDS,
                                               HOLD_FIELDS,    ALLOCATION_FIELDS};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const SavedField *field = tables[i]; field->name; field++)
            text_printf(text, " %s", field->name);
}
