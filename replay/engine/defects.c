#include "replay/engine/defects.h"

const DefectInfo DEFECT_INFO[DEFECT_COUNT] = {

    [DEFECT_IGNORE_PREFERENCE] = {"ignore-preference",
                                  "a job's preferred GPUs and types play no part in the choice",
                                  "rank free GPUs by tier first, and use the tier to settle ties "
                                  "between victims"},
    [DEFECT_LEASE_NOT_WRITTEN] = {"lease-not-written",
                                  "a job that starts by preempting gets no lease, so its GPU looks "
                                  "free",
                                  "assign and lease in one step, which the preemption path also "
                                  "takes"},
    [DEFECT_LEASE_NOT_UPDATED] = {"lease-not-updated",
                                  "after a preemption the lease keeps the victim's name, and the "
                                  "GPU looks free once it expires",
                                  "release the victim's lease, then assign and lease in one step"},
    [DEFECT_UNRANKED_PREEMPTION] = {"unranked-preemption",
                                    "the first GPU that can be preempted is taken",
                                    "rank the victims: lowest priority, then fewest, then tier, "
                                    "then least work lost"},
    [DEFECT_MEMORY_NOT_RESERVED] = {"memory-not-reserved",
                                    "a node's memory is compared with each request alone",
                                    "take each running job's memory off its node before testing "
                                    "the next request"},
};

static bool refuse_name(Slice name, Error *error) {
    Text all = {0};
    text_add_defects(&all, DEFECT_BIT(DEFECT_COUNT) - 1, ", ");
    error_set(error, "there is no defect '%.*s'\n  the defects are %s", SLICE_ARG(name),
              text_string(&all));
    vec_free(&all);
    return false;
}

bool defect_set_parse(Slice list, DefectSet *set, Error *error) {
    for (Slice name; slice_take_field(&list, ',', &name);) {
        int defect = 0;
        while (defect < DEFECT_COUNT && !slice_is(slice_trim(name), DEFECT_INFO[defect].name))
            defect++;
        if (defect == DEFECT_COUNT)
            return refuse_name(name, error);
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
                        DEFECT_INFO[defect].name);
}
