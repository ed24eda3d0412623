/* This emits the hosts and GPUs, and works out which are shared. It cannot see a GPU that no ad,
 * StartLog or run names. */
#include "parsers/htcondor/pool.h"

static void offer(Pool *pool, const Startd *startd, Name gpus, Ref ref) {
    NameList ids = names_list(pool->names, gpus);
    for (size_t i = 0; i < ids.count; i++) {
        Device *device = condor_device(pool->condor, startd->host, ids.items[i]);
        uint32_t copies = map_get(&pool->condor->copies, map_key(startd->name, device->id));
        device->since = MIN(device->since, startd->since);
        device->shares = MAX(device->shares, copies > 1 ? (int32_t)copies : 0);
        device->ref = device->ref.source ? device->ref : ref;
    }
}

static void take_start_log(Pool *pool, const StartLog *log) {
    Condor *condor = pool->condor;
    Startd *startd = condor_startd(condor, &log->place);
    NameList ids = names_list(pool->names, log->gpus);
    startd->since = MIN(startd->since, log->first);
    startd->until = MAX(startd->until, log->last);
    if (!ids.count || !log->offered || (size_t)log->offered % ids.count)
        return;
    startd->listed_since = MIN(startd->listed_since, log->listed);
    startd->inventory_ref =
        startd->inventory_ref.source ? startd->inventory_ref : log->inventory_ref;
    for (size_t i = 0; i < ids.count; i++)
        condor_note_offer(condor, startd->name, ids.items[i],
                          (uint32_t)((size_t)log->offered / ids.count));
}

static void take_run(Pool *pool, const Attempt *attempt) {
    const RunFacts *run = &attempt->run;
    Startd *startd = condor_startd(pool->condor, &run->place);
    NameList ids = names_list(pool->names, run->gpus);
    startd->since = MIN(startd->since, run->start.time);
    startd->until = MAX(startd->until, MAX(run->end.time, run->seen));
    for (size_t i = 0; i < MIN(ids.count, MOST_GPUS_A_HOST); i++)
        for (size_t k = 0; k < i; k++)
            startd->repeats = startd->repeats || ids.items[k] == ids.items[i];
}

static GpuSharing sharing_of(Pool *pool, const RunFacts *run) {
    const Startd *startd = condor_startd(pool->condor, &run->place);
    NameList ids = names_list(pool->names, run->gpus);
    bool shared = startd->repeats,
         listed = !startd->backfills &&
                  startd->listed_since <= run->start.time + pool->reconciler->policy->clock_skew;
    for (size_t i = 0; i < ids.count; i++) {
        Device *device = condor_device(pool->condor, run->place.host, ids.items[i]);
        uint32_t copies = map_get(&pool->condor->copies, map_key(startd->name, device->id));
        device->shares = MAX(device->shares, device->parts);
        shared = shared || copies > 1 || (device->parts && !copies);
        listed = listed && copies;
    }
    return shared ? SHARED : listed ? NOT_SHARED : MAY_BE_SHARED;
}

static void emit_device(Pool *pool, const Device *device) {
    Event event = event_at(EVENT_GPU, (Stamp){device->since}, device->ref);
    event.time = device->since == FOREVER ? UNDATED : device->since;
    event.gpu = device->key;
    Detail *detail = emit_detailed(pool, event);
    detail->node = device->host;
    detail->type = device->type;
    detail->mem_mb = device->mem_mb;
    detail->shares = device->shares;
}

/* A host has what its startds offer between them; one of unknown size leaves it unknown. */
static void emit_hosts(Pool *pool) {
    VEC(Startd) hosts = {0};
    Map entry_of_host = {0};
    vec_reserve(&hosts, pool->condor->startds.count);
    VEC_EACH (startd, &pool->condor->startds) {
        uint32_t *entry = map_slot(&entry_of_host, startd->host);
        if (!*entry) {
            vec_push(&hosts, *startd);
            *entry = (uint32_t)hosts.count;
            continue;
        }
        Startd *host = &hosts.items[*entry - 1];
        host->backfills |= startd->backfills;
        host->sized_since = MAX(host->sized_since, startd->sized_since);
        host->cpus = host->cpus && startd->cpus ? slack_of((int64_t)host->cpus + startd->cpus) : 0;
        host->mem_mb =
            host->mem_mb && startd->mem_mb ? slack_of((int64_t)host->mem_mb + startd->mem_mb) : 0;
    }
    VEC_EACH (host, &hosts) {
        /* A backfill slot hands the same memory out again. */
        if (!host->host || !host->mem_mb || host->backfills)
            continue;
        Event event = event_at(EVENT_NODE, (Stamp){host->sized_since}, host->ref);
        Detail *detail = emit_detailed(pool, event);
        detail->node = host->host;
        detail->cpus = host->cpus;
        detail->mem_mb = host->mem_mb;
    }
    vec_free(&hosts);
    map_free(&entry_of_host);
}

/* A daemon's first start, before any job ran, is no restart. */
static void emit_restarts(Pool *pool) {
    const DaemonEvent *emitted = NULL;
    VEC_EACH (start, &pool->condor->daemon_events) {
        bool startd = start->kind == STARTD_STARTED;
        bool follows_a_run =
            pool->by_start.count && start->at.time > pool->by_start.items[0]->run.start.time;
        bool is_copy = emitted && emitted->place.startd == start->place.startd &&
                       start->at.time - emitted->at.time <= 5 * SECOND;
        if ((!startd && start->kind != SCHEDD_STARTED) || !follows_a_run || is_copy)
            continue;
        emitted = start;
        /* A `restart` without a node would be blamed for clashes, which a schedd cannot cause. */
        Event event =
            event_at(start->place.host ? EVENT_RESTART : EVENT_NOTE, start->at, start->ref);
        Detail *detail = emit_note(pool->reconciler, event, NULL, NULL, "the %s started",
                                   startd ? "startd" : "schedd");
        detail->node = start->place.host;
    }
}

void pool_emit_inventory(Pool *pool) {
    Condor *condor = pool->condor;
    VEC_EACH (log, &condor->start_logs)
        if (log->place.host)
            take_start_log(pool, log);
    VEC_EACH (attempt, &pool->attempts)
        take_run(pool, attempt);
    VEC_EACH (machine, &condor->machines)
        offer(pool, condor_startd(condor, &machine->place), machine->gpus, machine->ref);
    VEC_EACH (log, &condor->start_logs)
        offer(pool, condor_startd(condor, &log->place), log->gpus, log->inventory_ref);
    VEC_EACH (attempt, &pool->attempts) {
        const RunFacts *run = &attempt->run;
        offer(pool, condor_startd(condor, &run->place), run->gpus, run->gpus_ref);
        attempt->sharing = (uint8_t)(run->gpus ? sharing_of(pool, run) : NOT_SHARED);
    }
    emit_hosts(pool);
    VEC_EACH (device, &condor->devices)
        if (device->host)
            emit_device(pool, device);
    emit_restarts(pool);
}
