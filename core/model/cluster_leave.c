/* This part of the reducer takes GPUs and nodes out of a run that goes on. */
#include "core/model/cluster_internal.h"
#include "core/model/state.h"

static void tell_observer(const Cluster *cluster, RunPart part, const Event *event) {
    if (cluster->observer.part_leaving)
        cluster->observer.part_leaving(cluster->observer.context, &part, event);
}

/* It ends the run's hold on that GPU, or with NO_INDEX all its holds on that node. */
static void leave_holds(Cluster *cluster, Run *run, uint32_t gpu, uint32_t node,
                        const Event *event) {
    run->last_hold = NULL;
    for (Hold **link = &run->holds; *link;) {
        Hold *hold = *link;
        uint32_t its_node = cluster->gpus.items[hold->gpu].node;
        if (hold->gpu != gpu && its_node != node) {
            run->last_hold = hold;
            link = &hold->next_in_run;
            continue;
        }
        tell_observer(cluster, (RunPart){run, its_node, hold}, event);
        *link = hold->next_in_run;
        cluster_end_hold(cluster, hold, event);
    }
}

static void leave_unnamed(Cluster *cluster, NodeAllocation *allocation, int32_t count,
                          const Event *event) {
    count = MIN(count, allocation->unnamed_max);
    if (!count)
        return;
    tell_observer(cluster, (RunPart){allocation->run, allocation->node, NULL, count}, event);
    cluster_set_unnamed(cluster, allocation, allocation->unnamed_min - count,
                        allocation->unnamed_max - count);
    Node *node = &cluster->nodes.items[allocation->node];
    node->free_since = MAX(node->free_since, event_latest(event));
}

static void leave_node(Cluster *cluster, NodeAllocation **link, const Event *event) {
    NodeAllocation *allocation = *link;
    Run *run = allocation->run;
    leave_holds(cluster, run, NO_INDEX, allocation->node, event);
    tell_observer(cluster,
                  (RunPart){run, allocation->node, NULL, allocation_unnamed_count(allocation)},
                  event);
    *link = allocation->next_in_run;
    cluster_end_allocation(cluster, allocation, event);
    run->nodes_left++;
    /* A run is always somewhere, if only on the node that stands for an unknown one. */
    if (!run->allocations)
        cluster_need_allocation(cluster, run, NAMELESS_NODE);
}

void cluster_shrink_run(Cluster *cluster, const Event *event) {
    Run *run = cluster_run(cluster, event->job, event->run);
    if (!run)
        return;
    NAME_EACH (key, cluster_gpu_keys(cluster, event))
        leave_holds(cluster, run, cluster_gpu(cluster, *key), NO_INDEX, event);
    const ListedNode *listed = cluster_listed_nodes(cluster, event_detail(event)->nodes);
    for (; listed->node != NO_INDEX; listed++) {
        NodeAllocation **link = &run->allocations;
        while (*link && (*link)->node != listed->node)
            link = &(*link)->next_in_run;
        if (!*link)
            continue;
        if (listed->count == UNKNOWN_COUNT)
            leave_node(cluster, link, event);
        else
            leave_unnamed(cluster, *link, listed->count, event);
    }
}
