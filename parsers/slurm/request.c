/* Translates what a job asked of Slurm into a neutral request. */
#include "parsers/slurm/run.h"

#define FILL(field) (into->field = into->field ? into->field : from->field)

void slurm_merge_request(SlurmRequest *into, const SlurmRequest *from) {
    FILL(user), FILL(name), FILL(partition), FILL(qos);
    FILL(features), FILL(prefer), FILL(pinned), FILL(excluded), FILL(types);
    FILL(gpus), FILL(gpus_a_node), FILL(shares_a_node);
    FILL(nodes), FILL(cpus), FILL(mem_mb), FILL(mem_a_node_mb);
    FILL(knows_gpus), FILL(complete), FILL(unmodelled);
}

int32_t slurm_requested_gpus(const SlurmRequest *requested, size_t nodes) {
    int64_t count = nodes ? (int64_t)nodes : MAX(requested->nodes, 1);
    if (!requested->knows_gpus)
        return UNKNOWN_COUNT;
    return (int32_t)MIN(requested->gpus          ? requested->gpus
                        : requested->gpus_a_node ? requested->gpus_a_node * count
                                                 : (requested->shares_a_node > 0) * count,
                        1 << 20);
}

static const Qos *qos_named(const Site *site, Name name) {
    VEC_EACH (qos, &site->qos)
        if (qos->name == name)
            return qos;
    return NULL;
}

Duration slurm_grace_time(const Site *site, const SlurmRequest *requested) {
    const Qos *qos = qos_named(site, requested->qos);
    const Partition *partition = slurm_partition(site, requested->partition);
    return MAX(qos ? qos->grace : 0, partition ? partition->grace : 0);
}

/* sacct's Priority orders the queue; preemption follows PreemptType. */
static void set_priority(const Site *site, const SlurmRequest *requested, Request *request) {
    const Config *config = &site->config;
    const Qos *qos = config->preempt_by == PREEMPT_QOS ? qos_named(site, requested->qos) : NULL;
    const Partition *partition = config->preempt_by == PREEMPT_PARTITION
                                     ? slurm_partition(site, requested->partition)
                                     : NULL;
    request->priority = qos ? qos->priority : partition ? (double)partition->tier : NAN;
    request->job_class = config->preempt_by == PREEMPT_QOS ? requested->qos : requested->partition;
    if (qos) {
        request->may_preempt = qos->preempts;
        request->unpreemptable = qos->has_mode ? qos->keeps_gpus : config->keeps_gpus;
    } else if (partition) {
        request->unpreemptable = partition->has_mode ? partition->keeps_gpus : config->keeps_gpus;
    }
}

/* The split over several nodes is not recorded, unless the job asked for so much on each. */
static int32_t memory_a_node(Work *work, const SlurmJob *job, const SlurmRun *run, int32_t nodes) {
    const SlurmRequest *requested = &run->requested;
    int32_t asked = requested->mem_mb, given = run->allocated.mem_mb;
    int32_t total = asked && given ? MIN(asked, given) : MAX(asked, given);
    if (nodes > 1 || !total)
        return total ? MIN(requested->mem_a_node_mb, total / nodes) : requested->mem_a_node_mb;
    /* A job that names no memory is recorded as asking for all of it, even where none is kept. */
    bool whole = known(run->start) && job->nodes.count &&
                 total == node_at(work, job->nodes.items[0])->mem_mb && !requested->mem_a_node_mb;
    return whole && (!given || work->site->config.memory_uncounted.source) ? 0 : total;
}

static void set_eligible_nodes(Work *work, const SlurmRun *run, Request *request) {
    const SlurmRequest *requested = &run->requested;
    Name features = !run->firm_features && requested->features == requested->prefer
                        ? NO_NAME
                        : requested->features;
    /* A job on more nodes than it named may have the others anywhere. */
    bool pins_all = slurm_nodes(work->site, requested->pinned).count >= (size_t)request->nodes;
    EligibleNodes eligible =
        slurm_eligible_nodes(work, requested->partition, features,
                             pins_all ? requested->pinned : NO_NAME, requested->excluded);
    request->only = eligible.list;
    request->uncertain = request->uncertain || eligible.unsure || (requested->pinned && !pins_all);
    if (requested->prefer) {
        eligible =
            slurm_eligible_nodes(work, requested->partition, requested->prefer, NO_NAME, NO_NAME);
        request->prefer_nodes = eligible.list;
        request->uncertain = request->uncertain || eligible.unsure;
    }
}

Request slurm_neutral_request(Work *work, const SlurmJob *job, const SlurmRun *run,
                              const RunGpus *holding) {
    const SlurmRequest *requested = &run->requested;
    size_t listed = holding && run->nodes ? job->nodes.count : 0;
    int32_t nodes = listed ? (int32_t)listed : MAX(requested->nodes, 1);
    Request request;
    memset(&request, 0, sizeof request); /* padding too: equal requests are found by their bytes */
    request.user = requested->user;
    request.name = requested->name;
    request.nodes = nodes > 1 ? nodes : 0;
    request.gpus = slurm_requested_gpus(requested, listed);
    request.shares = holding ? holding->shares : requested->shares_a_node;
    request.types = requested->types;
    request.cpus = MAX(run->allocated.cpus, requested->cpus) / nodes;
    request.host_mem_mb = memory_a_node(work, job, run, nodes);
    /* A lone snapshot does not show what else was running when the job started. */
    request.uncertain = !requested->complete || requested->unmodelled ||
                        request.gpus == UNKNOWN_COUNT ||
                        (holding && !run->logged && !run->accounted && !run->seen_waiting);
    if (holding && (request.gpus == UNKNOWN_COUNT || (request.gpus == 0 && holding->count)))
        request.gpus = holding->count;
    set_priority(work->site, requested, &request);
    set_eligible_nodes(work, run, &request);
    return request;
}
