/* Translates what a job asked of Slurm into a neutral request. */
#include "parsers/slurm/run.h"

#define FILL(field) (into->field = into->field ? into->field : from->field)

void slurm_merge_ask(Ask *into, const Ask *from) {
    FILL(user), FILL(name), FILL(partition), FILL(qos);
    FILL(features), FILL(prefer), FILL(pinned), FILL(excluded), FILL(types);
    FILL(gpus), FILL(gpus_a_node), FILL(shares_a_node);
    FILL(nodes), FILL(cpus), FILL(mem_mb), FILL(mem_a_node_mb);
    FILL(knows_gpus), FILL(complete), FILL(opaque);
}

int32_t slurm_asked_gpus(const Ask *ask, size_t nodes) {
    int64_t count = nodes ? (int64_t)nodes : MAX(ask->nodes, 1);
    if (!ask->knows_gpus)
        return UNKNOWN_COUNT;
    return (int32_t)MIN(ask->gpus          ? ask->gpus
                        : ask->gpus_a_node ? ask->gpus_a_node * count
                                           : (ask->shares_a_node > 0) * count,
                        1 << 20);
}

static const Qos *qos_named(const Site *site, Name name) {
    VEC_EACH (qos, &site->qos)
        if (qos->name == name)
            return qos;
    return NULL;
}

Duration slurm_grace_time(const Site *site, const Ask *ask) {
    const Qos *qos = qos_named(site, ask->qos);
    const Partition *partition = slurm_partition(site, ask->partition);
    return MAX(qos ? qos->grace : 0, partition ? partition->grace : 0);
}

/* sacct's Priority orders the queue; preemption follows PreemptType. */
static void set_priority(const Site *site, const Ask *ask, Request *request) {
    const Config *config = &site->config;
    const Qos *qos = config->preempt_by == PREEMPT_QOS ? qos_named(site, ask->qos) : NULL;
    const Partition *partition =
        config->preempt_by == PREEMPT_PARTITION ? slurm_partition(site, ask->partition) : NULL;
    request->priority = qos ? qos->priority : partition ? (double)partition->tier : NAN;
    request->job_class = config->preempt_by == PREEMPT_QOS ? ask->qos : ask->partition;
    if (qos) {
        request->may_preempt = qos->preempts;
        request->unpreemptable = qos->has_mode ? qos->spared : config->spared;
    } else if (partition) {
        request->unpreemptable = partition->has_mode ? partition->spared : config->spared;
    }
}

/* The split over several nodes is not recorded, unless the job asked for so much on each. */
static int32_t memory_a_node(Work *work, const SlurmJob *job, const SlurmRun *run, int32_t nodes) {
    const Ask *ask = &run->ask;
    int32_t asked = ask->mem_mb, given = run->allocated.mem_mb;
    int32_t total = asked && given ? MIN(asked, given) : MAX(asked, given);
    if (nodes > 1 || !total)
        return total ? MIN(ask->mem_a_node_mb, total / nodes) : ask->mem_a_node_mb;
    /* A job that names no memory is recorded as asking for all of it, even where none is kept. */
    bool whole = known(run->start) && job->nodes.count &&
                 total == node_at(work, job->nodes.items[0])->mem_mb && !ask->mem_a_node_mb;
    return whole && (!given || work->site->config.memory_uncounted.source) ? 0 : total;
}

static void set_places(Work *work, const SlurmRun *run, Request *request) {
    const Ask *ask = &run->ask;
    Name features = !run->firm_features && ask->features == ask->prefer ? NO_NAME : ask->features;
    /* A job on more nodes than it named may have the others anywhere. */
    bool pins_all = slurm_nodes(work->site, ask->pinned).count >= (size_t)request->nodes;
    Places places = slurm_places(work, ask->partition, features, pins_all ? ask->pinned : NO_NAME,
                                 ask->excluded);
    request->only = places.list;
    request->uncertain = request->uncertain || places.unsure || (ask->pinned && !pins_all);
    if (ask->prefer) {
        places = slurm_places(work, ask->partition, ask->prefer, NO_NAME, NO_NAME);
        request->prefer_nodes = places.list;
        request->uncertain = request->uncertain || places.unsure;
    }
}

Request slurm_request(Work *work, const SlurmJob *job, const SlurmRun *run,
                      const Holding *holding) {
    const Ask *ask = &run->ask;
    size_t listed = holding && run->nodes ? job->nodes.count : 0;
    int32_t nodes = listed ? (int32_t)listed : MAX(ask->nodes, 1);
    Request request;
    memset(&request, 0, sizeof request); /* padding too: equal requests are found by their bytes */
    request.user = ask->user;
    request.name = ask->name;
    request.nodes = nodes > 1 ? nodes : 0;
    request.gpus = slurm_asked_gpus(ask, listed);
    request.shares = holding ? holding->shares : ask->shares_a_node;
    request.types = ask->types;
    request.cpus = MAX(run->allocated.cpus, ask->cpus) / nodes;
    request.host_mem_mb = memory_a_node(work, job, run, nodes);
    /* A lone snapshot does not show what else was running when the job started. */
    request.uncertain = !ask->complete || ask->opaque || request.gpus == UNKNOWN_COUNT ||
                        (holding && !run->logged && !run->accounted && !run->seen_waiting);
    if (holding && (request.gpus == UNKNOWN_COUNT || (request.gpus == 0 && holding->count)))
        request.gpus = holding->count;
    set_priority(work->site, ask, &request);
    set_places(work, run, &request);
    return request;
}
