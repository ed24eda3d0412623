/* The parts of a request that only explain waits: its limits, its ranks and how it shares nodes. */
#include "parsers/slurm/queue.h"

/* Accounting often omits the account, and most users have only one. */
static Name only_account_of(const Site *site, Name user) {
    Name account = NO_NAME;
    VEC_EACH (limit, &site->limits) {
        if (!user || limit->user != user)
            continue;
        if (account && account != limit->account)
            return NO_NAME;
        account = limit->account;
    }
    return account;
}

static bool applies(const Site *site, const SlurmLimit *limit, const LimitHolder *holder) {
    if (!limit->resource || (limit->type && limit->type != holder->types))
        return false;
    if (limit->scope == LIMIT_OF_ASSOCIATION)
        return limit->account == holder->account && (!limit->user || limit->user == holder->user) &&
               (!limit->partition || limit->partition == holder->partition);
    const Partition *partition = slurm_partition(site, holder->partition);
    if (limit->qos != holder->qos && !(partition && limit->qos == partition->qos))
        return false;
    if (limit->scope == LIMIT_OF_QOS_FOR_USER)
        return holder->user;
    return limit->scope == LIMIT_OF_QOS || holder->account;
}

static void add_limit(Text *list, const Names *names, const SlurmLimit *limit,
                      const LimitHolder *holder) {
    bool of_qos = limit->scope != LIMIT_OF_ASSOCIATION;
    text_printf(list, "%s%s:%s:%d:%s ", list->count ? "," : "",
                of_qos ? "qos-limit" : "association-limit", limit->resource, limit->most,
                limit->title);
    if (limit->type)
        text_printf(list, "for %s ", names_text(names, limit->type));
    text_printf(list, "of %s %s", of_qos ? "QOS" : "account",
                names_text(names, of_qos ? limit->qos : limit->account));
    if (limit->user || limit->scope == LIMIT_OF_QOS_FOR_USER)
        text_printf(list, " for user %s", names_text(names, holder->user));
    else if (limit->scope == LIMIT_OF_QOS_FOR_ACCOUNT)
        text_printf(list, " for account %s", names_text(names, holder->account));
}

static void find_limits(Work *work, LimitHolder *entry) {
    const Site *site = work->site;
    LimitHolder holder = *entry;
    if (!holder.account)
        holder.account = only_account_of(site, holder.user);
    entry->known_account = holder.account;
    if (site->config.ref.source && !site->config.enforces_limits)
        return;
    Text list = {0};
    VEC_EACH (limit, &site->limits)
        if (applies(site, limit, &holder))
            add_limit(&list, work->names, limit, &holder);
    entry->limits = names_add(work->names, text_slice(&list));
    vec_free(&list);
}

static void set_limits(Work *work, const SlurmRequest *requested, Request *request) {
    LimitHolder holder = {requested->user, requested->account, requested->qos, requested->partition,
                          requested->types};
    Slice key = {(const char *)&holder, offsetof(LimitHolder, known_account)};
    uint32_t *slot = map_slot(&work->holder_of_hash, slice_hash(key));
    if (!*slot || memcmp(&work->holders.items[*slot - 1], key.data, key.length) != 0) {
        find_limits(work, &holder);
        vec_push(&work->holders, holder);
        *slot = (uint32_t)work->holders.count;
    }
    request->account = work->holders.items[*slot - 1].known_account;
    request->limits = work->holders.items[*slot - 1].limits;
}

bool slurm_has_preempt_lists(const Site *site) {
    VEC_EACH (qos, &site->qos)
        if (qos->preempts && !slice_is(names_slice(site->names, qos->preempts), "(none)"))
            return true;
    return false;
}

/* A QOS priority alone only orders the queue. A Preempt list shows that preemption was meant. */
static int32_t other_rank(const Site *site, const SlurmRequest *requested,
                          const Partition *partition) {
    if (site->config.preempt_by == PREEMPT_QOS)
        return partition ? partition->tier : 0;
    if (site->config.preempt_by != PREEMPT_PARTITION &&
        !(site->config.ref.source && slurm_has_preempt_lists(site)))
        return 0;
    VEC_EACH (qos, &site->qos)
        if (qos->name == requested->qos)
            return (int32_t)fmin(fmax(qos->priority, 0), INT32_MAX - 1) + 1;
    return 0;
}

static int32_t polled_priority(const Work *work, Name job) {
    int32_t priority = 0;
    QUEUE_FACTS_EACH(fact, work, job)
    priority = fact->priority ? fact->priority : priority;
    return priority;
}

void slurm_request_for_queue(Work *work, const SlurmJob *job, const SlurmRun *run,
                             const RunGpus *holding, Request *request) {
    const Site *site = work->site;
    const SlurmRequest *requested = &run->requested;
    const Partition *partition = slurm_partition(site, requested->partition);
    request->account = requested->account;
    request->reservation = requested->reservation;
    if (site->limits.count)
        set_limits(work, requested, request);
    request->time_limit_s =
        requested->time_limit_s ? requested->time_limit_s : requested->accounted_limit_s;
    request->queue_priority =
        requested->priority ? requested->priority : polled_priority(work, job->id);
    request->other_rank = other_rank(site, requested, partition);
    if (site->config.preempt_by == PREEMPT_QOS)
        request->unranked = !site->qos.count || !requested->qos;
    request->mem_unreserved = site->config.memory_uncounted.source;
    if (holding && holding->count > request->gpus && !request->shares)
        request->unasked_gpus = holding->count - request->gpus;
    request->whole_node = requested->whole_node || (partition && partition->whole_nodes);
    request->own_user_only = requested->own_user_only;
}
