#include "replay/diagnose/variant_set.h"

static const Bitset *seem_free(void *variants, const Cluster *cluster, const Request *request) {
    return &((const VariantSet *)variants)->seem_free;
}

void variant_set_init(VariantSet *variants, Names *names, const Policy *policy) {
    *variants = (VariantSet){.cluster = cluster_create(names)};
    chooser_init(&variants->choosers[VARIANT_CORRECT], variants->cluster, policy, &CORRECT_STEPS);
    for (DefectSet defects = 0; defects <= CHOICE_DEFECTS; defects++) {
        if (defects & ~CHOICE_DEFECTS)
            continue;
        Policy changed = *policy;
        Steps steps = defects_apply(defects | DEFECT_BIT(DEFECT_LEASE_NOT_WRITTEN), &changed,
                                    seem_free, variants);
        chooser_init(&variants->choosers[variant_of(defects)], variants->cluster, &changed, &steps);
    }
}

void variant_set_apply(VariantSet *variants, const Event *event) {
    cluster_apply(variants->cluster, event);
    if (event->kind != EVENT_ASSIGN && event->kind != EVENT_LEASE && event->kind != EVENT_RELEASE)
        return;
    NameList keys = cluster_gpu_keys(variants->cluster, event);
    for (size_t i = 0; i < keys.count; i++) {
        uint32_t gpu = cluster_gpu(variants->cluster, keys.items[i]);
        bitset_put(&variants->maybe_unleased, gpu, true);
        if (event->kind == EVENT_LEASE && event->expires != FOREVER)
            heap_push(&variants->expiries, (HeapItem){(double)event->expires, 0, gpu, 0});
    }
}

/* Returns whether the lease table misses any hold. */
static bool find_unleased_holds(VariantSet *variants) {
    const Cluster *cluster = variants->cluster;
    while (variants->expiries.count && variants->expiries.items[0].key <= (double)cluster->now)
        bitset_put(&variants->maybe_unleased, heap_pop(&variants->expiries).id, true);
    BITSET_EACH (gpu, &variants->maybe_unleased) {
        const Hold *hold = cluster->gpus.items[gpu].holds;
        while (hold && hold_is_leased(cluster, hold))
            hold = hold->next_on_gpu;
        bitset_put(&variants->maybe_unleased, gpu, hold);
    }
    bitset_copy(&variants->seem_free, &cluster->joinable);
    bitset_unite(&variants->seem_free, &variants->maybe_unleased);
    return bitset_next(&variants->maybe_unleased, 0) != SIZE_MAX;
}

static VariantChoice choice_of_placement(VariantSet *variants, const Request *request) {
    const Cluster *cluster = variants->cluster;
    const Placement *placement = &variants->placement;
    Tiers tiers = fit_tiers(&variants->choosers[VARIANT_CORRECT].fit, request);
    VariantChoice choice = {0};
    VEC_EACH (gpu, &placement->gpus) {
        choice.place = choice.place ? choice.place : cluster->gpus.items[*gpu].key;
        choice.places += digest_of(cluster->gpus.items[*gpu].key);
        choice.tier = MAX(choice.tier, tier_of(&tiers, *gpu));
    }
    for (size_t i = 0; !placement->gpus.count && i < placement->nodes.count; i++) {
        Name node = cluster->nodes.items[placement->nodes.items[i]].name;
        choice.place = choice.place ? choice.place : node;
        choice.places += digest_of(node);
    }
    VEC_EACH (victim, &placement->victims)
        choice.victims += digest_of((*victim)->job->id);
    return choice;
}

static VariantChoice ask(VariantSet *variants, int variant, const Job *job) {
    return chooser_place(&variants->choosers[variant], job, NULL, &variants->placement)
               ? choice_of_placement(variants, job->request)
               : (VariantChoice){0};
}

void variant_set_ask(VariantSet *variants, const Job *job, VariantChoice choices[VARIANT_COUNT]) {
    const int unranked = variant_of(DEFECT_BIT(DEFECT_UNRANKED_PREEMPTION));
    int irrelevant = 0; /* the defects that cannot matter to this job */
    if (!request_has_preferences(job->request))
        irrelevant |= variant_of(DEFECT_BIT(DEFECT_IGNORE_PREFERENCE));
    if (!job->request->host_mem_mb)
        irrelevant |= variant_of(DEFECT_BIT(DEFECT_MEMORY_NOT_RESERVED));
    choices[VARIANT_CORRECT] = ask(variants, VARIANT_CORRECT, job);
    choices[0] = find_unleased_holds(variants) ? ask(variants, 0, job) : choices[VARIANT_CORRECT];
    for (int variant = 1; variant < VARIANT_CORRECT; variant++) {
        bool has_no_victims_to_rank = variant & unranked && !choices[variant & ~unranked].victims;
        if (variant & irrelevant)
            choices[variant] = choices[variant & ~irrelevant];
        else if (has_no_victims_to_rank)
            choices[variant] = choices[variant & ~unranked];
        else
            choices[variant] = ask(variants, variant, job);
    }
}

VariantChoice choice_of_run(VariantSet *variants, const Run *run) {
    Placement *placement = &variants->placement;
    placement->gpus.count = placement->nodes.count = placement->victims.count = 0;
    for (const Hold *hold = run->holds; hold; hold = hold->next_in_run)
        vec_push(&placement->gpus, hold->gpu);
    for (const NodeAllocation *allocation = run->allocations; allocation;
         allocation = allocation->next_in_run)
        vec_push(&placement->nodes, allocation->node);
    return choice_of_placement(variants, run->request);
}

void variant_set_free(VariantSet *variants) {
    for (int variant = 0; variant < VARIANT_COUNT; variant++)
        chooser_free(&variants->choosers[variant]);
    placement_free(&variants->placement);
    vec_free(&variants->maybe_unleased);
    vec_free(&variants->seem_free);
    vec_free(&variants->expiries);
    cluster_destroy(variants->cluster);
}
