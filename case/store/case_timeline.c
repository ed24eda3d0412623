/* Writes the nodes, GPUs, holds and leases, for people to query. */
#include "case/store/case_writer.h"

static void write_nodes(Database *database, const Names *names, const Cluster *cluster) {
    Rows rows = rows_begin(database, "lt_node", 5, ROWS_AT_ONCE);
    VEC_EACH (node, &cluster->nodes) {
        if (!node->name)
            continue;
        rows_name(&rows, names, node->name);
        rows_known(&rows, MAX(node->gpu_count, (int64_t)node->gpus.count), 0);
        rows_known(&rows, node->cpus, 0);
        rows_known(&rows, node->mem_mb, 0);
        rows_int(&rows, node->healthy);
    }
    rows_end(&rows);
}

static void write_gpus(Database *database, const Names *names, const Cluster *cluster) {
    Rows rows = rows_begin(database, "lt_gpu", 6, ROWS_AT_ONCE);
    VEC_EACH (gpu, &cluster->gpus) {
        rows_name(&rows, names, cluster->nodes.items[gpu->node].name);
        rows_name(&rows, names, gpu->id);
        rows_name(&rows, names, gpu->type);
        rows_known(&rows, gpu->mem_mb, 0);
        rows_known(&rows, gpu->shares, 0);
        rows_int(&rows, bitset_has(&cluster->usable, (size_t)(gpu - cluster->gpus.items)));
    }
    rows_end(&rows);
}

static void write_hold(Rows *rows, const Names *names, const HoldSpan *hold) {
    rows_name(rows, names, hold->job);
    rows_int(rows, hold->run);
    rows_name(rows, names, hold->node);
    rows_name(rows, names, hold->gpu);
    rows_known(rows, hold->count, UNKNOWN_COUNT);
    rows_known(rows, hold->shares, 0);
    rows_period(rows, hold->start, hold->end);
    rows_string(rows, hold->start_bound);
    rows_string(rows, hold->end_bound);
    rows_string(rows, hold->ended_by);
    rows_name(rows, names, hold->status);
    rows_name(rows, names, hold->preemptor);
    rows_ref(rows, hold->start_ref);
}

void case_write_timeline(Database *database, const Names *names, const Timeline *timeline) {
    write_nodes(database, names, timeline->cluster);
    write_gpus(database, names, timeline->cluster);
    Rows rows = rows_begin(database, "lt_hold", 15, ROWS_AT_ONCE);
    VEC_EACH (hold, &timeline->holds)
        write_hold(&rows, names, hold);
    rows_end(&rows);
    rows = rows_begin(database, "lt_lease", 8, ROWS_AT_ONCE);
    VEC_EACH (lease, &timeline->leases) {
        rows_name(&rows, names, lease->job);
        rows_name(&rows, names, lease->node);
        rows_name(&rows, names, lease->gpu);
        rows_period(&rows, lease->start, lease->end);
        rows_time(&rows, lease->expires);
        rows_ref(&rows, lease->ref);
    }
    rows_end(&rows);
}
