#include "parsers/kubernetes/selectors.h"

#define CORDON "node.kubernetes.io/unschedulable"

static bool is_listed(Dom values, Slice value) {
    DOM_EACH (item, values)
        if (slice_equal(dom_text(item.value), value))
            return true;
    return false;
}

static bool compares(Dom values, Slice value, int wanted) {
    DomCursor first = dom_cursor(values);
    int64_t own, limit;
    return dom_next(&first) && slice_to_int(value, &own) &&
           slice_to_int(dom_text(first.value), &limit) && COMPARE(own, limit) == wanted;
}

static bool expression_holds(Dom expression, bool has_value, Slice value) {
    Slice operation = dom_get_text(expression, "operator");
    Dom values = dom_get(expression, "values");
    if (slice_is(operation, "DoesNotExist"))
        return !has_value;
    if (slice_is(operation, "NotIn"))
        return !has_value || !is_listed(values, value);
    if (slice_is(operation, "In"))
        return has_value && is_listed(values, value);
    if (slice_is(operation, "Gt") || slice_is(operation, "Lt"))
        return has_value && compares(values, value, slice_is(operation, "Gt") ? 1 : -1);
    return has_value;
}

static bool has_labels(Dom wanted, Slice labels) {
    Slice value;
    DOM_EACH (label, wanted)
        if (!labels_find(labels, label.key, &value) || !slice_equal(value, dom_text(label.value)))
            return false;
    return true;
}

bool selector_matches(Dom selector, Slice labels) {
    DOM_EACH (item, dom_get(selector, "matchExpressions")) {
        Slice value = {0};
        bool has_value = labels_find(labels, dom_get_text(item.value, "key"), &value);
        if (!expression_holds(item.value, has_value, value))
            return false;
    }
    return has_labels(dom_get(selector, "matchLabels"), labels);
}

/* A term with nothing in it matches no node. The only field is the node's name. */
static bool term_matches(Dom term, const NodeTraits *node) {
    Dom fields = dom_get(term, "matchFields");
    DOM_EACH (field, fields)
        if (!expression_holds(field.value, true, node->name))
            return false;
    return (dom_has_items(fields) || dom_has_items(dom_get(term, "matchExpressions"))) &&
           selector_matches(term, node->labels);
}

static bool meets_required(Dom affinity, const NodeTraits *node) {
    Dom required = dom_get(affinity, "requiredDuringSchedulingIgnoredDuringExecution");
    DOM_EACH (term, dom_get(required, "nodeSelectorTerms"))
        if (term_matches(term.value, node))
            return true;
    return !dom_exists(required);
}

/* A key or effect that a toleration leaves out stands for any. */
static bool tolerates(Dom tolerations, Slice effect, Slice key, Slice value) {
    DOM_EACH (item, tolerations) {
        Slice own_effect = dom_get_text(item.value, "effect"),
              own_key = dom_get_text(item.value, "key");
        Slice operation = dom_get_text(item.value, "operator");
        bool needs_equal_value = !operation.length || slice_is(operation, "Equal");
        if ((!own_effect.length || slice_equal(own_effect, effect)) &&
            (!own_key.length || slice_equal(own_key, key)) &&
            (!needs_equal_value || slice_equal(dom_get_text(item.value, "value"), value)))
            return true;
    }
    return false;
}

bool taint_is_outage(Slice key) {
    return slice_is(key, CORDON) || slice_is(key, "node.kubernetes.io/not-ready") ||
           slice_is(key, "node.kubernetes.io/unreachable");
}

static void apply_taints(Dom tolerations, const NodeTraits *node, NodeFit *fit) {
    fit->tolerates_outage =
        !node->is_cordoned || tolerates(tolerations, SLICE("NoSchedule"), SLICE(CORDON), SLICE(""));
    Slice rest = node->taints, effect, key;
    for (Slice value; slice_take_field(&rest, '\n', &value);) {
        if (!slice_take_field(&value, ' ', &effect) || !slice_take_field(&value, ' ', &key) ||
            tolerates(tolerations, effect, key, value))
            continue;
        if (slice_is(effect, "PreferNoSchedule"))
            fit->is_shunned = true;
        else if (taint_is_outage(key))
            fit->tolerates_outage = false;
        else
            fit->is_allowed = false;
    }
}

NodeFit rules_fit_node(Dom rules, const NodeTraits *node) {
    Dom parts[3] = {{0}};
    DomCursor cursor = dom_cursor(rules);
    for (size_t i = 0; i < COUNT_OF(parts) && dom_next(&cursor); i++)
        parts[i] = cursor.value;
    Dom selector = parts[0], affinity = parts[1], tolerations = parts[2];
    NodeFit fit = {has_labels(selector, node->labels) && meets_required(affinity, node)};
    apply_taints(tolerations, node, &fit);
    enum { MOST_WEIGHT = 100, MOST_IN_ALL = 1 << 16 };
    DOM_EACH (term, dom_get(affinity, "preferredDuringSchedulingIgnoredDuringExecution"))
        if (fit.weight < MOST_IN_ALL && term_matches(dom_get(term.value, "preference"), node))
            fit.weight +=
                MIN(whole_amount(resource_amount(dom_get(term.value, "weight"))), MOST_WEIGHT);
    return fit;
}
