/* A pod's required anti-affinity keeps other pods off its node, or out of its zone, although their
 * own specs say nothing of it. */
#include "parsers/kubernetes/reconcile.h"
#include "parsers/kubernetes/selectors.h"

static Slice labels_of_node(const Work *work, const Pod *pod) {
    const NodeState *state = node_state_at(work, pod->node, pod->bound.time);
    return slice_of_name(work, state ? state->labels : NO_NAME);
}

/* A term that names no namespace is about its own pod's. One that does is taken to cover any. */
static bool term_repels(const Work *work, Dom term, const Pod *owner, const Pod *pod) {
    bool names_namespaces = dom_has_items(dom_get(term, "namespaces")) ||
                            dom_exists(dom_get(term, "namespaceSelector"));
    return (names_namespaces || in_same_namespace(work, owner->job, pod->job)) &&
           selector_matches(dom_get(term, "labelSelector"), slice_of_name(work, pod->spec->labels));
}

static void add_domains(Work *work, const Pod *owner, const Pod *pod, Text *domains) {
    Dom terms;
    dom_parse(work->parser, slice_of_name(work, owner->spec->anti_affinity), &terms);
    DOM_EACH (term, terms) {
        Slice key = dom_get_text(term.value, "topologyKey"), value, own;
        if (!term_repels(work, term.value, owner, pod) ||
            !labels_find(labels_of_node(work, owner), key, &value))
            continue;
        /* The pod was placed there, so the term did not apply after all. */
        if (labels_find(labels_of_node(work, pod), key, &own) && slice_equal(own, value))
            continue;
        text_add_field(domains, key, '=');
        text_add_field(domains, value, '\n');
    }
}

void pods_list_repellers(Work *work) {
    VEC_EACH (pod, &work->pods)
        if (pod->spec && pod->spec->anti_affinity && known(pod->bound))
            vec_push(&work->repellers, pod);
}

Name pod_closed_domains(Work *work, const Pod *pod) {
    Text domains = {0};
    Time until = known(pod->bound) ? pod->bound.time : FOREVER;
    Time from = pod->nominated || !known(pod->bound) ? pod->created.time : pod->chosen_after;
    VEC_EACH (each, &work->repellers) {
        const Pod *owner = *each;
        bool was_there = owner->chosen_after <= until &&
                         (!known(owner->left) || moment_latest(owner->left) >= from - SECOND);
        if (owner != pod && was_there)
            add_domains(work, owner, pod, &domains);
    }
    Name name = names_add(work->names, text_slice(&domains));
    vec_free(&domains);
    return name;
}

bool node_is_in_domains(const Work *work, const NodeState *state, Name domains) {
    Slice rest = slice_of_name(work, domains), key, own;
    for (Slice value; slice_take_field(&rest, '\n', &value);)
        if (slice_take_field(&value, '=', &key) &&
            labels_find(slice_of_name(work, state->labels), key, &own) && slice_equal(own, value))
            return true;
    return false;
}
