/* Evaluates label selectors, node affinity and tolerations. */
#pragma once

#include "parsers/kubernetes/values.h"

/* `selector` has matchLabels and matchExpressions, and `labels` is as in labels_read. */
bool selector_matches(Dom selector, Slice labels);

/* A node as the rules see it. `taints` has EFFECT KEY VALUE on a line for each. */
typedef struct NodeTraits {
    Slice name, labels, taints;
    bool is_cordoned;
} NodeTraits;

typedef struct NodeFit {
    bool is_allowed;       /* This leaves out a cordon and the taints of a node that is down. */
    bool tolerates_outage; /* It tolerates those too. */
    bool is_shunned;       /* The node has a PreferNoSchedule taint that it does not tolerate. */
    int32_t weight;        /* This sums the preferred terms that the node meets. */
} NodeFit;

/* `rules` is as in PodSpec. */
NodeFit rules_fit_node(Dom rules, const NodeTraits *node);

/* The control plane sets these taints on a node that is cordoned, not ready or unreachable. */
bool taint_is_outage(Slice key);
