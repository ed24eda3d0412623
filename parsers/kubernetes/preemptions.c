/* Finds whom each preemption was for, and which pods a disruption budget protects. */
#include "parsers/kubernetes/reconcile.h"
#include "parsers/kubernetes/selectors.h"

/* The victims are stopped, and the preemptor nominated, within this long of the choice. */
#define SAME_PREEMPTION (5 * SECOND)

static Pod *named_preemptor(const Work *work, const Pod *victim) {
    POD_REMARKS_EACH (remark, victim) {
        if (remark->kind != REMARK_PREEMPTED || !remark->text)
            continue;
        Pod *pod = pod_of_uid(work, remark->text);
        pod = pod ? pod : pod_named(work, remark->text, victim->stopped.time + SECOND);
        if (pod)
            return pod;
    }
    return NULL;
}

typedef VEC(Pod *) Nominees;

/* The objects say only that a pod was nominated for the victim's node at about that time. */
static Pod *inferred_preemptor(const Nominees *nominees, const Pod *victim) {
    Pod *found = NULL;
    VEC_EACH (each, nominees) {
        Pod *pod = *each;
        bool is_near =
            moment_earliest(pod->nominated_at) - SAME_PREEMPTION <= victim->stopped.time &&
            moment_latest(pod->nominated_at) >= victim->stopped.time - SAME_PREEMPTION;
        if (pod->nominated != victim->node || !is_near || !victim->spec ||
            !(pod->spec->priority > victim->spec->priority))
            continue;
        if (found)
            return NULL;
        found = pod;
    }
    return found;
}

void preemptions_match(Work *work) {
    Nominees nominees = {0};
    VEC_EACH (pod, &work->pods)
        if (pod->nominated && pod->spec)
            vec_push(&nominees, pod);
    VEC_EACH (victim, &work->pods) {
        if (!victim->is_preempted)
            continue;
        Pod *preemptor = named_preemptor(work, victim);
        if (!preemptor) {
            preemptor = inferred_preemptor(&nominees, victim);
            victim->is_preemptor_inferred = preemptor;
        }
        work->has_preemptions = true;
        if (!preemptor)
            continue;
        victim->preemptor = preemptor;
        preemptor->nominated = victim->node;
        preemptor->victims++;
        preemptor->last_victim_at = MAX(preemptor->last_victim_at, victim->stopped.time);
    }
    vec_free(&nominees);
}

/* Its labels can change while it runs. */
static bool ever_matches(const Work *work, const Pod *pod, Dom selector) {
    POD_VERSIONS_EACH (each, pod)
        if (each->spec &&
            selector_matches(selector,
                             slice_of_name(work, work->facts->specs.items[each->spec - 1].labels)))
            return true;
    return false;
}

const Selection *pod_budget(Work *work, const Pod *pod) {
    VEC_EACH (budget, &work->facts->budgets) {
        Dom selector;
        if (in_same_namespace(work, budget->name, pod->job) &&
            !dom_parse(work->parser, slice_of_name(work, budget->selectors), &selector) &&
            ever_matches(work, pod, selector))
            return budget;
    }
    return NULL;
}

/* A listing without budgets shows that there were none only if it asked for them. */
bool budgets_are_known(const Work *work) {
    const Kubernetes *facts = work->facts;
    bool has_listing = false;
    VEC_EACH (listing, &facts->listings)
        has_listing |= !listing->is_watch && listing->newest_number[OBJECT_POD];
    return facts->lists_budgets ||
           (facts->audits_budget_listing && has_listing && !facts->has_unread_budget);
}
