#include "replay/engine/defects.h"

static const char *const NAMES[DEFECT_COUNT] = {"ignore-preference", "lease-not-written",
                                                "lease-not-updated", "unranked-preemption",
                                                "memory-not-reserved"};

const char *defect_name(Defect defect) {
    return NAMES[defect];
}

bool defect_set_parse(Slice list, DefectSet *set, Error *error) {
    for (Slice name; slice_take_field(&list, ',', &name);) {
        int defect = 0;
        while (defect < DEFECT_COUNT && !slice_is(slice_trim(name), NAMES[defect]))
            defect++;
        if (defect == DEFECT_COUNT)
            return FAIL(error, "there is no defect '%.*s'\n  the defects are %s, %s, %s, %s and %s",
                        SLICE_ARG(name), NAMES[0], NAMES[1], NAMES[2], NAMES[3], NAMES[4]);
        *set |= DEFECT_BIT(defect);
    }
    return true;
}

static bool forgets_preemptor(const Cluster *cluster, const Event *event) {
    return event->kind != EVENT_LEASE || !cluster_run(cluster, event->job, 0)->by_preemption;
}

static bool keeps_victim(const Cluster *cluster, const Event *event) {
    return event->kind == EVENT_RELEASE ? cluster_job(cluster, event->job)->state != JOB_WAITING
                                        : forgets_preemptor(cluster, event);
}

static bool memory_taken_alone(const Node *node, const Request *request, int64_t freed_cpus,
                               int64_t freed_mem_mb) {
    return node_has_room(node, request, freed_cpus, node->mem_taken_mb);
}

Steps defects_apply(DefectSet defects, Policy *policy, MaybeFree *seem_free, void *context) {
    Steps steps = CORRECT_STEPS;
    if (defects) { /* a faulty allocator believes its lease table */
        steps.maybe_free = seem_free;
        steps.context = context;
        steps.sees = hold_is_leased;
    }
    if (defects & DEFECT_BIT(DEFECT_IGNORE_PREFERENCE)) {
        ranking_drop(&policy->placement, RANK_TIER);
        ranking_drop(&policy->victims, RANK_TIER);
    }
    if (defects & DEFECT_BIT(DEFECT_LEASE_NOT_WRITTEN))
        steps.writes = forgets_preemptor;
    if (defects & DEFECT_BIT(DEFECT_LEASE_NOT_UPDATED))
        steps.writes = keeps_victim;
    if (defects & DEFECT_BIT(DEFECT_UNRANKED_PREEMPTION))
        policy->victims.count = 0;
    if (defects & DEFECT_BIT(DEFECT_MEMORY_NOT_RESERVED))
        steps.node_has_room = memory_taken_alone;
    return steps;
}

void text_add_defects(Text *text, DefectSet defects, const char *separator) {
    for (int defect = 0; defect < DEFECT_COUNT; defect++)
        if (defects & DEFECT_BIT(defect))
            text_printf(text, "%s%s", defects & (DEFECT_BIT(defect) - 1) ? separator : "",
                        defect_name(defect));
}
