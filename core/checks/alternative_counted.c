/* Where the scheduler itself only counts a kind of GPU, a node's number of them stands in for the
 * GPUs. Both searches use these functions in place of their sets of GPUs. */
#include "core/checks/alternative.h"

int search_node_tier(const Search *search, uint32_t index) {
    return fit_node_tier(&search->checker->fit, search->request, index);
}

int64_t search_counted_free(const Search *search, uint32_t index) {
    const Cluster *cluster = search->checker->cluster;
    const Node *node = &cluster->nodes.items[index];
    Name type = search->request->types;
    int64_t unbooked =
        node_counted_gpus(cluster, node, type) - node_booked_room(node, type, search->job).gpus;
    return search_node_is_withheld(search, index, true) ? MIN(unbooked, 0) : unbooked;
}

int32_t search_counted_held(const Search *search, const NodeAllocation *allocation) {
    const Run *run = allocation->run;
    return run->request->types == search->request->types ? MAX(run->gpus, 0) : 0;
}

static bool could_take_job(const Search *search, uint32_t index) {
    const Cluster *cluster = search->checker->cluster;
    const Node *node = &cluster->nodes.items[index];
    return node->healthy && node_counted_gpus(cluster, node, search->request->types) > 0 &&
           MAX(node->free_since, node->unbooked_at) <= search->free_by &&
           fit_allows_node(&search->checker->fit, search->request, index);
}

void search_list_counted_nodes(Search *search, int tier_to_beat) {
    search->nodes.count = search->tier_limits.count = 0;
    for (uint32_t index = 0; index < search->checker->cluster->nodes.count; index++)
        if (could_take_job(search, index) && search_node_tier(search, index) < tier_to_beat)
            search_add_node(search, index, search_node_tier(search, index));
}
