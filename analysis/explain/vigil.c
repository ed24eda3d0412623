/* Follows a waiting job: what is in its way at each moment, and who holds what it could use. */
#include "analysis/explain/explain_internal.h"

enum { SHOWN_OCCUPANTS = 8 };

static bool can_start(Blocker blocker) {
    return blocker == BLOCKER_NONE || blocker == BLOCKER_NONE_IF_PREEMPTING;
}

static int64_t count_common(const Bitset *a, const Bitset *b) {
    int64_t count = 0;
    for (size_t i = 0; i < a->count; i++)
        count += __builtin_popcountll(a->items[i] & bitset_word(b, i));
    return count;
}

static int64_t count_unhealthy(Scene *scene, const Request *request) {
    int64_t count = 0;
    for (uint32_t gpu = 0; gpu < scene->cluster->gpus.count; gpu++)
        count += fit_gpu(&scene->chooser.fit, request, gpu) == MISFIT_UNHEALTHY;
    return count;
}

/* A GPU that is known only from its use shows that there may be others. */
static bool inventory_is_whole(Scene *scene) {
    const Cluster *cluster = scene->cluster;
    while (scene->declared_gpus < cluster->gpus.count &&
           cluster->gpus.items[scene->declared_gpus].declared)
        scene->declared_gpus++;
    return scene->declared_gpus == cluster->gpus.count;
}

/* Why the allocator found no place. */
static Blocker obstacle(Vigil *vigil, Scene *scene) {
    const Cluster *cluster = scene->cluster;
    const Request *request = vigil->job->request;
    Bitset *eligible = &scene->chooser.eligible;
    if (!inventory_is_whole(scene))
        return BLOCKER_UNKNOWN;
    chooser_consider(&scene->chooser, vigil->job);
    int64_t fitting = count_common(eligible, eligible);
    if (fitting < request->gpus)
        return fitting + count_unhealthy(scene, request) < request->gpus ? BLOCKER_NO_SUCH_GPU
                                                                         : BLOCKER_UNHEALTHY;
    bitset_intersect(eligible, eligible, &cluster->unheld);
    int64_t idle = 0, leased = 0;
    BITSET_EACH (gpu, eligible) {
        const Lease *lease = &cluster->gpus.items[gpu].lease;
        idle++;
        if (lease_is_live(lease, cluster->now)) {
            leased++;
            vigil->recheck_at = MIN(vigil->recheck_at, lease->expires);
        }
    }
    return idle < request->gpus            ? BLOCKER_HELD
           : idle - leased < request->gpus ? BLOCKER_LEASED
                                           : BLOCKER_NO_ROOM;
}

static bool witness_stands(const Vigil *vigil, const Scope *touched) {
    return touched && can_start(vigil->blocker) && !count_common(&vigil->witness, &touched->nodes);
}

static Blocker find_blocker(Vigil *vigil, Scene *scene, const Scope *touched) {
    if (scene_obstacle(scene, vigil->job))
        return BLOCKER_UNKNOWN;
    bool stands = witness_stands(vigil, touched);
    if (stands && vigil->blocker == BLOCKER_NONE)
        return BLOCKER_NONE;
    /* What was impossible before is still so, except where something changed. */
    bool narrow = stands || (!can_start(vigil->blocker) && vigil->blocker != BLOCKER_UNKNOWN);
    const Placement *placement = &scene->placement;
    if (!chooser_place(&scene->chooser, vigil->job, narrow ? touched : NULL, &scene->placement))
        return stands ? vigil->blocker : obstacle(vigil, scene);
    vigil->witness.count = 0;
    VEC_EACH (node, &placement->nodes)
        bitset_put(&vigil->witness, *node, true);
    return placement->victims.count ? BLOCKER_NONE_IF_PREEMPTING : BLOCKER_NONE;
}

static void count_time(Vigil *vigil, Time now) {
    vigil->wait->blocked[vigil->blocker] += now - vigil->since;
    vigil->since = now;
}

void vigil_update(Vigil *vigil, Scene *scene, const Scope *touched) {
    count_time(vigil, scene->cluster->now);
    if (vigil->recheck_at <= scene->cluster->now) {
        vigil->recheck_at = FOREVER;
        touched = NULL;
    }
    vigil->blocker = find_blocker(vigil, scene, touched);
}

Wait *vigil_begin(Vigil *vigil, Scene *scene, const Job *job) {
    Time now = scene->cluster->now;
    *vigil = (Vigil){xcalloc(1, sizeof(Wait)), job, BLOCKER_UNKNOWN, now, .recheck_at = FOREVER};
    vigil->wait->start = now;
    return vigil->wait;
}

static void note_occupant(Vigil *vigil, Scene *scene, const Run *run, Time until) {
    const Cluster *cluster = scene->cluster;
    const Request *request = vigil->job->request;
    Occupant occupant = {{run->job->id, run->number},
                         run->request->priority,
                         .overlap = until - MAX(run->start.time, vigil->wait->start)};
    if (occupant.overlap <= 0 || run->job == vigil->job || request->gpus == 0)
        return;
    for (const Hold *hold = run->holds; hold; hold = hold->next_in_run)
        if (fit_gpu(&scene->chooser.fit, request, hold->gpu) <= MAY_FIT && !occupant.places++)
            occupant.place = cluster->gpus.items[hold->gpu].key;
    for (const NodeAllocation *allocation = run->allocations; allocation;
         allocation = allocation->next_in_run)
        if (allocation->unnamed_max &&
            fit_allows_node(&scene->chooser.fit, request, allocation->node) && !occupant.places++)
            occupant.place = cluster->nodes.items[allocation->node].name;
    if (occupant.places)
        vec_push(&vigil->wait->occupants, occupant);
}

void vigil_note_run(Vigil *vigil, Scene *scene, const Run *run) {
    note_occupant(vigil, scene, run, scene->cluster->now);
}

static int compare_occupants(const void *left, const void *right, void *names) {
    const Occupant *a = left, *b = right;
    int order = COMPARE(b->overlap, a->overlap);
    order = order ? order
                  : strverscmp(names_text(names, a->party.job), names_text(names, b->party.job));
    return order ? order : COMPARE(a->party.run, b->party.run);
}

void vigil_end(Vigil *vigil, Scene *scene, Time time) {
    Wait *wait = vigil->wait;
    count_time(vigil, time);
    wait->end = time;
    for (const Run *run = scene->cluster->live_runs; run; run = run->next_live)
        note_occupant(vigil, scene, run, time);
    wait->occupant_count = wait->occupants.count;
    if (wait->occupants.count)
        qsort_r(wait->occupants.items, wait->occupants.count, sizeof(Occupant), compare_occupants,
                scene->cluster->names);
    if (!scene->all_rows)
        wait->occupants.count = MIN(wait->occupants.count, SHOWN_OCCUPANTS);
    vec_free(&vigil->witness);
    vigil->wait = NULL;
}
