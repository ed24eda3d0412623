#include "replay/engine/workload.h"

typedef struct Extraction {
    Workload *workload;
    Cluster *cluster;
    NameTable arrival_of_job; /* index + 1 */
    Map uses_of_id;
    VEC(uint32_t) peaks; /* by node: the most GPUs that were held there at once */
    VEC(Time) stops;     /* when a preemption was ordered that took time */
    Map stop_of_run;     /* by serial: index + 1 */
    Time first_time;
} Extraction;

static Arrival *arrival_of(const Extraction *extraction, Name job) {
    uint32_t slot = name_table_get(&extraction->arrival_of_job, job);
    return slot ? &extraction->workload->arrivals.items[slot - 1] : NULL;
}

static Arrival *arrive(Extraction *extraction, const Event *event) {
    Workload *workload = extraction->workload;
    Name id = event->job;
    if (arrival_of(extraction, id))
        id = names_printf(workload->names, "%s#%u", names_text(workload->names, id),
                          ++*map_slot(&extraction->uses_of_id, id) + 1);
    vec_push(&workload->arrivals, (Arrival){.job = id,
                                            .time = event->time,
                                            .request = &REQUEST_UNKNOWN,
                                            .withdrawn = NO_TIME});
    name_table_set(&extraction->arrival_of_job, event->job, (uint32_t)workload->arrivals.count);
    return &workload->arrivals.items[workload->arrivals.count - 1];
}

/* The allocator gives a job each GPU once, so several shares of one GPU become one larger share. */
static void fold_shares(Request *request, const Run *run) {
    int32_t distinct = 0;
    for (const Hold *hold = run->holds; hold; hold = hold->next_in_run) {
        request->shares = MAX(request->shares, hold->shares);
        distinct++;
    }
    if (request->shares > run->shares)
        request->gpus = MIN(request->gpus, distinct);
}

static const Request *request_as_run(Workload *workload, const Run *run) {
    Request request = *run->request;
    int32_t nodes = run->nodes_left;
    for (const NodeAllocation *allocation = run->allocations; allocation;
         allocation = allocation->next_in_run)
        nodes += allocation->node != NAMELESS_NODE;
    if (request.gpus == UNKNOWN_COUNT)
        request.gpus = MAX(run->gpus, 0);
    if (!request.nodes && nodes > 1)
        request.nodes = nodes;
    request.shares = run->shares;
    if (run->shares)
        fold_shares(&request, run);
    bool same = request.gpus == run->request->gpus && request.nodes == run->request->nodes &&
                request.shares == run->request->shares;
    return same ? run->request : arena_copy(&workload->arena, &request, sizeof request);
}

static void run_ending(void *context, Run *run, const Event *event) {
    Extraction *extraction = context;
    Arrival *arrival = arrival_of(extraction, run->job->id);
    /* A run that outlasts the record must not free its GPUs within it, and one that was preempted
     * and never ran again must still be there to be preempted. */
    Time end = event ? event->time + (event->kind == EVENT_PREEMPT) : extraction->cluster->now + 1;
    uint32_t stop = map_get(&extraction->stop_of_run, run->serial);
    if (event && stop)
        arrival->exit_delay = event->time - extraction->stops.items[stop - 1];
    arrival->runtime = MAX(end - run->start.time, 1);
    arrival->request = request_as_run(extraction->workload, run);
}

static void note_peaks(Extraction *extraction, const Run *run) {
    const Cluster *cluster = extraction->cluster;
    vec_extend(&extraction->peaks, cluster->nodes.count);
    int32_t nodes = 0;
    for (const NodeAllocation *allocation = run->allocations; allocation;
         allocation = allocation->next_in_run)
        nodes++;
    for (const NodeAllocation *allocation = run->allocations; allocation;
         allocation = allocation->next_in_run) {
        if (!allocation->unnamed_max || run->gpus == UNKNOWN_COUNT)
            continue;
        int64_t held = MAX(cluster->nodes.items[allocation->node].unnamed_min,
                           (run->gpus + nodes - 1) / nodes);
        extraction->peaks.items[allocation->node] =
            (uint32_t)MAX(extraction->peaks.items[allocation->node], held);
    }
}

static void note_start(Extraction *extraction, const Event *event) {
    Workload *workload = extraction->workload;
    Name job = arrival_of(extraction, event->job)->job;
    Start *last =
        workload->starts.count ? &workload->starts.items[workload->starts.count - 1] : NULL;
    if (last && last->job == job && last->time == event->time && last->gpus && event->gpu &&
        extraction->cluster->assigned->holds != extraction->cluster->new_holds)
        last->gpus = names_printf(workload->names, "%s,%s", names_text(workload->names, last->gpus),
                                  names_text(workload->names, event->gpu));
    else
        vec_push(&workload->starts, (Start){event->time, job, event->gpu, event->ref});
    workload->lacks_lease_table = workload->lacks_lease_table || event->flags & EVENT_LEASED;
    if (event->detail)
        note_peaks(extraction, extraction->cluster->assigned);
}

static void note_stop(Extraction *extraction, const Event *event) {
    const Run *run = cluster_run(extraction->cluster, event->job, event->run);
    if (!run || run->stopping)
        return;
    vec_push(&extraction->stops, event->time);
    *map_slot(&extraction->stop_of_run, run->serial) = (uint32_t)extraction->stops.count;
}

static void take_job_event(Extraction *extraction, const Event *event) {
    const Job *job = cluster_job(extraction->cluster, event->job);
    Arrival *arrival = arrival_of(extraction, event->job);
    bool over = job && job->state == JOB_ENDED;
    if (event->kind == EVENT_END && arrival && job && !over) {
        arrival->finished = job->has_run;
        arrival->withdrawn = job->has_run ? NO_TIME : event->time;
        arrival->status = event->status;
    } else if (event->kind == EVENT_SUBMIT) {
        (arrival && !over ? arrival : arrive(extraction, event))->request = event->request;
    } else if (event->kind == EVENT_ASSIGN && !arrival) {
        arrive(extraction, event);
    } else if (event->kind == EVENT_STOP && event_is_preemption(event)) {
        note_stop(extraction, event);
    }
}

static void take_event(void *context, const Event *event) {
    Extraction *extraction = context;
    if (extraction->first_time == NO_TIME)
        extraction->first_time = event->time;
    extraction->workload->last_time = event->time;
    if (event->kind == EVENT_LEASE || event->kind == EVENT_RELEASE)
        return;
    if (event->kind == EVENT_NODE || event->kind == EVENT_GPU || event->kind == EVENT_HEALTH) {
        Event exact = *event;
        exact.early = exact.late = 0;
        exact.flags &= EVENT_HEALTHY;
        if (event_detail(event)->counted) /* A replay names every GPU. */
            event_new_detail(&exact, &extraction->workload->arena)->counted = NO_NAME;
        vec_push(&extraction->workload->inventory, exact);
    } else if (event->job) {
        take_job_event(extraction, event);
    }
    cluster_apply(extraction->cluster, event);
    if (event->kind == EVENT_ASSIGN)
        note_start(extraction, event);
}

static void extraction_init(Extraction *extraction, Workload *workload, Names *names) {
    *workload = (Workload){.names = names};
    *extraction = (Extraction){workload, cluster_create(names), .first_time = NO_TIME};
    extraction->cluster->observer = (ClusterObserver){run_ending, NULL, extraction};
}

static void extraction_free(Extraction *extraction) {
    cluster_destroy(extraction->cluster);
    vec_free(&extraction->arrival_of_job);
    vec_free(&extraction->peaks);
    map_free(&extraction->uses_of_id);
    vec_free(&extraction->stops);
    map_free(&extraction->stop_of_run);
}

static void start_over(void *context) {
    Extraction *extraction = context;
    extraction_free(extraction);
    workload_free(extraction->workload);
    extraction_init(extraction, extraction->workload, extraction->workload->names);
}

Listener workload_begin(Workload *workload, Names *names) {
    Extraction *extraction = xmalloc(sizeof *extraction);
    extraction_init(extraction, workload, names);
    return (Listener){{take_event, extraction}, start_over, .keeps_requests = true};
}

void workload_end(const Listener *listener) {
    Extraction *extraction = listener->sink.context;
    Workload *workload = extraction->workload;
    extraction->cluster->now = workload->last_time;
    for (Run *run = extraction->cluster->live_runs; run; run = run->next_live)
        run_ending(extraction, run, NULL);
    size_t kept = 0; /* a job of which neither the request nor a run is known cannot be replayed */
    VEC_EACH (arrival, &workload->arrivals)
        if (arrival->request->gpus != UNKNOWN_COUNT)
            workload->arrivals.items[kept++] = *arrival;
    workload->arrivals.count = kept;
    vec_extend(&extraction->peaks, extraction->cluster->nodes.count);
    workload_complete_inventory(workload, extraction->cluster, extraction->peaks.items,
                                MAX(extraction->first_time, 0));
    extraction_free(extraction);
    free(extraction);
}

void workload_extract(Workload *workload, const History *history) {
    Listener listener = workload_begin(workload, history->names);
    history_play(history, listener.sink);
    workload_end(&listener);
}

void workload_copy(Workload *copy, const Workload *original) {
    *copy = (Workload){.names = original->names, .last_time = original->last_time};
    VEC_EACH (event, &original->inventory)
        vec_push(&copy->inventory, *event);
    VEC_EACH (arrival, &original->arrivals)
        vec_push(&copy->arrivals, *arrival);
}

void workload_free(Workload *workload) {
    vec_free(&workload->inventory);
    vec_free(&workload->arrivals);
    vec_free(&workload->starts);
    arena_free(&workload->arena);
}
