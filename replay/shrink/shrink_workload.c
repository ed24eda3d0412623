/* Shrinks by replaying: it cuts jobs and GPUs from the workload while the fault still appears. */
#include "replay/shrink/ddmin.h"
#include "replay/shrink/shrink.h"

enum { MOST_FAILURES = 5, MOST_JOBS_FOR_PAIRS = 32 };

typedef struct Shrinker {
    const Workload *whole;
    const Finding *finding;
    ReplayOptions options;

    Shrunk *shrunk;
    Error *error;
    bool failed;
    Events inventory;    /* the whole's, with one GPU an event */
    Subset jobs, places; /* indexes of the arrivals and of `inventory` that are left */
    Workload part;
    Bitset declared; /* by name */
} Shrinker;

static void add_gpu_event(Shrinker *shrinker, const Cluster *cluster, Event event, Name key) {
    Names *names = cluster->names;
    Name node = event.kind == EVENT_GPU ? event_detail(&event)->node : NO_NAME;
    uint32_t gpu = cluster_gpu(
        cluster, names_printf(names, "%s/%s", names_text(names, node), names_text(names, key)));
    event.gpu = cluster->gpus.items[gpu == NO_INDEX ? cluster_gpu(cluster, key) : gpu].key;
    vec_push(&shrinker->inventory, event);
}

static void split_inventory(Shrinker *shrinker) {
    Cluster *cluster = cluster_create(shrinker->whole->names);
    VEC_EACH (event, &shrinker->whole->inventory) {
        cluster_apply(cluster, event);
        NameList keys = cluster_gpu_keys(cluster, event);
        for (size_t i = 0; i < keys.count; i++)
            add_gpu_event(shrinker, cluster, *event, keys.items[i]);
        Event other = *event;
        if (event->kind == EVENT_NODE) /* a count would bring back the GPUs that were taken out */
            event_new_detail(&other, &shrinker->shrunk->arena)->count = 0;
        if (keys.count == 0)
            vec_push(&shrinker->inventory, other);
    }
    cluster_destroy(cluster);
}

static void assemble(Shrinker *shrinker, const Subset *jobs, const Subset *places) {
    Workload *part = &shrinker->part;
    part->inventory.count = part->arrivals.count = shrinker->declared.count = 0;
    VEC_EACH (index, places) {
        const Event *event = &shrinker->inventory.items[*index];
        if (event->kind == EVENT_GPU)
            bitset_put(&shrinker->declared, event->gpu, true);
        if (!event->gpu || bitset_has(&shrinker->declared, event->gpu))
            vec_push(&part->inventory, *event);
    }
    VEC_EACH (index, jobs)
        vec_push(&part->arrivals, shrinker->whole->arrivals.items[*index]);
}

static bool ends_healthy(const Workload *workload) {
    Cluster *cluster = workload_final_cluster(workload);
    bool is_healthy = true;
    for (size_t gpu = 0; gpu < cluster->gpus.count; gpu++)
        is_healthy &= bitset_has(&cluster->usable, gpu);
    cluster_destroy(cluster);
    return is_healthy;
}

/* A cut that drops a GPU's recovery can lose a job through no fault of the allocator. */
static bool has_fault(const Shrinker *shrinker, const Replay *replay) {
    if (shrinker->finding)
        return shows_same_fault(shrinker->part.names, &replay->checked, shrinker->finding);
    return replay_lost_a_job(replay) && ends_healthy(&shrinker->part);
}

/* An allocator may break down on a cut workload, such as one without the GPU type it expects. A few
 * such failures are tolerated, once it has been seen to work. */
static bool reproduces(Shrinker *shrinker, const Subset *jobs, const Subset *places) {
    if (shrinker->failed || jobs->count == 0 || places->count == 0)
        return false;
    Shrunk *shrunk = shrinker->shrunk;
    assemble(shrinker, jobs, places);
    Replay replay;
    shrunk->attempts++;
    bool ran = replay_run(&replay, &shrinker->part, &shrinker->options, shrinker->error);
    shrinker->failed = !ran && (!shrunk->reproduced || ++shrunk->failures > MOST_FAILURES);
    bool found = ran && has_fault(shrinker, &replay);
    if (shrinker->options.tap.accept)
        arena_adopt(&shrunk->arena, &replay.arena);
    replay_free(&replay);
    return found;
}

static bool holds_with_jobs(void *context, const Subset *jobs) {
    Shrinker *shrinker = context;
    return reproduces(shrinker, jobs, &shrinker->places);
}

static bool holds_with_places(void *context, const Subset *places) {
    Shrinker *shrinker = context;
    return reproduces(shrinker, &shrinker->jobs, places);
}

/* The jobs that came before the fault are tried first, to stay with the finding that was meant. */
static bool find_start(Shrinker *shrinker) {
    const Workload *whole = shrinker->whole;
    size_t earlier = 0;
    Time began = shrinker->finding ? shrinker->finding->start : FOREVER;
    while (earlier < whole->arrivals.count && whole->arrivals.items[earlier].time <= began)
        earlier++;
    subset_fill(&shrinker->places, shrinker->inventory.count);
    subset_fill(&shrinker->jobs, earlier);
    if (holds_with_jobs(shrinker, &shrinker->jobs))
        return true;
    subset_fill(&shrinker->jobs, whole->arrivals.count);
    return earlier < whole->arrivals.count && holds_with_jobs(shrinker, &shrinker->jobs);
}

static void copy_without(Subset *to, const Subset *from, size_t index) {
    subset_copy(to, from);
    memmove(to->items + index, to->items + index + 1, (--to->count - index) * sizeof *to->items);
}

/* A job that only keeps a GPU busy can go only together with that GPU. */
static bool cut_pair(Shrinker *shrinker) {
    Subset jobs = {0}, places = {0};
    bool cut = false, small = shrinker->jobs.count <= MOST_JOBS_FOR_PAIRS;
    for (size_t job = 0; small && !cut && job < shrinker->jobs.count; job++)
        for (size_t place = 0; !cut && place < shrinker->places.count; place++) {
            copy_without(&jobs, &shrinker->jobs, job);
            copy_without(&places, &shrinker->places, place);
            cut = reproduces(shrinker, &jobs, &places);
        }
    if (cut) {
        subset_copy(&shrinker->jobs, &jobs);
        subset_copy(&shrinker->places, &places);
    }
    vec_free(&jobs);
    vec_free(&places);
    return cut;
}

static void keep_event(void *events, const Event *event) {
    vec_push((Events *)events, *event);
}

static void reduce(Shrinker *shrinker) {
    /* Fewer GPUs make contention out of fewer jobs, and fewer jobs need fewer GPUs. On a large
     * cluster most jobs only keep it full, so the two are first cut in turns. */
    for (bool cut = true; cut;) {
        cut = ddmin_step(&shrinker->jobs, holds_with_jobs, shrinker);
        cut = ddmin_step(&shrinker->places, holds_with_places, shrinker) || cut;
    }
    do
        ddmin(&shrinker->jobs, holds_with_jobs, shrinker);
    while (ddmin(&shrinker->places, holds_with_places, shrinker) || cut_pair(shrinker));
}

/* A later replay requires only the jobs that finished in the record to finish, so the history of a
 * lost job is written by the corrected allocator. */
static void keep_history(Shrinker *shrinker) {
    uint64_t failures = shrinker->shrunk->failures;
    if (!shrinker->finding)
        shrinker->options = (ReplayOptions){.checker = shrinker->options.checker};
    shrinker->options.tap = (EventSink){keep_event, &shrinker->shrunk->events};
    if (holds_with_jobs(shrinker, &shrinker->jobs) || shrinker->failed || !shrinker->finding)
        return;
    shrinker->failed = true;
    if (failures == shrinker->shrunk->failures)
        error_set(shrinker->error, "the allocator decided differently on the same workload\n"
                                   "  shrinking needs one that repeats itself: fix its seed");
}

bool shrink_workload(Shrunk *shrunk, const ReplayOptions *options, Error *error) {
    const Workload *whole = &shrunk->workload;
    Shrinker shrinker = {whole, shrunk->finding, *options, shrunk, error};
    shrinker.part = (Workload){.names = whole->names, .last_time = whole->last_time};
    if (shrunk->finding)
        shrinker.options.checker.checks = CHECK_BIT(shrunk->finding->check);
    split_inventory(&shrinker);
    shrunk->reproduced = find_start(&shrinker);
    if (shrunk->reproduced) {
        reduce(&shrinker);
        keep_history(&shrinker);
    }
    vec_free(&shrinker.inventory);
    vec_free(&shrinker.jobs);
    vec_free(&shrinker.places);
    vec_free(&shrinker.declared);
    workload_free(&shrinker.part);
    return !shrinker.failed;
}
