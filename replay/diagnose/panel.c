#include "replay/diagnose/panel.h"

static const Bitset *seem_free(void *panel, const Cluster *cluster, const Request *request) {
    return &((const Panel *)panel)->seem_free;
}

void panel_init(Panel *panel, Names *names, const Policy *policy) {
    *panel = (Panel){.cluster = cluster_create(names)};
    chooser_init(&panel->choosers[VARIANT_CORRECT], panel->cluster, policy, &CORRECT_STEPS);
    for (DefectSet defects = 0; defects <= CHOICE_DEFECTS; defects++) {
        if (defects & ~CHOICE_DEFECTS)
            continue;
        Policy changed = *policy;
        Steps steps = defects_apply(defects | DEFECT_BIT(DEFECT_LEASE_NOT_WRITTEN), &changed,
                                    seem_free, panel);
        chooser_init(&panel->choosers[variant_of(defects)], panel->cluster, &changed, &steps);
    }
}

void panel_apply(Panel *panel, const Event *event) {
    cluster_apply(panel->cluster, event);
    if (event->kind != EVENT_ASSIGN && event->kind != EVENT_LEASE && event->kind != EVENT_RELEASE)
        return;
    NameList keys = cluster_gpu_keys(panel->cluster, event);
    for (size_t i = 0; i < keys.count; i++) {
        uint32_t gpu = cluster_gpu(panel->cluster, keys.items[i]);
        bitset_put(&panel->doubtful, gpu, true);
        if (event->kind == EVENT_LEASE && event->expires != FOREVER)
            heap_push(&panel->expiries, (HeapItem){(double)event->expires, 0, gpu, 0});
    }
}

/* Returns whether the lease table misses any hold. */
static bool settle_doubts(Panel *panel) {
    const Cluster *cluster = panel->cluster;
    while (panel->expiries.count && panel->expiries.items[0].key <= (double)cluster->now)
        bitset_put(&panel->doubtful, heap_pop(&panel->expiries).id, true);
    BITSET_EACH (gpu, &panel->doubtful) {
        const Hold *hold = cluster->gpus.items[gpu].holds;
        while (hold && hold_is_leased(cluster, hold))
            hold = hold->next_on_gpu;
        bitset_put(&panel->doubtful, gpu, hold);
    }
    bitset_copy(&panel->seem_free, &cluster->joinable);
    bitset_unite(&panel->seem_free, &panel->doubtful);
    return bitset_next(&panel->doubtful, 0) != SIZE_MAX;
}

static Answer answer_of_placement(Panel *panel, const Request *request) {
    const Cluster *cluster = panel->cluster;
    const Placement *placement = &panel->placement;
    Tiers tiers = fit_tiers(&panel->choosers[VARIANT_CORRECT].fit, request);
    Answer answer = {0};
    VEC_EACH (gpu, &placement->gpus) {
        answer.place = answer.place ? answer.place : cluster->gpus.items[*gpu].key;
        answer.places += digest_of(cluster->gpus.items[*gpu].key);
        answer.tier = MAX(answer.tier, tier_of(&tiers, *gpu));
    }
    for (size_t i = 0; !placement->gpus.count && i < placement->nodes.count; i++) {
        Name node = cluster->nodes.items[placement->nodes.items[i]].name;
        answer.place = answer.place ? answer.place : node;
        answer.places += digest_of(node);
    }
    VEC_EACH (victim, &placement->victims)
        answer.victims += digest_of((*victim)->job->id);
    return answer;
}

static Answer ask(Panel *panel, int variant, const Job *job) {
    return chooser_place(&panel->choosers[variant], job, NULL, &panel->placement)
               ? answer_of_placement(panel, job->request)
               : (Answer){0};
}

void panel_ask(Panel *panel, const Job *job, Answer answers[VARIANT_COUNT]) {
    const int unranked = variant_of(DEFECT_BIT(DEFECT_UNRANKED_PREEMPTION));
    int idle = 0; /* the defects that cannot matter to this job */
    if (!request_has_preferences(job->request))
        idle |= variant_of(DEFECT_BIT(DEFECT_IGNORE_PREFERENCE));
    if (!job->request->host_mem_mb)
        idle |= variant_of(DEFECT_BIT(DEFECT_MEMORY_NOT_RESERVED));
    answers[VARIANT_CORRECT] = ask(panel, VARIANT_CORRECT, job);
    answers[0] = settle_doubts(panel) ? ask(panel, 0, job) : answers[VARIANT_CORRECT];
    for (int variant = 1; variant < VARIANT_CORRECT; variant++)
        answers[variant] = variant & idle ? answers[variant & ~idle]
                           : variant & unranked && !answers[variant & ~unranked].victims
                               ? answers[variant & ~unranked]
                               : ask(panel, variant, job);
}

Answer panel_answer_of(Panel *panel, const Run *run) {
    Placement *placement = &panel->placement;
    placement->gpus.count = placement->nodes.count = placement->victims.count = 0;
    for (const Hold *hold = run->holds; hold; hold = hold->next_in_run)
        vec_push(&placement->gpus, hold->gpu);
    for (const NodeAllocation *allocation = run->allocations; allocation;
         allocation = allocation->next_in_run)
        vec_push(&placement->nodes, allocation->node);
    return answer_of_placement(panel, run->request);
}

void panel_free(Panel *panel) {
    for (int variant = 0; variant < VARIANT_COUNT; variant++)
        chooser_free(&panel->choosers[variant]);
    placement_free(&panel->placement);
    vec_free(&panel->doubtful);
    vec_free(&panel->seem_free);
    vec_free(&panel->expiries);
    cluster_destroy(panel->cluster);
}
